"""Runs in SQLite. The default journal is kept, since home folders are often on network filesystems."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from howdah.counters import Counters
from howdah.errors import HowdahError, UsageError
from howdah.history import schema
from howdah.history.records import Application, AttemptRecord, ProfileLine, RunRecord, StepRecord
from howdah.history.schema import RUN_COLUMNS, storable
from howdah.home import data_folder
from howdah.plan import Failure
from howdah.processes import Process

# A live run writes far more often than this. Only silence can tell of the death of one on another machine.
_SILENT_SECONDS = 3600
_EXPIRED_AT_ONCE = 10
LOG_CHARACTERS = 500_000
_ATTEMPT_COLUMNS = ", ".join(AttemptRecord._fields)
_MATCHES = "(:state IS NULL OR state = :state) AND (instr(lower(name), lower(:text)) OR instr(id, :text))"


class LogEntry(NamedTuple):
    position: int
    """How many characters the run had logged by the end of this entry."""
    attempt: str
    """Empty for what Howdah itself said."""
    text: str

    @property
    def start(self) -> int:
        return self.position - len(self.text)


class History:
    """One connection. Use it in a `with`, and from one thread at a time."""

    def __init__(self, patience: float = 10) -> None:
        """`patience` is the seconds to wait while another process writes."""
        self.file = data_folder() / schema.FILE_NAME
        with suppress(FileExistsError):  # Closing an existing file would drop this process's SQLite locks on it.
            os.close(os.open(self.file, os.O_CREAT | os.O_EXCL, 0o600))
        self._database = sqlite3.connect(self.file, timeout=patience, isolation_level=None, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        self._execute("PRAGMA synchronous = OFF")
        self._execute("PRAGMA foreign_keys = ON")
        [(version,)] = self._execute("PRAGMA user_version")
        if version > schema.VERSION:
            raise HowdahError(f"{self.file} was written by a newer Howdah. Upgrade to read it.")
        if version == 0:
            with self._explained():
                self._database.executescript(schema.SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    # Finding runs

    def find(self, id_or_prefix: str | None = None, state: str | None = None) -> RunRecord:
        """The run with this id, or start or end of an id, or Hadoop id. Given none, the latest in that state."""
        if not id_or_prefix:
            if latest := self.runs(1, state=state):
                return latest[0]
            raise UsageError(f"The history has no {state} run." if state else "The history has no runs yet.")
        self._settle()
        id_or_prefix = storable(id_or_prefix)
        found = self._runs("id = ?", id_or_prefix) or self._runs_like(id_or_prefix)
        if not found:
            raise UnknownRun(f"The history has no run {id_or_prefix}. `howdah job list` shows those that it has.")
        if len(found) > 1:
            raise UsageError(f"{id_or_prefix} could be {found[0].id} or {found[1].id}. Give more of the id.")
        if state and found[0].state != state:
            raise UsageError(f"The state of run {found[0].id} is {found[0].state}, not {state}.")
        return found[0]

    def _runs_like(self, text: str) -> list[RunRecord]:
        if text.startswith(("job_", "application_")):
            return self._runs("instr(applications, ?) LIMIT 2", json.dumps(f"application_{text.partition('_')[2]}"))
        ends = "SELECT id FROM runs WHERE substr(id, 1, ?) = ? OR substr(id, ?) = ? ORDER BY id DESC LIMIT 2"
        return self._runs(f"id IN ({ends})", len(text), text, -len(text), text)

    def runs(self, limit: int = 100, offset: int = 0, state: str | None = None, text: str = "") -> list[RunRecord]:
        """The latest first. `text` is a part of the name or the id."""
        self._settle()
        chosen = f"SELECT id FROM runs WHERE {_MATCHES} ORDER BY started DESC LIMIT :limit OFFSET :offset"
        rows = self._execute(
            f"SELECT {RUN_COLUMNS} FROM runs WHERE id IN ({chosen}) ORDER BY started DESC",
            {"state": state, "text": storable(text), "limit": limit, "offset": offset},
        )
        return list(map(schema.run_of, rows))

    def count(self, state: str | None = None, text: str = "") -> int:
        values = {"state": state, "text": storable(text)}
        [(count,)] = self._execute(f"SELECT count(*) FROM runs WHERE {_MATCHES}", values)
        return int(count)

    def _runs(self, condition: str, *values: object) -> list[RunRecord]:
        return list(map(schema.run_of, self._execute(f"SELECT {RUN_COLUMNS} FROM runs WHERE {condition}", values)))

    def _settle(self) -> None:
        """No run stays "running" once its process has gone."""
        rows = self._execute("SELECT id, owner, updated, applications FROM runs WHERE state = 'running'")
        for run_id, owner, updated, applications in rows:
            process = Process(*json.loads(owner))
            if not (process.is_running() if process.is_here else time.time() - updated < _SILENT_SECONDS):
                state, finished = ("detached", None) if json.loads(applications) else ("lost", updated)
                self._execute(
                    "UPDATE runs SET state = ?, finished = ? WHERE id = ? AND state = 'running' AND owner = ?",
                    (state, finished, run_id, owner),
                )

    # What a run holds

    def attempts(self, run: RunRecord) -> list[AttemptRecord]:
        rows = self._execute(f"SELECT {_ATTEMPT_COLUMNS} FROM attempts WHERE run = ? ORDER BY id", (run.id,))
        attempts = map(AttemptRecord._make, rows)
        if not run.is_finished:
            return list(attempts)
        return [
            attempt if attempt.finished else attempt._replace(state="stopped", finished=run.finished)
            for attempt in attempts
        ]

    def attempt_counters(self, run_id: str, attempt_id: str) -> Counters:
        rows = self._execute("SELECT counters FROM attempts WHERE run = ? AND id = ?", (run_id, attempt_id))
        return Counters(json.loads(rows[0][0]) if rows else None)

    def profile(self, run_id: str) -> list[ProfileLine]:
        return list(map(ProfileLine._make, self.attachment(run_id, "profile") or ()))

    def logs(self, run_id: str, after: int = 0) -> list[LogEntry]:
        query = "SELECT position, attempt, text FROM logs WHERE run = ? AND position > ? ORDER BY position"
        return list(map(LogEntry._make, self._execute(query, (run_id, after))))

    def attach(self, run_id: str, name: str, value: object) -> None:
        """Keep any JSON with a run. Nothing masks it, and no page or report shows it unless it knows the name."""
        self._execute("INSERT OR REPLACE INTO attachments VALUES (?, ?, ?)", (run_id, name, json.dumps(value)))

    def attachment(self, run_id: str, name: str) -> Any:
        """None if there is none."""
        rows = self._execute("SELECT value FROM attachments WHERE run = ? AND name = ?", (run_id, name))
        return json.loads(rows[0][0]) if rows else None

    # Recording

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._execute("BEGIN EXCLUSIVE")  # Any waiting is then done here, not at the commit.
        with self._explained(), self._database:
            yield

    def start(self, run: RunRecord) -> list[StepRecord]:
        """A run that is there already changes only its owner and state. Returns the steps that it has."""
        row = (*schema.run_row(run), time.time())
        self._execute(
            f"INSERT INTO runs ({RUN_COLUMNS}, updated) VALUES ({', '.join('?' * len(row))}) ON CONFLICT DO UPDATE SET "
            "state = excluded.state, owner = excluded.owner, stop_signal = excluded.stop_signal",
            row,
        )
        return self._runs("id = ?", run.id)[0].steps

    def save_steps(self, run_id: str, steps: Sequence[StepRecord]) -> None:
        values = schema.steps_column(steps), time.time(), run_id
        self._execute("UPDATE runs SET steps = ?, updated = ? WHERE id = ?", values)

    def save_attempts(self, run_id: str, attempts: Iterable[tuple[AttemptRecord, Counters]]) -> None:
        rows = ((run_id, *attempt, json.dumps(counters)) for attempt, counters in attempts)
        places = ", ".join("?" * (len(AttemptRecord._fields) + 2))
        with self._explained():
            self._database.executemany(f"INSERT OR REPLACE INTO attempts VALUES ({places})", rows)

    def add_logs(self, run_id: str, texts: Mapping[str, str], skipped: int = 0) -> None:
        """Add each attempt's text, after a gap of `skipped` characters. Only the end of a long log is kept."""
        [(last,)] = self._execute("SELECT coalesce(max(position), 0) FROM logs WHERE run = ?", (run_id,))
        position = last + skipped
        for attempt, text in zip(texts, map(storable, texts.values()), strict=True):
            position += len(text)
            self._execute("INSERT INTO logs VALUES (?, ?, ?, ?)", (run_id, position, attempt, text))
        self._execute("DELETE FROM logs WHERE run = ? AND position <= ?", (run_id, position - LOG_CHARACTERS))

    def finish(self, run_id: str, state: str, failure: Failure | None = None) -> None:
        values = state, time.time(), time.time(), schema.failure_column(failure), run_id
        self._execute("UPDATE runs SET state = ?, finished = ?, updated = ?, failure = ? WHERE id = ?", values)

    def expire(self, days: float) -> None:
        """Remove a few runs that ended longer ago. Every run does this, so none has much to do."""
        chosen = "SELECT id FROM runs WHERE started < :old AND updated < :old AND state != 'detached' LIMIT :few"
        values = {"old": time.time() - days * 86400, "few": _EXPIRED_AT_ONCE}
        self._execute(f"DELETE FROM runs WHERE id IN ({chosen})", values)

    # Runs on a cluster

    def add_application(self, run_id: str, application: Application) -> None:
        with self.transaction():
            for run in self._runs("id = ?", run_id):
                applications = {known.id: known for known in [*run.applications, application]}
                values = json.dumps(list(applications.values())), run_id
                self._execute("UPDATE runs SET applications = ? WHERE id = ?", values)

    def detach(self, run_id: str) -> None:
        """This process is leaving the run to its cluster."""
        self._execute("UPDATE runs SET state = 'detached' WHERE id = ? AND state = 'running'", (run_id,))

    def take_over(self, run_id: str) -> bool:
        """Become the owner of a detached run. Of several processes that try, one succeeds."""
        self._settle()
        with self.transaction():
            is_free = bool(self._runs("id = ? AND state = 'detached'", run_id))
            if is_free:
                values = json.dumps(Process.current()), time.time(), run_id
                self._execute("UPDATE runs SET state = 'running', owner = ?, updated = ? WHERE id = ?", values)
        return is_free

    def _execute(self, query: str, values: Any = ()) -> list[Any]:
        with self._explained():
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_damaged = type(error) is sqlite3.DatabaseError
            fix = " Delete it to start a new one." if is_damaged else ""
            raise HowdahError(f"The history in {self.file} cannot be used: {error}.{fix}") from error


class UnknownRun(UsageError):
    """No run has that id."""
