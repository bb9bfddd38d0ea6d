"""The history's tables, and records as their rows. docs/runs.md describes the layout."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from howdah.counters import Counters
from howdah.history.records import Application, RunRecord, StepRecord
from howdah.plan import Failure
from howdah.processes import Process

VERSION = 1
FILE_NAME = "history.db"
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, runner TEXT NOT NULL, output TEXT NOT NULL, started REAL NOT NULL,
    state TEXT NOT NULL, finished REAL, updated REAL NOT NULL, owner TEXT NOT NULL, stop_signal INTEGER NOT NULL,
    steps TEXT NOT NULL, applications TEXT NOT NULL, failure TEXT, plan TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS runs_by_start ON runs (started, state, name, id);
CREATE INDEX IF NOT EXISTS runs_by_state ON runs (state, started);
CREATE TABLE IF NOT EXISTS attempts (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, id TEXT NOT NULL, step INTEGER NOT NULL, phase TEXT NOT NULL,
    number INTEGER NOT NULL, state TEXT NOT NULL, started REAL NOT NULL, finished REAL, host TEXT NOT NULL,
    records_in INTEGER NOT NULL, records_out INTEGER NOT NULL, bytes_in INTEGER NOT NULL,
    cpu_milliseconds INTEGER NOT NULL, error TEXT NOT NULL, counters TEXT, PRIMARY KEY (run, id)
);
CREATE TABLE IF NOT EXISTS logs (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, position INTEGER NOT NULL, attempt TEXT NOT NULL,
    text TEXT NOT NULL, PRIMARY KEY (run, position)
);
CREATE TABLE IF NOT EXISTS attachments (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
RUN_COLUMNS = (
    "id, name, runner, output, started, state, finished, owner, stop_signal, steps, applications, failure, plan"
)


def storable(text: str) -> str:
    """File names and records may hold lone surrogates, which SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()


def run_row(run: RunRecord) -> tuple[Any, ...]:
    return (
        *map(storable, (run.id, run.name, run.runner, run.output)),
        *(run.started, run.state, run.finished, json.dumps(run.owner), run.stop_signal),
        steps_column(run.steps),
        json.dumps(run.applications),
        failure_column(run.failure),
        json.dumps(run.plan),
    )


def steps_column(steps: Sequence[StepRecord]) -> str:
    return json.dumps(list(map(vars, steps)))


def failure_column(failure: Failure | None) -> str | None:
    return json.dumps(failure.to_json()) if failure else None


def run_of(row: Sequence[Any]) -> RunRecord:
    run_id, name, runner, output, started, state, finished, owner, stop_signal, steps, applications, failure, plan = row
    return RunRecord(
        *(run_id, name, runner, output, started, state, finished),
        owner=Process(*json.loads(owner)),
        stop_signal=stop_signal,
        steps=[StepRecord(**{**step, "counters": Counters(step["counters"])}) for step in json.loads(steps)],
        applications=list(map(Application._make, json.loads(applications))),
        failure=failure and Failure.from_json(json.loads(failure)),
        plan=json.loads(plan),
    )
