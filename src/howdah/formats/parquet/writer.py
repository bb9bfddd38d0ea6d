"""Writing a Parquet file whose bytes depend on its pairs alone."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any, BinaryIO

from howdah.columns import Pairs
from howdah.errors import JobError, brief
from howdah.formats.parquet.columns import Side, converted, unified, weights
from howdah.formats.parquet.footer import MAGIC, Footer, Struct
from howdah.lazy import np, pl


class ParquetWriter:
    """Row groups end by the weight of their rows, and the first one settles the file's schema."""

    def __init__(
        self, stream: BinaryIO, names: dict[str, str], declared: dict[str, Any], compression: Any, group_bytes: int
    ) -> None:
        self._stream = stream
        self._declared = pl.Schema(declared)
        self._compression = compression
        self._group_bytes = group_bytes
        self._sides = Side("key", names), Side("value", names)
        self._pending: list[pl.DataFrame] = []
        self._pending_bytes = 0
        self._schema: dict[str, pl.DataType] = {}
        self._groups: list[Struct] = []
        self._footer: Footer | None = None
        self._offset = stream.write(MAGIC)

    def write(self, pairs: Pairs) -> None:
        count = len(pairs.keys)
        columns = self._named([side.columns(items) for side, items in zip(self._sides, pairs, strict=True)])
        ends = np.cumsum(sum(map(weights, columns), np.ones(count, np.int64)))
        frame, start = pl.DataFrame(columns or None, height=count), 0
        while start < count:
            before = int(ends[start - 1]) if start else 0
            stop = min(count, int(np.searchsorted(ends, before + self._group_bytes - self._pending_bytes)) + 1)
            self._pending.append(frame[start:stop])
            self._pending_bytes += int(ends[stop - 1]) - before
            if self._pending_bytes >= self._group_bytes:
                self._write_group()
            start = stop

    def close(self) -> None:
        with self._stream:
            if self._pending or self._footer is None:
                self._write_group()
            assert self._footer is not None
            self._stream.write(self._footer.ending(self._groups))

    def _named(self, sides: list[list[pl.Series]]) -> list[pl.Series]:
        columns = [column for side in sides for column in side]
        names = self._names_seen()
        if len(set(names)) < len(names):
            raise JobError(
                f"The key and the value give two Parquet columns the same name: {brief(names)}. "
                "Rename one, or yield None as the key."
            )
        return [converted(column, self._declared.get(column.name, column.dtype)) for column in columns]

    def _write_group(self) -> None:
        self._settle_schema()
        pieces = [_conformed(frame, self._schema) for frame in self._pending]
        table = pl.concat(pieces, rechunk=True) if pieces else pl.DataFrame(schema=self._schema)
        self._pending, self._pending_bytes = [], 0
        alone = io.BytesIO()
        table.write_parquet(alone, compression=self._compression, row_group_size=max(1, table.height))
        self._footer = Footer(alone, alone.tell())
        for group in self._footer.groups:
            self._groups.append(group.copy(alone, self._stream, self._offset))
            self._offset += group.stored_bytes

    def _settle_schema(self) -> None:
        schema = dict(self._schema or self._declared)
        for frame in self._pending:
            for name, dtype in frame.schema.items():
                schema[name] = unified(name, schema.get(name, dtype), dtype)
        if self._pending and not schema:
            raise JobError("Parquet output needs a column, and the pairs hold nothing but None.")
        if self._footer and (late := [name for name in schema if schema[name] != self._schema.get(name)]):
            raise JobError(
                f"The Parquet column {late[0]!r} first shows its type, {schema[late[0]]}, after the file's schema was "
                f"written. Declare it, as in Parquet(schema={{{late[0]!r}: polars.{schema[late[0]]}}})."
            )
        order = self._schema or dict.fromkeys([*self._names_seen(), *self._declared])
        self._schema = {name: schema[name] for name in order}

    def _names_seen(self) -> list[str]:
        return [name for side in self._sides for name in side.names]


def _conformed(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    absent = pl.repeat(None, frame.height, eager=True)
    return pl.DataFrame(
        [frame.get_column(name, default=absent).cast(kind).alias(name) for name, kind in schema.items()]
    )
