"""Standard output as a job's output."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from howdah.conf import keys
from howdah.driver.request import RunRequest
from howdah.driver.result import Result
from howdah.errors import HowdahError, UsageError
from howdah.tasks import bad_records
from howdah.units import MIB


@contextmanager
def standard_output_kept_clean() -> Iterator[None]:
    """Whatever a job in this process prints, or a program that it starts, goes to standard error meanwhile."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def as_one_stream(request: RunRequest) -> RunRequest:
    """A format with a header or a footer gets one part, since several would not make one file."""
    *earlier, last = request.steps
    if last.output_format.has_joinable_parts:
        return request
    if last.reducers not in ("auto", 0, 1):
        raise UsageError(
            f"Standard output can hold only one {type(last.output_format).__name__} file, and {last.name} has "
            f"{last.reducers} reducers. Give a folder as the output."
        )
    conf = last.conf.with_values({} if last.reducers else {keys.SPLIT_MIN: 1 << 60}, "the output -")
    return replace(request, steps=[*earlier, replace(last, conf=conf, reducers=1 if last.reducers else 0)])


def check_printable(result: Result) -> None:
    """Skipped records are only counted, since there is no folder for their account."""
    written = {name for name in result.files if not name.startswith(bad_records.FILE_NAME)}
    if others := sorted(written - {part.name for part in result.file_uris()}):
        raise HowdahError(
            f"The job also wrote {others[0]}, which standard output cannot hold. Give a folder as the output."
        )


def print_parts(result: Result) -> None:
    for uri in result.file_uris():
        with open(uri.local_path, "rb") as part:
            shutil.copyfileobj(part, sys.stdout.buffer, MIB)
    sys.stdout.buffer.flush()
