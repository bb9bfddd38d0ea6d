"""What PySpark's workers run: it carries blocks between Spark's shuffle and a task in a process of its own.

That process has Howdah's hash seed and libraries whatever the worker has already imported, and nothing that it prints
can reach Spark's protocol. This module travels by value, so it imports nothing of Howdah's.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import struct
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

PLAN, LOG = "howdah-plan", "python.log"
MARK = "howdah-relay: "
"""Precedes a reason, as a JSON string, so that the client can find it in a Java exception."""

_HEAD = ">I16sI"  # As runners/remote/transport.py writes it: the key's size, the key, the value's size.
_HEAD_BYTES = struct.calcsize(_HEAD)
_REASON_BYTES = 2000
_WEEK = 7 * 24 * 3600


class Relay:
    """`archives` maps the folders that a task needs to the names of Spark's files. `own` is not worth keeping."""

    def __init__(
        self, command: list[str], env: dict[str, str], archives: dict[str, str], own: str, plan: bytes, reducers: int
    ) -> None:
        self._command, self._env, self._archives, self._own = command, env, archives, own
        self._plan, self._reducers = plan, reducers

    def map(self, number: int, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Yields a partition's number and a block in turn, which is what Spark's PairwiseRDD takes."""
        with self._task("map", number) as (_, source, sink):
            with contextlib.suppress(BrokenPipeError), source:
                source.writelines(lines)
            while len(head := sink.read(_HEAD_BYTES)) == _HEAD_BYTES:
                _, key, size = struct.unpack(_HEAD, head)
                a, b, c, d = key[:4]
                yield struct.pack(">q", (31**4 + a * 31**3 + b * 31**2 + c * 31 + d) % self._reducers)
                yield head + sink.read(size)

    def reduce(self, number: int, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Spark delivers blocks as they arrive. Their keys put them back in the input's order."""
        with self._task("reduce", number) as (folder, source, _), tempfile.TemporaryFile(dir=folder) as spool:
            places = sorted((block[:_HEAD_BYTES], spool.tell(), spool.write(block)) for block in blocks)
            with contextlib.suppress(BrokenPipeError), source:
                for _, start, size in places:
                    spool.seek(start)
                    source.write(spool.read(size))
        yield from ()

    @contextlib.contextmanager
    def _task(self, phase: str, number: int) -> Iterator[tuple[Path, IO[bytes], IO[bytes]]]:
        # Spark removes its local folders with the application, so even a killed task leaves nothing.
        with tempfile.TemporaryDirectory(dir=os.environ["SPARK_LOCAL_DIRS"].split(",")[0], prefix="howdah-") as name:
            folder = Path(name).absolute()
            self._furnish(folder)
            env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | self._env
            command, pipe = [*self._command, phase, str(number)], subprocess.PIPE
            with (folder / LOG).open("ab") as log:
                process = subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=log)
            with process:
                assert process.stdin
                assert process.stdout
                try:
                    yield folder, process.stdin, process.stdout
                    status = process.wait()
                finally:
                    process.kill()
            if status:
                how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
                raise _failure(f"The process of {phase} task {number} {how} on {os.uname()[1]}.\n{_tail(folder / LOG)}")

    def _furnish(self, folder: Path) -> None:
        from pyspark import SparkFiles

        (folder / PLAN).write_bytes(self._plan)
        for name, file in self._archives.items():
            if name == self._own:
                _unpack(Path(SparkFiles.get(file)), folder / name)
            else:
                (folder / name).symlink_to(_unpacked_once(Path(SparkFiles.get(file))))


def _unpacked_once(archive: Path) -> Path:
    """Spark would unpack it again for every application. Its name holds its digest."""
    import fcntl

    cache = Path(tempfile.gettempdir(), f"howdah-libraries-{os.getuid()}")
    cache.mkdir(0o700, exist_ok=True)
    if cache.lstat().st_uid != os.getuid() or cache.lstat().st_mode & 0o077:
        raise _failure(f"{cache} on {os.uname()[1]} holds code that tasks run, but is not private. Remove it.")
    # Each week starts afresh, before a system's clean-up of old temporary files can leave a library incomplete.
    week = int(time.time() // _WEEK)
    target = cache / f"{week}-{archive.name}"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            for old in cache.glob("*-*"):
                if int(old.name.partition("-")[0]) < week - 1:
                    shutil.rmtree(old)
            shutil.rmtree(cache / "draft", ignore_errors=True)
            _unpack(archive, cache / "draft")
            (cache / "draft").rename(target)
    return target


def _unpack(archive: Path, folder: Path) -> None:
    if archive.suffix != ".zip":
        shutil.unpack_archive(archive, folder, filter="tar")
        return
    with zipfile.ZipFile(archive) as members:
        for member in members.infolist():
            os.chmod(members.extract(member, folder), member.external_attr >> 16 & 0o777)


def _tail(path: Path) -> str:
    with path.open("rb") as log:
        log.seek(max(0, path.stat().st_size - _REASON_BYTES))
        return log.read().decode(errors="replace")


def _failure(reason: str) -> RuntimeError:
    return RuntimeError(MARK + json.dumps(reason.strip()))
