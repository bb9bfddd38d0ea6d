"""What an attempt returns. It is plain JSON, which is safe to read back from a cluster."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from howdah.counters import Counters
from howdah.errors import HowdahError
from howdah.formats import Place


@dataclass
class Failure:
    job: str
    attempt_id: str
    activity: str
    """The job's method that was running, or what Howdah was doing, such as "reading the input"."""
    error: str
    traceback: str = ""
    """The job's own frames and the error. Empty where the error says all."""
    place: Place | None = None
    record: str | None = None
    key: str | None = None
    values: str | None = None
    command: str | None = None
    """The command that replays it."""
    evidence: dict[str, Any] | None = None
    """The record itself, which only a replay reads. docs/debugging.md has the layout."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Failure:
        return cls(**{**fields, "place": fields["place"] and Place(*fields["place"])})

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __str__(self) -> str:
        doing = f"in {self.activity}" if self.activity.isidentifier() else f"while {self.activity}"
        details = {"input": self.place, "record": self.record, "key": self.key, "values": self.values}
        lines = [f"  {name + ':':8}{detail}" for name, detail in details.items() if detail is not None]
        advice = [f"To debug it: {self.command}"] if self.command else []
        return "\n".join([f"{self.job} failed {doing}.", *lines, self.traceback.rstrip() or self.error, *advice])


@dataclass
class TaskResult:
    attempt_id: str
    phase: str
    number: int
    started: float
    finished: float
    counters: Counters = field(default_factory=Counters)
    files: list[str] = field(default_factory=list)
    """Written under the attempt's folder, by relative name."""
    spills: list[str] = field(default_factory=list)
    """Local paths of a map task's output, in order."""
    key_types: Mapping[str, Sequence[str]] = field(default_factory=dict)
    boundaries: list[str] = field(default_factory=list)
    """What a sample found, in hexadecimal."""
    largest_groups: list[tuple[str, int]] = field(default_factory=list)
    """A reduce task's few keys with the most values, as text, and how many each had."""
    profile: list[Any] = field(default_factory=list)
    """Where the job's code spent its time, if that was asked for."""
    host: str = ""
    failure: Failure | None = None

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> TaskResult:
        failure = fields["failure"] and Failure.from_json(fields["failure"])
        return cls(**{**fields, "counters": Counters(fields["counters"]), "failure": failure})

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "failure": self.failure and self.failure.to_json()}


class JobFailed(HowdahError):
    """A task failed. If it ran in this process, the job's own exception is the `__cause__`."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
