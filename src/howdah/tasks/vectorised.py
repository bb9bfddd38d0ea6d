"""The vectorised forms of a job's methods, in which no Python object is made for a record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from howdah.columns import Items, Pairs, shapes
from howdah.errors import brief
from howdah.formats import FrameBatch, Split
from howdah.lazy import pl
from howdah.plan import Failure
from howdah.reducers import Reducer
from howdah.shuffle import keys
from howdah.shuffle.block import Block
from howdah.shuffle.spool import Spool
from howdah.tasks.expressions import BatchReducer, ColumnNames, Expressions, as_expressions
from howdah.tasks.position import Position


class BlockReducer(Protocol):
    def finish(self, block: Block) -> Pairs: ...

    def finish_large(self, key: Items, spool: Spool, scratch: str, buffer_bytes: int) -> Pairs: ...


def built_in(declared: object) -> Reducer | None:
    """A one-word reducer may be named with or without its brackets."""
    found = declared() if isinstance(declared, type) and issubclass(declared, Reducer) else declared
    return found if isinstance(found, Reducer) else None


def block_reducer(job: object, names: ColumnNames) -> BlockReducer | None:
    if method := getattr(job, "reduce_batch", None):
        return BatchReducer(method, names)
    return _on_blocks(getattr(job, "reduce", None), names)


def block_combiner(job: object, names: ColumnNames) -> Reducer | Expressions | None:
    return built_in(getattr(job, "reduce", None)) or _on_blocks(getattr(job, "combine", None), names)


def _on_blocks(declared: object, names: ColumnNames) -> Reducer | Expressions | None:
    expressions = as_expressions(declared)
    return Expressions(expressions, names) if expressions else built_in(declared)


def checked_keys(chunks: Iterator[Pairs]) -> Iterator[Pairs]:
    """Typed columns hold nothing unfit to be a key, but for NaN."""
    for pairs in chunks:
        floats = [column for column in pairs.keys.columns if column.dtype == pl.Float64]
        if pairs.keys.shape == shapes.PICKLED or any(column.is_nan().any() for column in floats):
            pairs = Pairs(Items.from_list(list(map(keys.checked, pairs.keys.to_list()))), pairs.values)
        yield pairs


class FramePosition(Position):
    def __init__(self, split: Split, batch: FrameBatch) -> None:
        super().__init__("map_batch")
        self.split = split
        self.batch = batch

    def describe(self, failure: Failure) -> None:
        first, last = self.batch.place(0), self.batch.place(self.batch.frame.height - 1)
        failure.place = first
        if first.line is not None:
            failure.record = f"one of lines {first.line} to {last.line}"
        else:
            failure.record = f"one of {self.batch.frame.height:,} records from there"


class BlockPosition(Position):
    def __init__(self, activity: str, block_keys: Items) -> None:
        super().__init__(activity)
        self.block_keys = block_keys

    def describe(self, failure: Failure) -> None:
        first, last = (brief(self.block_keys.item(row)) for row in (0, len(self.block_keys) - 1))
        failure.key = first if first == last else f"one of {len(self.block_keys):,} keys, such as {first} and {last}"
