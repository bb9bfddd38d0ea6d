"""Between items and the Polars columns that vectorised jobs see. A tuple is a Struct."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from howdah.columns import shapes
from howdah.columns.items import Items
from howdah.columns.shapes import Shape
from howdah.errors import JobError, brief
from howdah.lazy import pl


def from_columns(columns: Sequence[pl.Series], length: int) -> Items:
    """One column gives its own values, several give tuples, and none gives None."""
    if not columns:
        return Items.from_series(shapes.NONE, [pl.repeat(None, length, dtype=shapes.dtype(shapes.NONE), eager=True)])
    found = _flattened(columns)
    if found is None:
        lists = [_python_values(column) for column in columns]
        return Items.from_list(lists[0] if len(lists) == 1 else list(zip(*lists, strict=True)))
    fields, leaves = found
    return Items.from_series(fields[0] if len(columns) == 1 else fields, leaves)


def to_series(items: Items, name: str) -> pl.Series:
    shape = items.shape
    if shape and shape != shapes.PICKLED:
        return _nested(shape, iter(items.columns)).alias(name)
    values = items.to_list()
    kinds = {type(value) for value in values} - {type(None)}
    try:
        if len(kinds) > 1:  # Polars would quietly convert them to one.
            raise TypeError(f"they mix {' and '.join(sorted(kind.__name__ for kind in kinds))}")
        return pl.Series(name, values, dtype=pl.Int128 if kinds == {int} else None)
    except (TypeError, OverflowError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise JobError(
            f"{brief(values, 100)} cannot be one Polars column: {str(error).splitlines()[0]}. "
            "Give them one type, or use a per-record method."
        ) from None


def _nested(shape: Shape, leaves: Iterator[pl.Series]) -> pl.Series:
    if isinstance(shape, str):
        return next(leaves)
    return pl.DataFrame([_nested(field, leaves).alias(f"field_{at}") for at, field in enumerate(shape)]).to_struct()


def _flattened(columns: Sequence[pl.Series]) -> tuple[tuple[Shape, ...], list[pl.Series]] | None:
    """None if some column has no shape that holds it exactly."""
    fields: list[Shape] = []
    leaves: list[pl.Series] = []
    for column in columns:
        if column.dtype == pl.Struct:
            inner = None if column.has_nulls() else _flattened(column.struct.unnest().get_columns())
            if not inner or not inner[0]:
                return None
            fields.append(inner[0])
            leaves += inner[1]
            continue
        code = _leaf_code(column.dtype)
        leaf = column.cast(shapes.dtype(code), strict=False) if code else None
        if not code or leaf is None or leaf.null_count() != column.null_count():
            return None
        fields.append(code)
        leaves.append(leaf)
    return tuple(fields), leaves


def _leaf_code(dtype: pl.DataType) -> str | None:
    if dtype.is_integer():
        return shapes.INT
    if dtype.is_float():
        return shapes.FLOAT
    if isinstance(dtype, pl.Datetime):
        return None if dtype.time_zone else shapes.DATETIME
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return shapes.STR
    codes = {pl.String: shapes.STR, pl.Boolean: shapes.BOOL, pl.Binary: shapes.BYTES, pl.Date: shapes.DATE}
    return shapes.NONE if dtype == pl.Null else codes.get(dtype.base_type())


def _python_values(column: pl.Series) -> list[object]:
    if column.dtype != pl.Struct:
        return column.to_list()
    rows = zip(*map(_python_values, column.struct.unnest().get_columns()), strict=True)
    return [None if is_null else row for row, is_null in zip(rows, column.is_null(), strict=True)]
