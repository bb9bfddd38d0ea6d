"""Starting worker processes. This imports almost nothing, so that a command can start them before it loads the rest."""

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
# Freed memory is soon wanted again, and each fresh page costs a fault. So a roomy worker keeps it, in huge pages.
ROOMY_ENVIRONMENT = {
    "GLIBC_TUNABLES": (
        "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x8000000:"
        + os.environ.get("GLIBC_TUNABLES", "")
    ),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,oversize_threshold:0,thp:always",  # For Polars' jemalloc.
}
_PROGRAM = (
    "import gc, signal, sys; gc.disable(); signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from howdah.runners.worker import serve; serve()"
)
_BYTES_PER_SPARE = 2 << 20
# By whether they are roomy.
_spares: dict[bool, list[subprocess.Popen[bytes]]] = {True: [], False: []}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_worker(*, is_roomy: bool) -> subprocess.Popen[bytes]:
    if _spares[is_roomy]:
        return _spares[is_roomy].pop(0)
    stop_spare_workers()
    return _new_worker(is_roomy)


def start_spare_workers(arguments: list[str]) -> None:
    """They load their libraries while the command loads the job. A wrong guess at what it needs only costs time."""
    if sys.gettrace() is None and "pydevd" not in sys.modules:
        is_roomy = not any(argument.startswith("--memory") for argument in arguments)
        _spares[is_roomy].extend(_new_worker(is_roomy) for _ in range(_likely_workers(arguments)))


@atexit.register
def stop_spare_workers() -> None:
    for spares in _spares.values():
        while spares:
            with spares.pop() as process:
                process.kill()


def _new_worker(is_roomy: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **TASK_ENVIRONMENT, **(ROOMY_ENVIRONMENT if is_roomy and sys.platform == "linux" else {})},
    )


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
