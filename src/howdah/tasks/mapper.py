"""Reading a map task's splits, and calling the job on their records or frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from howdah import counters
from howdah.columns import Pairs
from howdah.errors import DataError
from howdah.formats import Batch, FrameBatch, InputFile, Place, ReadContext, Split
from howdah.formats.base import FRAME_BYTES
from howdah.fs import Storage
from howdah.tasks.bad_records import BadRecords
from howdah.tasks.capture import Capture
from howdah.tasks.context import TaskContext, as_generator
from howdah.tasks.expressions import ColumnNames
from howdah.tasks.looping import calls_of
from howdah.tasks.position import Position, RecordPosition
from howdah.tasks.vectorised import FramePosition, checked_keys
from howdah.units import KIB

B = TypeVar("B", Batch, FrameBatch)
# A job may blow a frame up many times over, as splitting lines into words does.
_FRAMES_IN_BUFFER = 24
_SMALLEST_FRAME_BYTES = 128 * KIB


class Mapper:
    def __init__(self, context: TaskContext, splits: Sequence[Split]) -> None:
        self.names = ColumnNames()
        self.frame_bytes = 0
        """The size of the frame that the latest chunk came from, if it came from one."""
        self._context = context
        self._splits = splits
        self._sources = context.step.spec.sources
        self._bad_records = BadRecords(context)
        self._frame_limit = max(_SMALLEST_FRAME_BYTES, context.step.buffer_bytes // _FRAMES_IN_BUFFER)
        self._reading = ReadContext(context.storage, self._bad_records.unreadable, min(FRAME_BYTES, self._frame_limit))
        context.counters.add(counters.MAP_INPUT_RECORDS, 0)

    def chunks(self, capture: Capture) -> Iterator[Pairs]:
        return self._context.between_hooks("map", self._of_each_input(capture), capture)

    def close(self) -> None:
        self._bad_records.close()

    def _of_each_input(self, capture: Capture) -> Iterator[Pairs]:
        for name, splits in groupby(self._splits, lambda split: split.file.input_name):
            format, mapper = self._sources[name]
            if mapper == "map_batch":
                chunks = self._frame_chunks(self._batches(splits, format.read_frames))
                yield from checked_keys(chunks) if self._context.step.reducers else chunks
            else:
                yield from capture.chunks_of_calls(self._calls(mapper, self._batches(splits, format.read), capture))

    def _calls(
        self, declared: Any, batches: Iterator[tuple[Split, Batch]], capture: Capture
    ) -> Iterator[Iterable[Iterable[Any]]]:
        context = self._context
        mapper = context.method(declared) if isinstance(declared, str) else declared and as_generator(declared, "map")
        size = sum(split.length for split in self._splits)
        calls = mapper and calls_of(self._bad_records.guarded(mapper), size, capture, takes_keys=False)
        for split, batch in batches:
            position = context.position = RecordPosition(split, batch)
            yield calls(batch.keys, position.values) if calls else [zip(batch.keys, position.values, strict=True)]

    def _frame_chunks(self, batches: Iterator[tuple[Split, FrameBatch]]) -> Iterator[Pairs]:
        """A binary format's frames follow its blocks, and columns can outgrow their text, so large ones are cut."""
        for split, (whole, place) in batches:
            rows = math.ceil(whole.height / max(1, math.ceil(whole.estimated_size() / self._frame_limit)))
            for start in range(0, whole.height, rows):
                frame = whole.slice(start, rows)
                self._context.position = FramePosition(split, FrameBatch(frame, partial(_shifted, place, start)))
                self.frame_bytes = int(frame.estimated_size())
                yield from self.names.pairs_of(self._context.job.map_batch(frame), "map_batch")
        self.frame_bytes = 0

    def _batches(
        self, splits: Iterable[Split], read: Callable[[Split, ReadContext], Iterator[B]]
    ) -> Iterator[tuple[Split, B]]:
        context, reading = self._context, Position("reading the input")
        for split in splits:
            context.position = reading
            batches = read(split, self._reading)
            for batch in batches if split.limit is None else _selected(batches, split.skip, split.skip + split.limit):
                if count := len(batch[0]):
                    context.counters.add(counters.MAP_INPUT_RECORDS, count)
                    yield split, batch
                    context.position = reading
            check_unchanged(split.file, context.storage)


def check_unchanged(file: InputFile, storage: Storage) -> None:
    status = storage.status(file.uri)
    if status is None or (status.size, status.modified_ns) != (file.size, file.modified_ns):
        raise DataError(f"{file.name} changed while the job was running. Run it again once it is complete.")


def _selected(batches: Iterator[Any], start: int, stop: int) -> Iterator[Any]:
    """Of either kind of batch: each is columns of equal length, and then a `place`."""
    for batch in batches:
        *columns, place = batch
        count = len(columns[0])
        if start < count:
            yield batch._make([*(column[start:stop] for column in columns), partial(_shifted, place, start)])
        start, stop = max(0, start - count), stop - count
        if stop <= 0:
            return


def _shifted(place: Callable[[int], Place], first: int, index: int) -> Place:
    return place(first + index)
