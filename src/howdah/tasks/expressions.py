"""Polars expressions and `reduce_batch`, applied to whole groups."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from howdah.columns import Items, Pairs, shapes
from howdah.columns.frames import from_columns, to_series
from howdah.errors import JobError, brief
from howdah.lazy import np, pl
from howdah.reducers.sums import fits_in_a_sum
from howdah.shuffle.block import Block
from howdah.shuffle.spool import Spool

_GROUP = "howdah group"


def as_expressions(declared: object) -> list[pl.Expr] | None:
    """One expression, or a list of them. None for anything else, without importing Polars."""
    found: list[Any] = list(declared) if isinstance(declared, list | tuple) else [declared]
    return found if found and "polars" in sys.modules and all(isinstance(item, pl.Expr) for item in found) else None


class ColumnNames:
    """What `map_batch` called its columns. They cross the shuffle as a label on its runs."""

    def __init__(self, label: bytes = b"") -> None:
        self.label = label

    def pairs_of(self, returned: object, method: str) -> Iterator[Pairs]:
        """The key is the column `key`, or else the first. The other columns are the value."""
        if isinstance(returned, pl.DataFrame | pl.LazyFrame | pl.Series) or not isinstance(returned, Iterable | None):
            returned = [returned]
        for frame in returned or ():
            frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
            frame = frame.to_frame() if isinstance(frame, pl.Series) else frame
            if not isinstance(frame, pl.DataFrame):
                raise JobError(f"{method} gave {brief(frame)}. It must return a Polars frame: the key, then the value.")
            if frame.height:
                key, *values = sorted(frame.get_columns(), key=lambda column: column.name != "key")
                self.label = self.label or json.dumps([(c.name, _field_names(c)) for c in (key, *values)]).encode()
                yield Pairs(from_columns([key], frame.height), from_columns(values, frame.height))

    def columns(self, keys: Items | None, values: Items) -> list[pl.Series]:
        """The key's column, if keys are given, and the value's."""
        key, *names = json.loads(self.label) if self.label else [("key", None), ("value", None)]
        columns = _fields(values, len(names))
        if keys is not None:
            columns, names = [to_series(keys, "key"), *columns], [key, *names]
        return [
            (column.struct.rename_fields(fields) if fields and column.dtype == pl.Struct else column).alias(name)
            for column, (name, fields) in zip(columns, names, strict=True)
        ]

    @property
    def key(self) -> str:
        return str(json.loads(self.label)[0][0]) if self.label else "key"


class Expressions:
    """Each key gives one pair, whose value has a field for each expression."""

    def __init__(self, expressions: Sequence[pl.Expr], names: ColumnNames) -> None:
        self._expressions = expressions
        self._names = names

    def shrink(self, block: Block) -> Block:
        """As a combiner. A list where there was a single value, as from `unique()`, stands for several values."""
        result = self._aggregated(self._frame(block).lazy())
        before = self._names.columns(None, block.values.slice(0, 1))
        if result.width != len(before):
            raise JobError(
                f"combine gives {result.width} columns for values that have {len(before)}. "
                "A combiner must keep the value's columns, since it may run any number of times."
            )
        lists = [new.name for new, old in zip(result, before, strict=True) if new.dtype == pl.List != old.dtype]
        if not lists:
            return Block.one_each(block.keys, from_columns(result.get_columns(), len(block)))
        counts = result[lists[0]].list.len().to_numpy()
        values = result.filter(pl.Series(counts > 0)).explode(lists)
        kept = np.flatnonzero(counts)
        return Block(
            block.keys.take(kept), counts[kept].astype(np.int32), from_columns(values.get_columns(), values.height)
        )

    def finish(self, block: Block) -> Pairs:
        return Pairs(block.keys, from_columns(self._aggregated(self._frame(block).lazy()).get_columns(), len(block)))

    def finish_large(self, key: Items, spool: Spool, scratch: str, buffer_bytes: int) -> Pairs:
        """Streamed from disk, so only what the expressions themselves keep is in memory."""
        from polars.io.plugins import register_io_source

        def frames(columns: list[str] | None, predicate: pl.Expr | None, *_: object) -> Iterator[pl.DataFrame]:
            for piece in spool.pieces():
                frame = self._frame(Block.of_one_key(key, piece), len(spool)).cast(schema)
                yield frame.filter(True if predicate is None else predicate).select(columns or pl.all())

        examples = (self._frame(Block.of_one_key(key, piece), len(spool)).clear() for piece in spool.pieces())
        schema = pl.concat(examples, how="vertical_relaxed").schema
        source = register_io_source(frames, schema=schema)
        return Pairs(key, from_columns(self._aggregated(source, "streaming").get_columns(), 1))

    def _frame(self, block: Block, largest_group: int = 0) -> pl.DataFrame:
        groups = np.repeat(np.arange(len(block), dtype=np.uint32), block.counts)
        uses_key = any(self._names.key in expression.meta.root_names() for expression in self._expressions)
        columns = self._names.columns(block.keys.take(groups) if uses_key else None, block.values)
        widened = (_safe_to_sum(column, largest_group or int(block.counts.max())) for column in columns)
        return pl.DataFrame([pl.Series(_GROUP, groups).set_sorted(), *widened])

    def _aggregated(self, frame: pl.LazyFrame, engine: Any = "in-memory") -> pl.DataFrame:
        numbered = [
            expression if expression.meta.has_multiple_outputs() else expression.alias(f"howdah {number}")
            for number, expression in enumerate(self._expressions)
        ]
        return frame.group_by(_GROUP).agg(numbered).sort(_GROUP).drop(_GROUP).collect(engine=engine)


class BatchReducer:
    """A job's `reduce_batch`: it takes a frame of whole groups in key order, and returns a frame."""

    def __init__(self, method: Callable[[pl.DataFrame], object], names: ColumnNames) -> None:
        self._method = method
        self._names = names

    def finish(self, block: Block) -> Pairs:
        returned = self._method(pl.DataFrame(self._names.columns(*block.to_pairs())))
        pieces = list(ColumnNames().pairs_of(returned, "reduce_batch"))
        return Pairs.concat(pieces) if pieces else Pairs(from_columns([], 0), from_columns([], 0))

    def finish_large(self, key: Items, spool: Spool, scratch: str, buffer_bytes: int) -> Pairs:
        return self.finish(Block.of_one_key(key, Items.concat(list(spool.pieces()))))


def _fields(values: Items, count: int) -> list[pl.Series]:
    if count < 2:
        return [to_series(values, "value")][:count]
    if isinstance(values.shape, tuple) and len(values.shape) == count:
        return to_series(values, "value").struct.unnest().get_columns()
    rows = values.to_list()
    for row in rows:
        if not isinstance(row, tuple) or len(row) != count:
            raise JobError(f"The value {brief(row)} does not fit the {count} value columns that map_batch returned.")
    return [to_series(Items.from_list(field), "value") for field in zip(*rows, strict=True)]


def _field_names(column: pl.Series) -> list[str] | None:
    return column.struct.fields if column.dtype == pl.Struct else None


def _safe_to_sum(column: pl.Series, count: int) -> pl.Series:
    """Polars' sums wrap around at 64 bits."""
    if column.dtype == pl.Struct and not column.has_nulls():
        return pl.DataFrame([_safe_to_sum(field, count) for field in column.struct.unnest()]).to_struct(column.name)
    if column.dtype == shapes.dtype(shapes.INT) and not fits_in_a_sum(column.min() or 0, column.max() or 0, count):  # type: ignore[arg-type]
        return column.cast(pl.Int128)
    return column
