"""What the history holds about a run."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from howdah import counters
from howdah.counters import Counters
from howdah.plan import Failure
from howdah.processes import Process

STATES = ("running", "detached", "succeeded", "failed", "killed", "lost")
"""A run whose process is gone is "detached" if a cluster may still be running it, and otherwise "lost"."""
UNFINISHED = ("running", "detached")


class Application(NamedTuple):
    """A job that a run submitted to a cluster."""

    id: str
    step: int
    url: str = ""
    """Its page on the ResourceManager."""
    history_url: str = ""
    """Its page on the JobHistory server."""


@dataclass
class StepRecord:
    number: int
    name: str
    maps: int
    reducers: int
    may_combine: bool = True
    """False where the order of a key's values matters."""
    progress: dict[str, float] = field(default_factory=dict)
    """From 0 to 1, by phase."""
    counters: Counters = field(default_factory=Counters)
    unsplit_file: tuple[str, int] | None = None
    """The name and size of the largest split, if it is a file that cannot be cut."""
    largest_groups: list[tuple[str, int, int]] = field(default_factory=list)
    """The few keys with the most values: each as text, with that number and its reducer."""
    replicas: int = 1
    """Of what it wrote to HDFS."""


class AttemptRecord(NamedTuple):
    id: str
    step: int
    phase: str
    """"map", "reduce" or "sample"."""
    number: int
    state: str
    """"running", "succeeded" or "failed"; "stopped" if the run ended first; "superseded" if a twin finished first."""
    started: float
    finished: float | None = None
    host: str = ""
    records_in: int | None = 0
    """These four are None where they were not fetched, as for most tasks of a large Java job."""
    records_out: int | None = 0
    bytes_in: int | None = 0
    cpu_milliseconds: int | None = 0
    error: str = ""

    @property
    def seconds(self) -> float:
        return (self.finished or time.time()) - self.started

    def counted(self, totals: Counters) -> AttemptRecord:
        if self.phase == "reduce":
            names = counters.REDUCE_INPUT_RECORDS, counters.REDUCE_OUTPUT_RECORDS, counters.REDUCE_SHUFFLE_BYTES
        else:
            names = counters.MAP_INPUT_RECORDS, counters.MAP_OUTPUT_RECORDS, counters.BYTES_READ
        records_in, records_out, bytes_in, cpu = map(totals.value, [*names, counters.CPU_MILLISECONDS])
        return self._replace(records_in=records_in, records_out=records_out, bytes_in=bytes_in, cpu_milliseconds=cpu)


class ProfileLine(NamedTuple):
    """Time spent on one line of a job, calls to libraries included. Without a file, on something that Howdah did."""

    file: str
    line: int
    function: str
    source: str
    seconds: float


@dataclass
class RunRecord:
    id: str
    name: str
    runner: str
    output: str
    """A URI, or empty if the output was temporary."""
    started: float
    state: str = "running"
    finished: float | None = None
    owner: Process = field(default_factory=Process.current)
    stop_signal: int = 0
    """What makes the owner stop this run and nothing else, or 0 if no signal does."""
    steps: list[StepRecord] = field(default_factory=list)
    """Those that have started."""
    applications: list[Application] = field(default_factory=list)
    failure: Failure | None = None
    plan: dict[str, Any] = field(default_factory=dict)
    """Inputs, options and settings, with secrets masked."""

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def seconds(self) -> float:
        return (self.finished or time.time()) - self.started

    @property
    def counters(self) -> Counters:
        return Counters.total(step.counters for step in self.steps)
