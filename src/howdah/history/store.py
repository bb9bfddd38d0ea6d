"""Runs in SQLite. The default journal is kept, since home folders are often on network filesystems."""

from __future__ import annotations

import json
import os
import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from howdah.counters import Counters
from howdah.errors import HowdahError
from howdah.home import data_folder
from howdah.plan import Failure

VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, runner TEXT NOT NULL, output TEXT NOT NULL, state TEXT NOT NULL,
    started REAL NOT NULL, finished REAL, plan TEXT NOT NULL, counters TEXT NOT NULL, failure TEXT
);
CREATE INDEX IF NOT EXISTS runs_by_start ON runs (started);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class RunRecord(NamedTuple):
    id: str
    name: str
    runner: str
    output: str
    state: str
    """"running", "succeeded", "failed" or "killed"."""
    started: float
    finished: float | None
    plan: dict[str, Any]
    counters: Counters
    failure: Failure | None


class History:
    def __init__(self, file: Path | None = None) -> None:
        file = file or data_folder() / "history.sqlite"
        os.close(os.open(file, os.O_CREAT | os.O_RDONLY, 0o600))
        self._database = sqlite3.connect(file, timeout=5, isolation_level=None, check_same_thread=False)
        self._database.execute("PRAGMA synchronous = OFF")
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise HowdahError(f"{file} was written by a newer Howdah. Upgrade to read it.")
        if version == 0:
            self._database.executescript(_SCHEMA)

    def save(self, run: RunRecord) -> None:
        failure = run.failure and json.dumps(run.failure.to_json())
        row = (*run[:-3], json.dumps(run.plan), json.dumps(run.counters), failure)
        self._database.execute(f"INSERT OR REPLACE INTO runs VALUES ({', '.join('?' * len(row))})", row)

    def runs(self, limit: int = 100) -> list[RunRecord]:
        """The latest first."""
        rows = self._database.execute("SELECT * FROM runs ORDER BY started DESC LIMIT ?", (limit,))
        return [
            RunRecord._make(
                (
                    *plain,
                    json.loads(plan),
                    Counters(json.loads(counters)),
                    failure and Failure.from_json(json.loads(failure)),
                )
            )
            for *plain, plan, counters, failure in rows
        ]

    def close(self) -> None:
        self._database.close()
