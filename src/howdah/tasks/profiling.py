"""Where an attempt's time goes, by sampling its stack. Tracing every call would slow short functions most."""

from __future__ import annotations

import linecache
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from howdah.tasks.context import TaskContext
from howdah.tasks.failure import is_framework_file

_SECONDS_BETWEEN_SAMPLES = 0.004
_LINES = 100
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


@contextmanager
def profiled(context: TaskContext, base: FrameType) -> Iterator[None]:
    """Leaves the profile in the result. Frames above `base` are those of whoever started the run."""
    seconds: Counter[tuple[str, int, str]] = Counter()
    thread, finished = threading.get_ident(), threading.Event()
    job_file = getattr(sys.modules.get(type(context.job).__module__), "__file__", None)

    def sample() -> None:
        last = time.perf_counter()
        while not finished.wait(_SECONDS_BETWEEN_SAMPLES):
            place = _own_line(sys._current_frames()[thread], base, job_file)
            # A long call into C keeps this thread waiting, so a sample stands for all the time since the last.
            earlier, last = last, time.perf_counter()
            seconds[place or ("", 0, _own_work(context.position.activity))] += last - earlier  # type: ignore[assignment]

    sampler = threading.Thread(target=sample, name="howdah profile", daemon=True)
    sampler.start()
    try:
        yield
    finally:
        finished.set()
        sampler.join()
        context.result.profile = [
            [os.path.basename(file), line, function, linecache.getline(file, line).strip(), spent]
            for (file, line, function), spent in seconds.most_common(_LINES)
        ]


def _own_line(frame: FrameType | None, base: FrameType, job_file: str | None) -> tuple[str, int, str] | None:
    """The innermost line that is the user's own, which is charged for the libraries that it calls."""
    while frame is not None and frame is not base:
        file = frame.f_code.co_filename
        is_library = file.startswith((_STANDARD_LIBRARY, "<frozen ")) or "-packages" in file
        if file == job_file or not (is_library or is_framework_file(file)):
            return file, frame.f_lineno or frame.f_code.co_firstlineno, frame.f_code.co_name
        frame = frame.f_back
    return None


def _own_work(activity: str) -> str:
    return f"Howdah, around {activity}" if activity.isidentifier() else f"Howdah, {activity}"
