"""The order of keys, and of each key's values."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, TypeAlias

from howdah.columns import Items, shapes
from howdah.columns.items import Numbers
from howdah.errors import JobError, brief
from howdah.lazy import np, pl
from howdah.shuffle import keys
from howdah.shuffle.sorting import stable_order

Descending: TypeAlias = bool | tuple[bool, ...]
"""For the whole item, or for each field of a tuple."""


@dataclass(frozen=True)
class KeyOrder:
    descending: Descending = False
    sort_key: Callable[[Any], Any] | None = None

    def encode(self, key: Any) -> bytes:
        """Bytes that are ordered as the keys are, and equal only for equal keys."""
        if self.sort_key is None:
            return self._directed(key)
        return self._directed(self.sort_key(key), _with_numbers_alike) + keys.encode(key)

    def columns(self, items: Items) -> tuple[list[pl.Series], list[bool]]:
        """What to sort the keys by, and which of those columns descend."""
        if self.sort_key is None and (typed := _typed_columns(items, self.descending)):
            return typed
        return [pl.Series(list(map(self.encode, items.to_list())), dtype=pl.Binary)], [False]

    def _directed(self, item: Any, prepare: Callable[[Any], Any] = lambda item: item) -> bytes:
        if isinstance(self.descending, bool):
            encoding = keys.encode(prepare(item))
            return keys.inverted(encoding) if self.descending else encoding
        if item is None:
            return b"\0"
        fields = (keys.encode(prepare(field)) for field in _fields(item, self.descending, "descending"))
        return b"\1" + b"".join(keys.inverted(f) if d else f for f, d in zip(fields, self.descending, strict=True))


@dataclass(frozen=True)
class ValueOrder:
    """Values are ordered as Python orders them, with None lowest and NaN highest. Ties keep their order."""

    descending: Descending = False
    sort_key: Callable[[Any], Any] | None = None

    def within_groups(self, values: Items, counts: Numbers) -> Numbers:
        """Row numbers that sort each group of consecutive values."""
        by = Items.from_list(list(map(self.sort_key, values.to_list()))) if self.sort_key else values
        if typed := _typed_columns(by, self.descending):
            groups = pl.Series(np.repeat(np.arange(len(counts)), counts))
            return stable_order([groups, *typed[0]], [False, *typed[1]])
        ranks = list(map(self._rank, by.to_list()))
        ends = np.cumsum(counts).tolist()
        groups_of_rows = map(range, [0, *ends], ends)
        try:
            return np.array([row for rows in groups_of_rows for row in sorted(rows, key=ranks.__getitem__)])
        except TypeError as error:
            raise unsortable(error) from None

    def rank(self, value: Any) -> Any:
        """A key for Python's own sort."""
        return self._rank(self.sort_key(value) if self.sort_key else value)

    def _rank(self, item: Any) -> Any:
        if isinstance(self.descending, bool):
            return _Reversed(_comparable(item)) if self.descending else _comparable(item)
        if item is None:
            return ()
        fields = map(_comparable, _fields(item, self.descending, "sort_values"))
        return tuple(_Reversed(f) if d else f for f, d in zip(fields, self.descending, strict=True))


def unsortable(error: TypeError) -> JobError:
    return JobError(f"A key's values cannot be sorted: {error}. Define value_sort_key(self, value) to say how.")


def identity_columns(items: Items) -> list[pl.Series]:
    """Columns whose rows are equal just where the keys are."""
    return KeyOrder().columns(items)[0]


def _typed_columns(items: Items, descending: Descending) -> tuple[list[pl.Series], list[bool]] | None:
    shape = items.shape
    if shape is None or shape == shapes.PICKLED:
        return None
    # Adding zero turns -0.0 into the 0.0 that it equals.
    columns = [column + 0.0 if column.dtype == pl.Float64 else column for column in items.columns]
    if isinstance(descending, bool):
        return columns, [descending] * len(columns)
    if not isinstance(shape, tuple) or len(shape) != len(descending):
        return None  # The general path reports it, with an example.
    return columns, [flag for field, flag in zip(shape, descending, strict=True) for _ in shapes.leaves(field)]


def _fields(item: Any, directions: Sequence[bool], setting: str) -> Sequence[Any]:
    if not isinstance(item, tuple) or len(item) != len(directions):
        raise JobError(
            f"{setting} has {len(directions)} directions, one for each field, "
            f"but {brief(item)} is not a tuple of {len(directions)}. Give one for each field, or one for the whole."
        )
    return item


def _with_numbers_alike(item: Any) -> Any:
    """Unlike keys, sort keys may mix kinds of number, and may be lists."""
    if isinstance(item, tuple | list):
        return tuple(map(_with_numbers_alike, item))
    if isinstance(item, np.generic):
        item = keys.checked(item)
    if isinstance(item, int):
        nearest = float(max(min(item, sys.float_info.max), -sys.float_info.max))
        return nearest, item - int(nearest)
    return (keys.checked(float(item)), 0) if isinstance(item, Number) else keys.checked(item)  # type: ignore[arg-type]


def _comparable(item: Any) -> tuple[Any, ...]:
    if item is None:
        return (0,)
    if isinstance(item, tuple):
        return 1, tuple(map(_comparable, item))
    return (2,) if isinstance(item, float) and math.isnan(item) else (1, item)


@dataclass(slots=True)
class _Reversed:
    item: Any

    def __lt__(self, other: _Reversed) -> bool:
        return bool(other.item < self.item)
