"""Parquet, in and out, a row group at a time. docs/binary-formats.md describes it."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

from howdah.columns import Pairs
from howdah.conf import Configuration
from howdah.errors import DataError, JobError, UsageError, brief, did_you_mean, printable
from howdah.formats import codecs
from howdah.formats.base import (
    Batch,
    FrameBatch,
    InputFile,
    InputFormat,
    OutputFormat,
    Place,
    ReadContext,
    Split,
    Writer,
)
from howdah.formats.parquet.columns import Side, converted, unified, weights
from howdah.formats.parquet.footer import MAGIC, Footer, RowGroup, Struct
from howdah.lazy import np, pl
from howdah.units import MIB

COLUMNS = "howdah.parquet.columns"
ROW_GROUP_BYTES = "parquet.block.size"

_DEFAULT_ROW_GROUP_BYTES = 16 * MIB
_FRAME_BYTES = 8 * MIB
_FRAME_CELLS = 1 << 20
_BATCH_CELLS = 8192
_COMPRESSIONS = {"gzip": "gzip", "deflate": "gzip", "zstd": "zstd", "snappy": "snappy", "lz4": "lz4"}


class Parquet(InputFormat, OutputFormat):
    """In: a row's number in its file, from 0, and the row as a dict. Out: the fields of the key and the value."""

    def __init__(
        self,
        columns: Sequence[str] | None = None,
        *,
        names: Mapping[str, str] | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> None:
        """`columns` are the only ones to read. For output, `names` renames columns and `schema` gives Polars types."""
        if isinstance(columns, str):
            raise UsageError(f"Parquet takes a list of columns, such as Parquet(columns={columns.split(',')}).")
        self._columns = None if columns is None else list(columns)
        self._names = dict(names or {})
        self._schema = dict(schema or {})

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return _as_dicts(_frames(split, context, self._wanted(context.conf)), split.file.name)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for first, frame in _frames(split, context, self._wanted(context.conf)):
            yield FrameBatch(frame, _place_from(split.file.name, first))

    def suffix(self, conf: Configuration) -> str:
        _compression(conf)
        return ".parquet"

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        group_bytes = max(1, conf.size(ROW_GROUP_BYTES, _DEFAULT_ROW_GROUP_BYTES))
        return _ParquetWriter(stream, self._names, self._schema, _compression(conf), group_bytes)

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[dict[str, Any]]:
        for batch in _as_dicts(_frames(Split.whole(file), context, None), file.name):
            yield from batch.values

    def _wanted(self, conf: Configuration) -> list[str] | None:
        named = [name.strip() for name in conf.get(COLUMNS, "").split(",") if name.strip()]
        return list(dict.fromkeys(named or self._columns or ())) or None


def _frames(split: Split, context: ReadContext, names: list[str] | None) -> Iterator[tuple[int, pl.DataFrame]]:
    """Slices of the split's row groups, each with the number of its first row."""
    file, first = split.file, 0
    with context.open(file) as stream:
        try:
            footer = Footer(stream, file.size)
            _widen_old_timestamps(footer)
            for group in footer.groups:
                if group.rows and split.start <= group.middle < split.end:
                    alone = io.BytesIO()
                    alone.write(footer.ending([group.copy(stream, alone, alone.write(MAGIC), names)]))
                    for start, frame in _slices(alone.getvalue(), group, names, file.name):
                        yield first + start, frame
                first += group.rows
        except (codecs.Damage, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = printable(str(error).partition("\n")[0][:300]).rstrip(".")
            raise DataError(f"{file.name} is damaged, cut short or not Parquet: {cause}.") from None


def _slices(data: bytes, group: RowGroup, names: list[str] | None, file: str) -> Iterator[tuple[int, pl.DataFrame]]:
    found = pl.scan_parquet(data).collect_schema()
    for name in names or ():
        if name not in found:
            raise DataError(
                f"{file} has no column {name!r}.{printable(did_you_mean(name, found))} It has {brief(list(found))}."
            )
    table = pl.scan_parquet(data).select(pl.nth([list(found).index(name) for name in names or found]))
    by_bytes = _FRAME_BYTES * group.rows // max(1, group.plain_bytes(names))
    step = max(1, min(by_bytes, _FRAME_CELLS // max(1, len(names or found))))
    for start in range(0, group.rows, step):
        frame = table.slice(start, step).collect()
        if frame.height != min(step, group.rows - start):
            raise codecs.Damage("a row group has fewer rows than it claims")
        yield start, frame


def _widen_old_timestamps(footer: Footer) -> None:
    """Hive's and Spark's INT96 reach the year 9999, which Polars would clip to fit nanoseconds."""
    if names := {name for group in footer.groups[:1] for name in group.int96_names}:
        found = pl.read_parquet_schema(MAGIC + footer.ending([]))
        schema = {name: _in_microseconds(kind) if name in names else kind for name, kind in found.items()}
        pl.DataFrame(schema=schema).write_parquet(model := io.BytesIO())
        footer.take_metadata(Footer(model, model.tell()))


def _in_microseconds(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_in_microseconds(dtype.inner))
    if isinstance(dtype, pl.Map):
        return pl.Map(_in_microseconds(dtype.key), _in_microseconds(dtype.value))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) else dtype


def _as_dicts(frames: Iterator[tuple[int, pl.DataFrame]], file: str) -> Iterator[Batch]:
    for first, frame in frames:
        for column in frame.get_columns():
            if _has_nanoseconds(column):
                raise DataError(
                    f"{file}: the column {column.name!r} has nanoseconds, which Python's times cannot hold. "
                    "Read it with map_batch, or leave it out with --columns."
                )
        step = max(1, min(_BATCH_CELLS // frame.width, MIB * frame.height // (int(frame.estimated_size()) + 1)))
        for start in range(0, frame.height, step):
            place = _place_from(file, first + start)
            try:
                rows = frame.slice(start, step).to_dicts()
            except (ValueError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise DataError(f"{place(0)}, or soon after: Python cannot hold a value: {error}.") from None
            yield Batch(range(first + start, first + start + len(rows)), rows, place)


def _has_nanoseconds(column: pl.Series) -> bool:
    if column.dtype == pl.Struct:
        return any(map(_has_nanoseconds, column.struct.unnest().get_columns()))
    if column.dtype in (pl.List, pl.Array):
        return _has_nanoseconds(column.explode())
    counts_them = column.dtype == pl.Time or getattr(column.dtype, "time_unit", None) == "ns"
    return counts_them and bool((column.to_physical() % 1000 != 0).any())


def _place_from(file: str, first: int) -> Callable[[int], Place]:
    return lambda at: Place(file, record=first + at + 1)


def _compression(conf: Configuration) -> str:
    """Snappy unless the settings say otherwise, as in Spark."""
    codec = codecs.for_output(conf, "snappy")
    if codec is None:
        return "uncompressed" if codecs.SHORT_KEY in conf else "snappy"
    if codec.name not in _COMPRESSIONS:
        raise UsageError(f"Parquet cannot be compressed with {codec.name}. Use snappy, zstd, gzip, lz4 or none.")
    return _COMPRESSIONS[codec.name]


class _ParquetWriter:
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
