"""Reading a split of a Parquet file: the row groups whose middles are in it."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from howdah.errors import DataError, brief, did_you_mean, printable
from howdah.formats import codecs
from howdah.formats.base import Batch, ReadContext, Split, places_after
from howdah.formats.parquet.footer import MAGIC, Footer, RowGroup
from howdah.lazy import pl
from howdah.units import MIB

_FRAME_BYTES = 8 * MIB
_FRAME_CELLS = 1 << 20
_BATCH_CELLS = 8192


def read_slices(split: Split, context: ReadContext, names: list[str] | None) -> Iterator[tuple[int, pl.DataFrame]]:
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


def as_dicts(frames: Iterator[tuple[int, pl.DataFrame]], file: str) -> Iterator[Batch]:
    for first, frame in frames:
        for column in frame.get_columns():
            if _has_nanoseconds(column):
                raise DataError(
                    f"{file}: the column {column.name!r} has nanoseconds, which Python's times cannot hold. "
                    "Read it with map_batch, or leave it out with --columns."
                )
        step = max(1, min(_BATCH_CELLS // frame.width, MIB * frame.height // (int(frame.estimated_size()) + 1)))
        for start in range(0, frame.height, step):
            place = places_after(file, first + start)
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
