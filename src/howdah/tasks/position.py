"""Where a task is in its input. It is worked out only on failure, from how far an iterator has got."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from operator import length_hint
from typing import Any

from howdah.errors import brief
from howdah.formats import Batch, Split
from howdah.plan import Failure


class Position:
    def __init__(self, activity: str) -> None:
        self.activity = activity

    def describe(self, failure: Failure) -> None:
        """Fill in what is known of the record or key."""


class KeyPosition(Position):
    def __init__(self, activity: str, item: object) -> None:
        super().__init__(activity)
        self.item = item

    def describe(self, failure: Failure) -> None:
        if self.activity == "value_sort_key":
            failure.values = brief(self.item)
        else:
            failure.key = brief(self.item)


class _Cursor(Position):
    def __init__(self, activity: str, keys: Sequence[Any], untaken: Iterator[Any]) -> None:
        """Whoever calls the job takes one item from `untaken` for each call."""
        super().__init__(activity)
        self._keys = keys
        self._untaken = untaken

    @property
    def index(self) -> int:
        return max(0, len(self._keys) - length_hint(self._untaken) - 1)

    @property
    def key(self) -> Any:
        return self._keys[self.index]


class RecordPosition(_Cursor):
    def __init__(self, split: Split, batch: Batch) -> None:
        self.values = iter(batch.values)
        super().__init__("map", batch.keys, self.values)
        self.split = split
        self.batch = batch

    @property
    def value(self) -> Any:
        return self.batch.values[self.index]

    def describe(self, failure: Failure) -> None:
        failure.place = self.batch.place(self.index)
        failure.record = brief(self.value, 1000)
        if self.key != failure.place.offset:
            failure.key = brief(self.key)


class GroupPosition(_Cursor):
    def __init__(self, activity: str, keys: Sequence[Any], values_at: Callable[[int], Sequence[Any]]) -> None:
        self.keys = iter(keys)
        super().__init__(activity, keys, self.keys)
        self._values_at = values_at

    @property
    def values(self) -> Sequence[Any]:
        return self._values_at(self.index)

    def describe(self, failure: Failure) -> None:
        values = self.values
        failure.key = brief(self.key)
        failure.values = brief(list(values[:21])) + (f" ({len(values):,} in all)" if len(values) > 20 else "")
