"""Pairs as the typed columns of a table, with no change to any value."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from howdah.columns import Items, shapes
from howdah.errors import JobError, brief
from howdah.formats.rendering import dataclass_fields
from howdah.lazy import np, pl

if TYPE_CHECKING:
    from howdah.columns.items import Numbers

_DECIMAL_DIGITS, _DECIMAL_PLACES = 38, 18
_LEAVES = {kind: code for code, kind in shapes.LEAF_TYPES.items() if kind not in (datetime, type(None))}
_AS_THEY_ARE = {*shapes.LEAF_TYPES.values(), time, timedelta, Decimal}


def refusal(name: str, problem: str) -> JobError:
    return JobError(
        f"The Parquet column {name!r} {problem}. A column has one type: convert its values in the job, "
        'or set output_format = "records".'
    )


class Side:
    """Keys or values. Dicts give a column for each field, tuples `key_0`, `key_1` and so on, and None gives none."""

    def __init__(self, role: str, renamed: Mapping[str, str]) -> None:
        self.names: dict[str, None] = {}
        """Of its columns so far, in the order in which they appeared."""
        self._role = role
        self._renamed = renamed
        self._form: str | None = None

    def columns(self, items: Items) -> list[pl.Series]:
        columns = [column.alias(self._renamed.get(column.name, column.name)) for column in self._columns(items)]
        self.names |= dict.fromkeys(column.name for column in columns)
        return columns

    def _columns(self, items: Items) -> list[pl.Series]:
        shape = items.shape
        if isinstance(shape, tuple) and all(isinstance(field, str) for field in shape):
            self._keep_form("tuples")
            return [_bare(column).alias(f"{self._role}_{at}") for at, column in enumerate(items.columns)]
        if isinstance(shape, str) and shape != shapes.PICKLED:
            return self._single(_bare(items.columns[0]).alias(self._role))
        objects = list(map(_plain, items.to_list()))
        kinds = set(map(type, objects)) - {type(None)}
        if kinds == {tuple}:
            self._keep_form("tuples")
            fields = zip_longest(*(item or () for item in objects))
            return [_column(f"{self._role}_{at}", field) for at, field in enumerate(fields)]
        if kinds == {dict}:
            self._keep_form("dicts")
            rows = [item or {} for item in objects]
            return [_column(name, [row.get(name) for row in rows]) for name in _field_names(self._role, rows)]
        return self._single(_column(self._role, objects))

    def _single(self, column: pl.Series) -> list[pl.Series]:
        if column.dtype == pl.Null:
            return []
        self._keep_form("single values")
        return [column]

    def _keep_form(self, form: str) -> None:
        if self._form not in (None, form):
            raise refusal(self._role, f"would hold both {self._form} and {form}")
        self._form = form


def unified(name: str, first: pl.DataType, second: pl.DataType) -> pl.DataType:
    """The type that holds both, if they differ only where one has seen nothing but None."""
    if first == second or second == pl.Null:
        return first
    if first == pl.Null:
        return second
    if isinstance(first, pl.List) and isinstance(second, pl.List):
        return pl.List(unified(name, first.inner, second.inner))  # type: ignore[arg-type]
    if isinstance(first, pl.Struct) and isinstance(second, pl.Struct):
        ones, others = first.to_schema(), second.to_schema()
        if list(ones) == list(others):
            return pl.Struct({field: unified(name, ones[field], others[field]) for field in ones})  # type: ignore[arg-type]
    raise refusal(name, f"would hold both {first} and {second}")


def converted(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """To a type that the user declared, if that loses nothing but a float's last digits."""
    if column.dtype in (dtype, pl.Null):
        return column.cast(dtype)
    try:
        result = column.cast(dtype)
        if column.dtype.is_float() and dtype.is_float():
            kept = result.is_infinite() == column.is_infinite()
        else:
            kept = result.cast(column.dtype, strict=False).eq_missing(column)
    except pl.exceptions.PolarsError as error:
        raise refusal(column.name, f"is declared as {dtype}, but {str(error).splitlines()[0]}") from None
    if not kept.all():
        raise refusal(column.name, f"is declared as {dtype}, which cannot hold {brief(column.filter(~kept)[0])}")
    return result


def weights(column: pl.Series) -> Numbers:
    """Roughly each value's bytes. None weighs nothing, so that no weight depends on the column's other values."""
    sizes: Numbers = column.is_not_null().to_numpy() * 8
    if column.dtype in (pl.String, pl.Binary):
        sizes += column.cast(pl.Binary).bin.size().fill_null(0).to_numpy()
    elif column.dtype == pl.Struct:
        sizes += sum(map(weights, column.struct.unnest().get_columns()))
    elif column.dtype == pl.List:
        lengths = column.list.len().fill_null(0).to_numpy()
        if lengths.any():
            ends = np.append(0, np.cumsum(weights(column.filter(lengths > 0).explode())))
            sizes += np.diff(ends[np.cumsum(lengths)], prepend=0) + lengths
    return sizes


def _bare(column: pl.Series) -> pl.Series:
    return pl.repeat(None, len(column), eager=True) if column.null_count() == len(column) else column


def _plain(item: Any) -> Any:
    if type(item) in _AS_THEY_ARE or type(item) in (dict, list, tuple):
        return item
    if isinstance(item, np.generic | np.ndarray) and item.dtype.kind in "biufUS":
        return item.tolist()
    if (fields := dataclass_fields(item)) is not None:
        return fields
    if isinstance(item, tuple) and hasattr(item, "_asdict"):
        return item._asdict()
    return dict(item) if isinstance(item, dict) else item


def _field_names(name: str, rows: Sequence[dict[Any, Any]]) -> list[str]:
    names = list({field: None for fields in dict.fromkeys(map(tuple, rows)) for field in fields})
    for field in names:
        if type(field) is not str:
            raise refusal(name, f"holds a dict whose key {brief(field)} is not a string")
    return names


def _column(name: str, objects: Sequence[Any]) -> pl.Series:
    """Polars would find a type too, but quietly converts whatever does not fit it."""
    kinds = set(map(type, objects))
    if not kinds <= _AS_THEY_ARE:
        objects = list(map(_plain, objects))
        kinds = set(map(type, objects))
    kinds.discard(type(None))
    if len(kinds) > 1:
        raise refusal(name, f"would hold both {' and '.join(sorted(kind.__name__ for kind in kinds))}")
    if not kinds:
        return pl.Series(name, objects, pl.Null)
    (kind,) = kinds
    present = [item for item in objects if item is not None]
    if kind in (list, dict, tuple):
        column = _lists(name, present) if kind is list else _structs(name, present)
    else:
        column = _leaves(name, kind, present)
    if len(present) < len(objects):
        is_present = pl.Series([item is not None for item in objects])
        column = column.gather((is_present.cast(pl.Int64).cum_sum() - 1).set(~is_present, None))
    return column.alias(name)


def _leaves(name: str, kind: type, objects: list[Any]) -> pl.Series:
    dtype: Any = shapes.dtype(_LEAVES[kind]) if kind in _LEAVES else None
    if kind in (datetime, time):
        zones = {item.utcoffset() is not None for item in objects}
        if len(zones) > 1 or (kind is time and zones == {True}):
            raise refusal(name, "would lose a time zone")
        objects = [item.astimezone(UTC) for item in objects] if zones == {True} else objects
        dtype = pl.Time if kind is time else pl.Datetime("us", "UTC" if zones == {True} else None)
    elif kind is Decimal:
        if not all(item.is_finite() for item in objects):
            raise refusal(name, "cannot hold a Decimal that is not finite")
        dtype = pl.Decimal(_DECIMAL_DIGITS, _DECIMAL_PLACES)
    elif kind is timedelta:
        dtype = pl.Duration("us")
    elif dtype is None:
        raise refusal(name, f"cannot hold {brief(objects[0])}, a {kind.__name__}")
    try:
        column = pl.Series(name, objects, dtype)
    except (OverflowError, TypeError, RuntimeError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise refusal(name, f"cannot hold one of {brief(objects, 100)}: {str(error).splitlines()[0]}") from None
    if kind in (Decimal, timedelta) and column.to_list() != objects:
        raise refusal(name, f"cannot hold all of {brief(objects, 100)} as {dtype}")
    return column


def _lists(name: str, lists: list[list[Any]]) -> pl.Series:
    flat = _column(name, [item for items in lists for item in items])
    lengths = np.fromiter(map(len, lists), np.int64)
    items = pl.DataFrame({"row": np.repeat(np.arange(len(lists)), lengths), "item": flat})
    filled = items.group_by("row", maintain_order=True).agg("item")["item"]
    return pl.concat([flat.clear().implode().alias("item"), filled]).gather(np.cumsum(lengths > 0) * (lengths > 0))


def _structs(name: str, objects: list[Any]) -> pl.Series:
    rows = [{f"field_{at}": field for at, field in enumerate(row)} if type(row) is tuple else row for row in objects]
    names = _field_names(name, rows)
    if not names or any(list(row) != names for row in rows):
        raise refusal(name, "holds dicts or tuples that are empty, or that differ in their fields")
    return pl.DataFrame([_column(field, [row[field] for row in rows]) for field in names]).to_struct()
