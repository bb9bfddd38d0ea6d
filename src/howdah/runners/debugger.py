"""pdb, on a job's own frames."""

from __future__ import annotations

import pdb
import sys
import traceback
from types import FrameType, TracebackType

from howdah.errors import printable
from howdah.plan import Failure
from howdah.tasks.failure import is_framework_file, is_standard_library


def own_traceback(error: BaseException) -> TracebackType | None:
    """Without Howdah's frames. None if that leaves none of the job's."""
    frames = [entry for entry in traceback.walk_tb(error.__traceback__) if not is_framework_file(_file(entry[0]))]
    if all(is_standard_library(_file(frame)) for frame, _ in frames):
        return own_traceback(error.__cause__) if error.__cause__ else None
    linked = None
    for frame, line in reversed(frames):
        linked = TracebackType(linked, frame, frame.f_lasti, line)
    return linked


def post_mortem(failure: Failure, error: BaseException) -> None:
    """Show the failure, and stop in the deepest frame that the user wrote. `down` goes on into libraries."""
    frames = own_traceback(error)
    print(printable(str(failure)), file=sys.stderr)
    if frames is None:
        print("None of the job's code was running, so there is no frame to debug.", file=sys.stderr)
        return
    print("Debugging it: `p NAME` prints a variable, `ll` the code, `up` and `down` move, `q` quits.", file=sys.stderr)
    debugger = _PostMortem(nosigint=True)
    debugger.reset()
    debugger.interaction(None, frames)


class _PostMortem(pdb.Pdb):
    def get_stack(self, f: FrameType | None, t: TracebackType | None) -> tuple[list[tuple[FrameType, int]], int]:
        stack, _ = super().get_stack(f, t)
        files = [_file(frame) for frame, _ in stack]
        own = [at for at, file in enumerate(files) if file == files[0] or not _is_library(file)]
        return stack, own[-1]


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _is_library(file: str) -> bool:
    return is_standard_library(file) or "site-packages" in file or "dist-packages" in file or file == "<string>"
