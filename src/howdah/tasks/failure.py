"""An exception as its user needs it: their own frames, and the record."""

from __future__ import annotations

import contextlib
import itertools
import os
import traceback
from typing import TYPE_CHECKING

import howdah
from howdah.errors import DataError, HowdahError
from howdah.formats import RecordError
from howdah.plan import Failure

if TYPE_CHECKING:
    from howdah.tasks.context import TaskContext

_PACKAGE = os.path.dirname(howdah.__file__) + os.sep
_BUILT_IN_JOBS = os.path.join(_PACKAGE, "builtin", "")
_MAX_CHARACTERS = 50_000


def describe_failure(error: BaseException, context: TaskContext) -> Failure:
    from howdah.tasks import evidence

    failure = Failure(context.step.spec.name, context.result.attempt_id, context.position.activity, summary(error))
    failure.traceback = user_traceback(error)
    if isinstance(error, RecordError):
        failure.place = error.place
    with contextlib.suppress(OSError, DataError):  # Finding a line's number reads the file, which may be the fault.
        context.position.describe(failure)
    with contextlib.suppress(OSError, HowdahError):
        failure.evidence = evidence.gather(context)
    return failure


def summary(error: BaseException) -> str:
    text = str(error) if isinstance(error, HowdahError) else "".join(traceback.format_exception_only(error))
    return _bounded(text.strip())


def user_traceback(error: BaseException) -> str:
    """Without Howdah's frames, unless the fault is Howdah's own."""
    account = traceback.TracebackException.from_exception(error)
    if not _drop_framework_frames(account):
        if isinstance(error, HowdahError | OSError):
            return ""
        account = traceback.TracebackException.from_exception(error)
    if isinstance(error, HowdahError):
        return "".join(["Traceback (most recent call last):\n", *account.stack.format(), summary(error)])
    return _bounded("".join(account.format()))


def is_framework_file(name: str) -> bool:
    return name.startswith((_PACKAGE, "<howdah ", "<frozen importlib")) and not name.startswith(_BUILT_IN_JOBS)


def is_standard_library(name: str) -> bool:
    return name.startswith(("<frozen ", os.path.dirname(os.__file__) + os.sep)) and "-packages" not in name


def _drop_framework_frames(account: traceback.TracebackException) -> bool:
    """Returns whether any frames are left."""
    frames = [frame for frame in account.stack if not is_framework_file(frame.filename)]
    frames = list(itertools.dropwhile(lambda frame: is_standard_library(frame.filename), frames))
    account.stack = traceback.StackSummary.from_list(frames)
    earlier = [other for other in (account.__cause__, account.__context__) if other is not None]
    return any([bool(frames), *map(_drop_framework_frames, earlier)])


def _bounded(text: str) -> str:
    half = _MAX_CHARACTERS // 2
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:half]}\n...\n{text[-half:]}"
