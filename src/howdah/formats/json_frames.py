"""JSON values as Polars columns. Left to itself, Polars would round large integers and turn numbers into strings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from howdah.errors import DataError, brief
from howdah.formats.base import Batch
from howdah.lazy import pl


def to_frame(batch: Batch, schema: Mapping[str, Any] | None) -> pl.DataFrame:
    """A column for each field. A value that is not an object counts as one with the single field `value`."""
    rows = [row if type(row) is dict else {"value": row} for row in batch.values]
    columns = []
    for name in schema or _field_names(rows) or ["value"]:
        values = [row.get(name) for row in rows]
        try:
            column = pl.Series(name, values, _dtype(values))
            columns.append(_converted(column, schema[name]) if schema else column)
        except (TypeError, OverflowError, UnicodeError, RecursionError, pl.exceptions.PolarsError) as error:
            raise DataError(
                f"{batch.place(0)} and the lines after it: the field {brief(name)} cannot be one Polars column: "
                f"{str(error).splitlines()[0]}. Choose the fields with JsonLines(schema=...), or use map."
            ) from None
    return pl.DataFrame(columns)


def _field_names(rows: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _dtype(values: list[Any]) -> Any:
    """The type that holds every value exactly."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {dict}:
        return pl.Struct({name: _dtype([row.get(name) for row in values]) for name in _field_names(values)})
    if kinds == {list}:
        return pl.List(_dtype(list(chain.from_iterable(values))))
    if kinds == {int}:
        bits = max(max(values), ~min(values)).bit_length()
        if bits > 127:
            raise OverflowError("it has an integer of more than 128 bits")
        return pl.Int64 if bits < 64 else pl.Int128
    if kinds == {int, float} and all(float(value) == value for value in values if type(value) is int):
        return pl.Float64
    if len(kinds) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kind.__name__ for kind in kinds))}")
    return {str: pl.String, float: pl.Float64, bool: pl.Boolean}[kinds.pop()] if kinds else pl.Null


def _converted(column: pl.Series, dtype: Any) -> pl.Series:
    converted = column.cast(dtype)
    if column.dtype.is_float() and converted.dtype.is_integer() and (converted != column).any():
        raise TypeError(f"it has fractions, which {converted.dtype} would lose")
    return converted
