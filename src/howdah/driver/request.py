"""What a caller asks for, and what the driver makes of it before any work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from howdah.conf import Configuration
from howdah.formats import InputFile
from howdah.fs import Uri
from howdah.plan import JobSpec

STANDARD_STREAM = "-"


@dataclass(frozen=True)
class RunRequest:
    name: str
    steps: Sequence[JobSpec]
    inputs: Mapping[str, Sequence[str]]
    """Paths and patterns, by the name of the first step's input."""
    output: str | None
    """None for a temporary folder that lasts as long as the result."""
    conf: Configuration
    """Of the run as a whole."""
    overwrite: bool = False
    owns_process: bool = False
    """True on the command line, where no caller's program shares the process."""


class RunnerChoice(NamedTuple):
    name: str
    reason: str


class RunInfo(NamedTuple):
    id: str
    request: RunRequest
    runner: RunnerChoice
    output: Uri
    files: Sequence[InputFile]
