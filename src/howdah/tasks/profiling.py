"""Where an attempt's time goes, by sampling its stack. Tracing every call would slow short functions most."""

from __future__ import annotations

import glob
import linecache
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from howdah.tasks.context import TaskContext
from howdah.tasks.failure import is_framework_file, is_standard_library
from howdah.tasks.ticking import every

_SECONDS_BETWEEN_SAMPLES = 0.004
_LINES = 100


@contextmanager
def profiled(context: TaskContext, base: FrameType) -> Iterator[None]:
    """Leaves the profile in the result. Frames above `base` are those of whoever started the run."""
    seconds: defaultdict[tuple[str, int, str], float] = defaultdict(float)
    thread, last = threading.get_ident(), time.perf_counter()
    is_own = _own_files(context.job)

    def sample() -> None:
        nonlocal last
        place = _own_line(sys._current_frames()[thread], base, is_own)
        # A long call into C keeps this thread waiting, so a sample stands for all the time since the last.
        earlier, last = last, time.perf_counter()
        seconds[place or ("", 0, _own_work(context.position.activity))] += last - earlier

    try:
        with every(_SECONDS_BETWEEN_SAMPLES, sample):
            yield
    finally:
        context.result.profile = [
            [os.path.basename(file), line, function, linecache.getline(file, line).strip(), spent]
            for (file, line, function), spent in Counter(seconds).most_common(_LINES)
        ]


def _own_files(job: object) -> Callable[[str], bool]:
    """Libraries are wherever packages are installed, which on a cluster's node is an unpacked archive."""
    job_file = getattr(sys.modules.get(type(job).__module__), "__file__", None)
    libraries = tuple(
        os.path.join(folder, "") for folder in sys.path if folder and glob.glob("*.dist-info", root_dir=folder)
    )
    return lambda file: (
        file == job_file or not (file.startswith(libraries) or is_standard_library(file) or is_framework_file(file))
    )


def _own_line(frame: FrameType | None, base: FrameType, is_own: Callable[[str], bool]) -> tuple[str, int, str] | None:
    """The innermost line that is the user's own, which is charged for the libraries that it calls."""
    while frame is not None and frame is not base:
        file = frame.f_code.co_filename
        if is_own(file):
            return file, frame.f_lineno or frame.f_code.co_firstlineno, frame.f_code.co_name
        frame = frame.f_back
    return None


def _own_work(activity: str) -> str:
    return f"Howdah, around {activity}" if activity.isidentifier() else f"Howdah, {activity}"
