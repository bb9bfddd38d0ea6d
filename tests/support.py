"""Small things that many tests need."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

import howdah

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
HOWDAH = [sys.executable, "-m", "howdah"]
FRAMEWORK = "Map-Reduce Framework"


class WordCount(howdah.Job):
    def map(self, offset, line):
        for word in line.split():
            yield word, 1

    def reduce(self, word, counts):
        yield word, sum(counts)

    combine = reduce


def cli(*arguments, status=0, command=HOWDAH, timeout=300, **options):
    """Run the command line in a process of its own, and check its exit status."""
    options.setdefault("encoding", "utf-8")
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, timeout=timeout, **options)
    assert done.returncode == status, done.stderr
    return done


def write(path, content):
    """Bytes as they are; text as UTF-8, without its common indent."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return path


def parts(output):
    return {file.name: file.read_bytes() for file in sorted(Path(output).glob("part-*"))}


def text_of(output):
    return b"".join(parts(output).values()).decode()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
