"""Standard output as a job's output."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from howdah.driver.result import Result
from howdah.errors import HowdahError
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


def print_parts(result: Result) -> None:
    if others := [name for name in result.files if not name.startswith("part-")]:
        raise HowdahError(
            f"The job also wrote {others[0]}, which standard output cannot hold. Give a folder as the output."
        )
    for uri in result.file_uris():
        with open(uri.local_path, "rb") as part:
            shutil.copyfileobj(part, sys.stdout.buffer, MIB)
    sys.stdout.buffer.flush()
