"""How attempts report to their driver: by files in one folder, so that one listing tells of them all.

A running attempt has an empty file whose name ends in its progress. A finished one has a file of JSON. This needs no
web service and no connection to the client, and it lasts while the client is away.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from howdah.errors import HowdahError
from howdah.fs import Storage, Uri
from howdah.plan import TaskResult

_VERSION = 1
_NAME = re.compile(r"(map|reduce)-(\d+)-(\d+)\.(\d+|json)")


class AttemptKey(NamedTuple):
    phase: str
    task: int
    attempt: int

    def __str__(self) -> str:
        return f"{self.phase}-{self.task}-{self.attempt}"


@dataclass
class Outcome:
    result: TaskResult
    log: str = ""
    """The end of what the job printed."""
    may_pass_again: bool = False
    """The failure was the machine's or the network's, so another attempt may succeed."""
    map_attempts: dict[int, int] = field(default_factory=dict)
    """From the first reduce task: the attempt of each map whose output it was given."""


class Mailbox:
    def __init__(self, storage: Storage, folder: Uri) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(folder)
        self._folder = folder

    def start(self, key: AttemptKey) -> None:
        self._storage.write_bytes(self._folder / f"{key}.0", b"")

    def advance(self, key: AttemptKey, old_percent: int, percent: int) -> None:
        self._filesystem.rename(self._folder / f"{key}.{old_percent}", self._folder / f"{key}.{percent}")

    def finish(self, key: AttemptKey, outcome: Outcome) -> None:
        fields = {**vars(outcome), "result": outcome.result.to_json(), "map_attempts": [*outcome.map_attempts.items()]}
        draft = self._folder / f"{key}.draft"
        self._storage.write_bytes(draft, json.dumps({"version": _VERSION, **fields}).encode())
        self._filesystem.rename(draft, self._folder / f"{key}.json")

    def attempts(self) -> Iterator[tuple[AttemptKey, float | None]]:
        """Each with its progress, or with None if it has an outcome. Maps come first."""
        for file in self._filesystem.children(self._folder):
            if match := _NAME.fullmatch(file.uri.name):
                key = AttemptKey(match[1], int(match[2]), int(match[3]))
                yield key, None if match[4] == "json" else int(match[4]) / 100

    def outcome(self, key: AttemptKey) -> Outcome:
        fields = json.loads(self._storage.read_bytes(self._folder / f"{key}.json"))
        if fields["version"] != _VERSION:
            raise HowdahError("Another version of Howdah submitted this run. Use that one to finish it.")
        result = TaskResult.from_json(fields["result"])
        return Outcome(result, fields["log"], fields["may_pass_again"], dict(fields["map_attempts"]))
