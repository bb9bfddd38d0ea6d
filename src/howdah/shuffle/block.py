"""Keys with their values, in columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise, repeat
from operator import getitem
from typing import Any

from howdah.columns import Items, Pairs
from howdah.columns.items import Numbers
from howdah.lazy import np
from howdah.shuffle.sorting import spans

_FEW_REPEATS = 16
_UNEVENNESS = 3


class Block:
    """The first `counts[0]` values belong to the first key, and so on. No count is zero."""

    def __init__(self, keys: Items, counts: Numbers, values: Items) -> None:
        self.keys = keys
        self.counts = counts
        self.values = values

    @classmethod
    def one_each(cls, keys: Items, values: Items) -> Block:
        return cls(keys, np.ones(len(keys), np.int32), values)

    @classmethod
    def of_one_key(cls, key: Items, values: Items) -> Block:
        return cls(key, np.array([len(values)]), values)

    @classmethod
    def concat(cls, blocks: Sequence[Block]) -> Block:
        return cls(
            Items.concat([block.keys for block in blocks]),
            np.concatenate([block.counts for block in blocks]),
            Items.concat([block.values for block in blocks]),
        )

    @cached_property
    def bounds(self) -> Numbers:
        """Where each key's values start, and then where the last one's end."""
        bounds = np.zeros(len(self) + 1, np.int64)
        np.cumsum(self.counts, out=bounds[1:])
        return bounds

    @property
    def is_one_each(self) -> bool:
        return len(self.keys) == len(self.values)

    def __len__(self) -> int:
        return len(self.counts)

    def total_bytes(self) -> int:
        return self.keys.total_bytes() + self.counts.nbytes + self.values.total_bytes()

    def value_rows(self, groups: Numbers) -> Numbers:
        return groups if self.is_one_each else spans(self.bounds[groups], self.counts[groups])

    def take(self, groups: Numbers) -> Block:
        return Block(self.keys.take(groups), self.counts[groups], self.values.take(self.value_rows(groups)))

    def slice(self, start: int, stop: int) -> Block:
        values = self.values.slice(int(self.bounds[start]), int(self.bounds[stop]))
        return Block(self.keys.slice(start, stop), self.counts[start:stop], values)

    def pieces(self, piece_bytes: int) -> Iterator[Block]:
        """Consecutive blocks of about a size. A key whose values span several is repeated in each."""
        if (size := self.total_bytes()) <= piece_bytes:
            yield self
            return
        for start, stop in pairwise(dict.fromkeys([0, *self._cuts(size, piece_bytes), len(self.values)])):
            first, last = np.searchsorted(self.bounds, [start, stop - 1], side="right").tolist()
            counts = np.diff(self.bounds[first - 1 : last + 1].clip(start, stop))
            yield Block(self.keys.slice(first - 1, last), counts, self.values.slice(start, stop))

    def _cuts(self, size: int, piece_bytes: int) -> Iterable[int]:
        """Among the values. Where no row is far larger than the mean, equal numbers of rows will do."""
        rows = len(self.values)
        if (self.keys.longest_row_bytes() + self.values.longest_row_bytes()) * rows <= _UNEVENNESS * size:
            return range(0, rows, max(1, rows * piece_bytes // size))
        sizes = self.values.row_bytes()
        sizes[slice(None) if self.is_one_each else self.bounds[:-1]] += self.keys.row_bytes()
        np.cumsum(sizes, out=sizes)
        return np.searchsorted(sizes, np.arange(piece_bytes, sizes[-1], piece_bytes), side="right").tolist()  # type: ignore[no-any-return]

    def to_pairs(self) -> Pairs:
        keys = self.keys if self.is_one_each else self.keys.take(np.repeat(np.arange(len(self)), self.counts))
        return Pairs(keys, self.values)

    def values_of(self, group: int) -> tuple[Any, ...]:
        return tuple(self.slice(group, group + 1).values.to_list())

    def value_tuples(self) -> Iterator[tuple[Any, ...]]:
        values = self.values.to_list()
        if len(values) - len(self) < len(self) // _FEW_REPEATS:
            return chain.from_iterable(self._stretches(iter(values)))
        bounds = self.bounds.tolist()
        return map(getitem, repeat(tuple(values)), map(slice, bounds, bounds[1:]))  # type: ignore[arg-type]

    def _stretches(self, values: Iterator[Any]) -> Iterator[Iterable[tuple[Any, ...]]]:
        """Keys with one value each, for which zip makes tuples far quicker than slicing does, and those in between."""
        several, done = np.flatnonzero(self.counts > 1), 0
        for group, count in zip(several.tolist(), self.counts[several].tolist(), strict=True):
            yield zip(islice(values, group - done))
            yield [tuple(islice(values, count))]
            done = group + 1
        yield zip(values)
