import os
import re
import subprocess

import pytest
from support import HOWDAH, write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a pty")

JOB = """
    import os, time
    import howdah

    class Gated(howdah.Job):
        def map(self, offset, line):
            while line == "2" and not os.path.exists(self.conf["gate"]):
                time.sleep(0.02)
            print(f"[red]saw {line}\\x1b[2J")
            yield line, 1

        def reduce(self, key, values):
            yield key, sum(values)
"""


@pytest.fixture
def command(tmp_path):
    """Five map tasks in turn, of which the third waits for the file `go`."""
    job, lines = write(tmp_path / "job.py", JOB), write(tmp_path / "in", "0\n1\n2\n3\n4\n")
    settings = ["-D", "mapreduce.input.fileinputformat.split.maxsize=2", "-D", f"gate={tmp_path / 'go'}"]
    return [*HOWDAH, "run", str(job), str(lines), str(tmp_path / "out"), "--workers", "1", *settings]


def test_a_terminal_gets_a_bar_with_printing_above_it(command, tmp_path):
    import pexpect

    terminal = pexpect.spawn(
        command[0], command[1:], encoding="utf-8", timeout=120, env={**os.environ, "TERM": "xterm"}
    )
    try:
        terminal.expect(r"map [^\n]*━[^\n]* [4-6]0%")
        write(tmp_path / "go", "")
        rest = terminal.read()
    finally:
        terminal.close(force=True)
    assert terminal.exitstatus == 0
    assert "\x1b[2K[red]saw 4\\x1b[2J\r\n" in rest
    last_frame = rest.rpartition("\x1b[2K")[2]
    assert re.search(r"map [^\n]*100%[^\n]*\nreduce [^\n]*100%", last_frame)
    assert "\x1b[?25h" in last_frame  # The cursor is back.
    assert "map 100% reduce" not in rest


def test_a_pipe_gets_plain_lines(command, tmp_path):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(re.fullmatch(r"map [4-6]0% reduce 0%\n", line) for line in process.stderr)
        finally:
            write(tmp_path / "go", "")
        rest = process.stderr.read()
    assert re.search(
        r"map 100% reduce 100%\nCounters: .*Resource use\n\tCPU time.*Disk I/O.*succeeded", rest, re.DOTALL
    )
    assert "\x1b" not in rest
