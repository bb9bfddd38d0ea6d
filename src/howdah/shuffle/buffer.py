"""The map side: pairs are held until the buffer is full, then grouped, combined, sorted and spilled."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from howdah import counters
from howdah.columns import Items, Pairs, shapes
from howdah.columns.items import Numbers
from howdah.lazy import np
from howdah.shuffle.block import Block
from howdah.shuffle.order import KeyOrder, identity_columns
from howdah.shuffle.partition import Partitioner
from howdah.shuffle.runs import write_spill
from howdah.shuffle.sorting import group_rows, sorted_groups, spans, stable_order
from howdah.units import MIB

# Sorting takes this much for each pair, besides copies of the pair itself.
_SORTING_BYTES = 8
# A call of the combiner costs as much as carrying this many pairs over to the next round.
_WORTH_COMBINING = 8
_CACHE_BYTES = 32 * MIB
_VALUES_AT_ONCE = 1 << 18


class Combiner(NamedTuple):
    shrink: Callable[[Block], Iterable[Block]]
    """The keys that it gives may repeat and be in any order, but each key's values keep theirs."""
    is_called_per_key: bool = False
    """If so, keys with few values are not worth giving to it."""


class _Groups(NamedTuple):
    """A key's values are the `counts` rows of `values` that `rows` lists from `starts`."""

    keys: Items
    starts: Numbers
    counts: Numbers
    rows: Numbers
    values: Items

    def block(self, groups: Numbers) -> Block:
        counts = self.counts[groups]
        return Block(self.keys.take(groups), counts, self.values.take(self.rows[spans(self.starts[groups], counts)]))

    def blocks(self, groups: Numbers) -> Iterator[Block]:
        """The groups in the given order, a stretch at a time, which stays in the cache and needs little memory."""
        ends = np.cumsum(self.counts[groups])
        marks = np.arange(_VALUES_AT_ONCE, ends[-1] if len(ends) else 0, _VALUES_AT_ONCE)
        for start, stop in pairwise(dict.fromkeys([0, *np.searchsorted(ends, marks).tolist(), len(groups)])):
            yield self.block(groups[start:stop])


class _Held:
    def __init__(self) -> None:
        self.pieces: list[Pairs] = []
        self.bytes = 0

    def add(self, pairs: Pairs, pinned_bytes: int = 0) -> None:
        self.pieces.append(pairs)
        self.bytes += pairs.total_bytes() + _SORTING_BYTES * len(pairs.keys) + pinned_bytes

    def take(self) -> Pairs:
        pieces, self.pieces, self.bytes = self.pieces, [], 0
        return Pairs.concat(pieces)


class MapOutputBuffer:
    def __init__(
        self,
        folder: str,
        buffer_bytes: int,
        order: KeyOrder,
        *,
        partitions: int = 1,
        partitioner: Partitioner | None = None,
        combiner: Combiner | None = None,
        inspect_keys: Callable[[Items], None] = lambda keys: None,
        label: Callable[[], bytes] = bytes,
    ) -> None:
        self.spills: list[str] = []
        self.counters = counters.Counters()
        self._folder = folder
        self._buffer_bytes = buffer_bytes
        self._order = order
        self._partitions = partitions
        self._partitioner = partitioner
        self._combiner = combiner
        self._inspect_keys = inspect_keys
        self._label = label
        self._held = _Held()
        self._fresh = _Held()
        self._combines_early = combiner is not None

    def add(self, pairs: Pairs, pinned_bytes: int = 0) -> None:
        """`pinned_bytes` is memory that the pairs may keep alive: Polars' substrings are views of the whole."""
        (self._fresh if self._combines_early else self._held).add(pairs, pinned_bytes)
        if self._fresh.bytes > min(_CACHE_BYTES, self._buffer_bytes // 4):
            self._combine_early()
        if self._held.bytes >= self._buffer_bytes:
            self._make_room(must_spill=False)

    def finish(self) -> list[str]:
        """The spill files, in the order of their pairs."""
        self._held.pieces += self._fresh.pieces
        self._fresh = _Held()
        if self._held.pieces:
            self._make_room(must_spill=True)
        return self.spills

    def _combine_early(self) -> None:
        """While pairs are still in the processor's cache, frequent keys are far cheaper to group. Stops if few are."""
        assert self._combiner is not None
        pairs = self._fresh.take()
        block = self._combined(self._grouped(pairs)[0], self._combiner, _WORTH_COMBINING)
        self._combines_early = 3 * len(block.values) < 2 * len(pairs.keys)
        self._hold_again(block)

    def _hold_again(self, combined: Block) -> None:
        if len(combined):
            self._held.add(Pairs(*(side.compacted() for side in combined.to_pairs())))

    def _make_room(self, *, must_spill: bool) -> None:
        groups, is_sorted = self._grouped(self._held.take())
        if self._combiner:
            block, count = self._combined(groups, self._combiner, 2), len(groups.values)
            del groups
            # While combining frees most of the buffer, sorting and writing can wait.
            is_small = 2 * len(block.values) < count and block.total_bytes() < self._buffer_bytes // 3
            if (is_small and not must_spill) or not len(block):
                self._hold_again(block)
                return
            rows = np.arange(len(block.values))
            groups, is_sorted = _Groups(block.keys, block.bounds[:-1], block.counts, rows, block.values), False
        self._spill(groups, is_sorted)

    def _grouped(self, pairs: Pairs) -> tuple[_Groups, bool]:
        """Integers are quickest to sort outright. Other keys are grouped by hash, so only distinct ones are sorted."""
        is_sorted = pairs.keys.shape == shapes.INT and self._order.sort_key is None
        if is_sorted:
            rows, starts = sorted_groups(*self._order.columns(pairs.keys))
        else:
            rows, starts = group_rows(identity_columns(pairs.keys))
        counts = np.diff(starts, append=len(rows)).astype(np.int32)
        return _Groups(pairs.keys.take(rows[starts]), starts, counts, rows, pairs.values), is_sorted

    def _combined(self, groups: _Groups, combiner: Combiner, fewest: int) -> Block:
        has_many = groups.counts >= (fewest if combiner.is_called_per_key else 1)
        shrunk = [each for block in groups.blocks(np.flatnonzero(has_many)) for each in combiner.shrink(block)]
        block = Block.concat([groups.block(np.flatnonzero(~has_many)), *shrunk])
        self.counters.add(counters.COMBINE_INPUT_RECORDS, len(groups.values))
        self.counters.add(counters.COMBINE_OUTPUT_RECORDS, len(block.values))
        return block

    def _spill(self, groups: _Groups, is_sorted: bool) -> None:
        order = np.arange(len(groups.counts)) if is_sorted else stable_order(*self._order.columns(groups.keys))
        sorted_keys = groups.keys if is_sorted else groups.keys.take(order)
        self._inspect_keys(sorted_keys)
        bounds = [0, len(order)]
        if self._partitioner:
            partitions = self._partitioner(sorted_keys).astype(np.min_scalar_type(self._partitions))
            if (partitions[1:] < partitions[:-1]).any():
                order = order[np.argsort(partitions, kind="stable")]
            bounds = [0, *np.cumsum(np.bincount(partitions, minlength=self._partitions)).tolist()]
        del sorted_keys
        path = os.path.join(self._folder, f"spill-{len(self.spills)}")
        blocks = (groups.blocks(order[start:stop]) if start < stop else () for start, stop in pairwise(bounds))
        runs = write_spill(path, self._partitions, blocks, self._buffer_bytes, self._label())
        self.spills.append(path)
        self.counters.add(counters.SPILLED_RECORDS, len(groups.values))
        self.counters.add(counters.MAP_OUTPUT_MATERIALIZED_BYTES, sum(run.size for run in runs))
        self.counters.add(counters.bytes_written("file"), os.path.getsize(path))
