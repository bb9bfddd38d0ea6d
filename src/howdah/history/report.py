"""All that is shown of one run, and its forms as text and as JSON."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from howdah.history.advice import Advice, advise
from howdah.history.records import AttemptRecord, ProfileLine, RunRecord
from howdah.history.resources import ResourceUse, format_seconds
from howdah.history.store import History

JSON_VERSION = 1
_PROFILE_LINES = 12
# A failure also holds what a replay needs, which is not masked and is for no one to see.
_FAILURE_FIELDS = ("job", "attempt_id", "activity", "error", "traceback", "record", "key", "values")


@dataclass(frozen=True)
class Report:
    run: RunRecord
    attempts: Sequence[AttemptRecord]
    profile: Sequence[ProfileLine] = ()
    """The longest first."""
    replay_command: str | None = None
    cluster_note: str = ""

    @classmethod
    def of(cls, history: History, run: RunRecord, cluster_note: str = "") -> Report:
        can_replay = run.failure and history.attachment(run.id, "replay")
        command = f"howdah replay {run.id}" if can_replay else None
        return cls(run, history.attempts(run), history.profile(run.id), command, cluster_note)

    @cached_property
    def resources(self) -> ResourceUse:
        return ResourceUse.of(self.run)

    @cached_property
    def advice(self) -> list[Advice]:
        return list(advise(self.run, self.attempts))

    @property
    def note(self) -> str:
        return f"{_STATE_NOTES.get(self.run.state, '').format(self.run.id)} {self.cluster_note}".strip()

    def profile_shares(self) -> list[tuple[ProfileLine, float]]:
        total = sum(line.seconds for line in self.profile)
        return [(line, line.seconds / total) for line in self.profile[:_PROFILE_LINES] if line.seconds >= total / 100]

    def lines(self) -> Iterator[str]:
        yield from self.status_lines()
        if counters := self.run.counters:
            yield from counters.lines()
            yield from self.resource_lines()
        yield from self.profile_lines()
        yield from self.advice_lines()

    def status_lines(self) -> Iterator[str]:
        run = self.run
        yield f"Run {run.id}: {one_line(run.name)}"
        facts = [("State", run.state), ("Runner", run.runner), ("Started", format_time(run.started))]
        facts += [("Time", format_seconds(run.seconds)), ("Output", run.output)]
        for step in run.steps:
            phases = " ".join(f"{phase} {percent(fraction)}%" for phase, fraction in step.progress.items())
            facts.append((f"Step {step.number}", f"{step.name}: {phases} ({step.maps} map, {step.reducers} reduce)"))
        facts += [("Hadoop", f"{application.id} {application.url}") for application in run.applications]
        yield from (f"\t{name:9}{value}" for name, value in facts if value)
        if run.failure:
            yield str(replace(run.failure, command=self.replay_command))
        if self.note:
            yield self.note

    def resource_lines(self) -> Iterator[str]:
        yield "Resource use"
        yield from (f"\t{name:22}{value:>10}  ({note})" for name, value, note in self.resources.figures())

    def profile_lines(self) -> Iterator[str]:
        if self.profile:
            yield "Profile, over all tasks"
        for line, share in self.profile_shares():
            place = f"{line.file}:{line.line} in {line.function}: {line.source}" if line.file else line.function
            yield f"\t{share:4.0%} {format_seconds(line.seconds):>9}  {place}"

    def advice_lines(self) -> Iterator[str]:
        if self.advice:
            yield "Advice"
        for advice in self.advice:
            step = f" in step {advice.step}" if len(self.run.steps) > 1 else ""
            yield f"\t{advice.topic}{step}: {advice.finding}\n\t\t{advice.change}"

    def to_json(self) -> dict[str, Any]:
        return {
            **summary_json(self.run),
            "replay_command": self.replay_command,
            "plan": self.run.plan,
            "counters": self.run.counters,
            "resources": self.resources._asdict(),
            "advice": [advice._asdict() for advice in self.advice],
            "profile": [line._asdict() for line in self.profile],
            "steps": list(map(vars, self.run.steps)),
            "attempts": [attempt._asdict() for attempt in self.attempts],
        }


_STATE_NOTES = {
    "detached": "No process is following this run. `howdah job wait {}` finishes it and publishes its output.",
    "lost": "The process that ran this ended without saying how. It was killed outright, or its machine stopped.",
}


def summary_json(run: RunRecord) -> dict[str, Any]:
    failure = run.failure and {
        **{name: getattr(run.failure, name) for name in _FAILURE_FIELDS},
        "place": run.failure.place and run.failure.place._asdict(),
    }
    return {
        "version": JSON_VERSION,
        **{name: getattr(run, name) for name in ("id", "name", "state", "runner", "started", "finished", "output")},
        "progress": [step.progress for step in run.steps],
        "applications": [application._asdict() for application in run.applications],
        "failure": failure,
    }


def progress_of(run: RunRecord) -> float:
    """Each step counts alike, and so does each of a step's phases."""
    done = sum(sum(step.progress.values()) / max(1, len(step.progress)) for step in run.steps)
    return done / max(1, len(run.steps), len(run.plan.get("steps", ())))


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def percent(fraction: float) -> int:
    """Rounded down, so that 100 means done."""
    return int(100 * fraction + 1e-6)


def format_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))
