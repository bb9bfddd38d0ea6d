"""Skipping records that cannot be read or mapped, up to a limit, and keeping an account of each."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from howdah import counters
from howdah.columns.pickling import frozen
from howdah.conf import keys
from howdah.errors import HowdahError, brief, is_debugger_quit
from howdah.formats import Place, RecordError
from howdah.tasks.capture import check_pair
from howdah.tasks.context import TaskContext
from howdah.tasks.failure import summary
from howdah.tasks.position import RecordPosition

FILE_NAME = "_bad-records"


class BadRecords:
    """A task skips up to the whole limit; the driver then holds the tasks' sum to it."""

    def __init__(self, context: TaskContext) -> None:
        self.limit = context.step.conf.integer(keys.MAX_BAD_RECORDS)
        self._context = context
        self._file: BinaryIO | None = None

    def unreadable(self, error: RecordError) -> None:
        self._skip(error, error.place, error.record, error.problem)

    def guarded(self, mapper: Callable[..., Iterable[Any]]) -> Callable[..., Iterable[Any]]:
        """The mapper, with a record's pairs held back until it has finished with that record."""
        outputs = self._context.outputs

        def map_or_skip(key: Any, value: Any) -> Iterator[Any]:
            written, pairs = len(outputs.pending), []
            outputs.holds_pending = True
            try:
                for pair in mapper(key, value):
                    check_pair(pair)
                    pairs.append(frozen(pair))
            except Exception as error:
                position = self._context.position
                if isinstance(error, HowdahError | MemoryError | ImportError) or is_debugger_quit(error):
                    raise  # Not the record's fault.
                assert isinstance(position, RecordPosition)
                self._skip(error, position.batch.place(position.index), value, summary(error))
                del outputs.pending[written:], pairs[:]
            outputs.holds_pending = False
            outputs.flush_if_full()
            yield from pairs

        return map_or_skip if self.limit else mapper

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _skip(self, error: Exception, place: Place, record: object, problem: str) -> None:
        if self._context.counters.value(counters.MAP_SKIPPED_RECORDS) >= self.limit:
            if self.limit:
                error.add_note(too_many(self.limit))
            raise error
        self._context.counters.add(counters.MAP_SKIPPED_RECORDS)
        if isinstance(record, bytes):
            record = record.decode(errors="backslashreplace")
        account = {
            "file": place.file,
            "line": place.line or place.record,
            "offset": place.offset,
            "error": problem,
            "record": record if isinstance(record, str) else brief(record, 100_000),
        }
        self._file = self._file or self._context.outputs.create(f"{FILE_NAME}-{self._context.step.number}", ".jsonl")
        self._file.write(json.dumps(account, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def too_many(limit: int) -> str:
    return f"There are more than {limit:,} bad records. Correct the input or the job, or raise --max-bad-records."
