"""A run's events, gathered into the record that the console and the history both show."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Sequence

from howdah import counters
from howdah.conf.secrets import mask_text
from howdah.counters import Counters
from howdah.driver.observers import RunObserver
from howdah.driver.request import RunInfo
from howdah.errors import HowdahError
from howdah.fs import Storage, Uri
from howdah.history import AttemptRecord, ProfileLine, RunRecord, StepRecord
from howdah.plan import MapTask, Step, Task, TaskResult

_LARGEST_GROUPS = 5
_PROFILE_LINES = 200
_HADOOP_REPLICAS = 3


class Ledger(RunObserver):
    record: RunRecord

    def __init__(self) -> None:
        self.lock = threading.RLock()
        """For a thread that reads the record while the run goes on."""
        self.attempts: dict[str, AttemptRecord] = {}
        self._profile: Counter[tuple[str, int, str, str]] = Counter()

    def run_started(self, run: RunInfo) -> None:
        self.record = RunRecord(run.id, run.request.name, run.runner.name, str(run.output), time.time())

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        weights = {"map": [max(1, task.input_bytes) for task in maps], "reduce": [1] * step.reducers}
        totals = {phase: sum(sizes) for phase, sizes in weights.items() if sizes}
        self._shares = {phase: [size / total for size in weights[phase]] for phase, total in totals.items()}
        self._fractions: dict[tuple[str, int], float] = {}
        self._succeeded: set[tuple[str, int]] = set()
        self._a_file: Uri | None = None
        self._folder = step.folder
        self.step = StepRecord(step.number, step.spec.name, len(maps), step.reducers)
        self.step.may_combine = step.spec.values_descending is None
        self.step.progress = dict.fromkeys(totals, 0.0)
        self.step.unsplit_file = _unsplit_file(step, maps)
        with self.lock:
            self.record.steps.append(self.step)

    def attempt_started(self, task: Task, attempt_id: str) -> None:
        with self.lock:
            self.attempts[attempt_id] = AttemptRecord(
                attempt_id, self.step.number, _phase(task), task.number, "running", time.time()
            )

    def progressed(self, task: Task, fraction: float) -> None:
        phase = _phase(task)
        gain = fraction - self._fractions.get((phase, task.number), 0.0)
        if gain > 0 and phase != "sample":
            self._fractions[phase, task.number] = fraction
            self.step.progress[phase] += gain * self._shares[phase][task.number]

    def attempt_finished(self, task: Task, result: TaskResult) -> None:
        key = _phase(task), task.number
        state = "failed" if result.failure else "superseded" if key in self._succeeded else "succeeded"
        with self.lock:
            self.attempts[result.attempt_id] = _attempt_record(self.step.number, task, state, result)
            for *place, seconds in result.profile:
                self._profile[tuple(place)] += seconds
            if state == "succeeded" and key[0] != "sample":
                self._succeeded.add(key)
                self._count(result)
                self.progressed(task, 1.0)

    def _count(self, result: TaskResult) -> None:
        self.step.counters.merge(result.counters)
        groups = self.step.largest_groups + [(key, count, result.number) for key, count in result.largest_groups]
        self.step.largest_groups = sorted(groups, key=lambda group: -group[1])[:_LARGEST_GROUPS]
        if result.files:
            self._a_file = self._folder / result.attempt_id / result.files[0]

    def step_finished(self, step: Step, totals: Counters) -> None:
        replicas = self._replicas(step) if totals.value(counters.bytes_written("hdfs")) else 1
        with self.lock:
            self.step.counters, self.step.replicas = Counters(totals), replicas
            self.step.progress = dict.fromkeys(self.step.progress, 1.0)

    def _replicas(self, step: Step) -> int:
        """A written file knows best, since the NameNode decides what the client leaves unsaid."""
        with contextlib.suppress(OSError, HowdahError):
            if self._a_file and self._a_file.scheme == "hdfs" and (status := Storage(step.conf).status(self._a_file)):
                return max(1, status.replication)
        return step.conf.integer("dfs.replication", _HADOOP_REPLICAS)

    def profile(self) -> list[ProfileLine]:
        return [ProfileLine(*place, seconds) for place, seconds in self._profile.most_common(_PROFILE_LINES)]


def _phase(task: Task) -> str:
    return "sample" if isinstance(task, MapTask) and task.is_sample else task.phase


def _attempt_record(step: int, task: Task, state: str, result: TaskResult) -> AttemptRecord:
    times, error = (result.started, result.finished), result.failure.error if result.failure else ""
    attempt = AttemptRecord(result.attempt_id, step, _phase(task), task.number, state, *times, result.host, error=error)
    return attempt.counted(result.counters)


def _unsplit_file(step: Step, maps: Sequence[MapTask]) -> tuple[str, int] | None:
    split = max((split for task in maps for split in task.splits), key=lambda split: split.length, default=None)
    if split is None or split.length < split.file.size:
        return None
    can_cut = step.spec.sources[split.file.input_name].format.splittable(split.file, step.conf)
    return None if can_cut else (mask_text(split.file.name), split.length)
