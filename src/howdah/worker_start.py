"""Starting a worker process. This imports almost nothing, so that a command can start one before it loads the rest."""

from __future__ import annotations

import atexit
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
_PROGRAM = (
    "import gc, signal, sys; gc.disable(); signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from howdah.runners.worker import serve; serve()"
)
_spare: list[subprocess.Popen[bytes]] = []


def start_worker() -> subprocess.Popen[bytes]:
    if _spare:
        return _spare.pop()
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **TASK_ENVIRONMENT},
    )


def start_spare_worker() -> None:
    """It loads its libraries while the command loads the job, which takes a quarter off a small run."""
    if sys.gettrace() is None and "pydevd" not in sys.modules:
        _spare.append(start_worker())


@atexit.register
def stop_spare_worker() -> None:
    while _spare:
        with _spare.pop() as process:
            process.kill()
