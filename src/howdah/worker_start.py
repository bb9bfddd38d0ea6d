"""Starting a worker process. This imports almost nothing, so that a command can start one before it loads the rest."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import subprocess
import sys

TASK_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # So that sets, and a job's own use of hash(), agree between tasks.
    "POLARS_MAX_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUNBUFFERED": "1",
}
# Memory that is freed is soon wanted again, and a fresh page costs a fault. So keep it, and ask for huge pages.
ALLOCATOR_ENVIRONMENT = {
    "GLIBC_TUNABLES": (
        "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x8000000:"
        + os.environ.get("GLIBC_TUNABLES", "")
    ),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,oversize_threshold:0,thp:always",  # Polars' jemalloc.
}
_PROGRAM = (
    "import gc, signal, sys; gc.disable(); signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from howdah.runners.worker import serve; serve()"
)
_BYTES_PER_SPARE = 2 << 20
_spare: list[subprocess.Popen[bytes]] = []


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_worker() -> subprocess.Popen[bytes]:
    return _spare.pop(0) if _spare else _new_worker()


def _new_worker() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **TASK_ENVIRONMENT, **(ALLOCATOR_ENVIRONMENT if sys.platform == "linux" else {})},
    )


def start_spare_workers(arguments: list[str]) -> None:
    """They load their libraries while the command loads the job, which takes a quarter off a small run."""
    if sys.gettrace() is None and "pydevd" not in sys.modules:
        _spare.extend(_new_worker() for _ in range(_likely_workers(arguments)))


def _likely_workers(arguments: list[str]) -> int:
    """From the size of the local files that a command line names. An option might ask for fewer, so it means one."""
    if any(argument.startswith("-") and argument != "--overwrite" for argument in arguments):
        return 1
    size = 0
    for path in arguments[:-1]:
        with contextlib.suppress(OSError):
            size += os.path.getsize(path)
            with os.scandir(path) as entries:
                size += sum(entry.stat().st_size for entry in itertools.islice(entries, 100))
    return max(1, min(usable_cores(), size // _BYTES_PER_SPARE))


@atexit.register
def stop_spare_workers() -> None:
    while _spare:
        with _spare.pop() as process:
            process.kill()
