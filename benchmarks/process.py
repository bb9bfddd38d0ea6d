"""Time one command, and optionally watch its memory or cut it off."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import BenchmarkError

Command = Sequence[str | Path]
SAMPLE_SECONDS = 0.02


@dataclass
class Run:
    seconds: float = 0.0
    cut_off: bool = False
    peak_bytes: int = 0  # Zero unless memory was watched.


def execute(
    command: Command, folder: Path, env: Mapping[str, str], limit: float | None = None, watch_memory: bool = False
) -> Run:
    """Run `command` in `folder`, for at most `limit` seconds. A failure raises, with the end of the command's log."""
    run, ended, log = Run(), threading.Event(), folder / "log"

    def watch() -> None:
        while not ended.wait(SAMPLE_SECONDS if watch_memory else limit):
            if limit is not None and time.perf_counter() - start >= limit:
                run.cut_off = True
                kill_tree(process.pid)
                return
            if watch_memory:
                run.peak_bytes = max(run.peak_bytes, resident_bytes(process.pid))

    watcher = threading.Thread(target=watch, daemon=True)
    with log.open("wb") as file:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
        )
    try:
        watcher.start()
        process.wait()  # With a timeout this would poll, and add up to 50 ms.
        run.seconds = time.perf_counter() - start
    finally:
        ended.set()
        if process.returncode is None:
            kill_tree(process.pid)
            process.wait()
    watcher.join()
    if process.returncode and not run.cut_off:
        tail = log.read_text(errors="replace")[-3000:]
        raise BenchmarkError(f"{shlex.join(map(str, command))} ended with status {process.returncode}:\n{tail}")
    return run


def tree(pid: int) -> list[psutil.Process]:
    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def resident_bytes(pid: int) -> int:
    """Shared pages count once for each process, so this errs on the high side."""
    total = 0
    for member in tree(pid):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total


def kill_tree(pid: int) -> None:
    members = tree(pid)  # PySpark's workers leave the process group.
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    for member in members:
        with suppress(psutil.NoSuchProcess):
            member.kill()
