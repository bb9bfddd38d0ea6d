"""The map side: pairs are held until the buffer is full, then grouped, combined, sorted and spilled."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from howdah import counters
from howdah.columns import Items, Pairs, shapes
from howdah.columns.items import Numbers
from howdah.lazy import np
from howdah.shuffle.block import Block
from howdah.shuffle.order import KeyOrder, identity_columns
from howdah.shuffle.partition import Partitioner
from howdah.shuffle.runs import write_spill
from howdah.shuffle.sorting import group_rows, group_starts, spans, stable_order

Combiner: TypeAlias = Callable[[Block, int], Iterator[Block]]
"""Given a block, and the fewest values worth combining. It gives at least one block, whose keys may repeat and be in
any order, but each key's values keep theirs."""

# Sorting takes this much for each pair, besides copies of the pair itself.
_SORTING_BYTES = 8
# A call of the combiner costs as much as carrying this many pairs over to the next round.
_WORTH_COMBINING = 8
_VALUES_AT_ONCE = 1 << 18


class _Groups(NamedTuple):
    """A key's values are the `counts` rows of `values` that `rows` lists from `starts`."""

    keys: Items
    starts: Numbers
    counts: Numbers
    rows: Numbers
    values: Items

    def block(self, groups: Numbers) -> Block:
        rows = self.rows[spans(self.starts[groups], self.counts[groups])]
        return Block(self.keys.take(groups), self.counts[groups], self.values.take(rows))

    def blocks(self, groups: Numbers) -> Iterator[Block]:
        """The groups in the given order, a stretch at a time, which stays in the cache and needs little memory."""
        ends = np.cumsum(self.counts[groups])
        marks = np.arange(_VALUES_AT_ONCE, ends[-1] if len(ends) else 0, _VALUES_AT_ONCE)
        for start, stop in pairwise(dict.fromkeys([0, *np.searchsorted(ends, marks).tolist(), len(groups)])):
            yield self.block(groups[start:stop])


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
        self._held: list[Pairs] = []
        self._held_bytes = 0

    def add(self, pairs: Pairs, pinned_bytes: int = 0) -> None:
        """`pinned_bytes` is memory that the pairs may keep alive: Polars' substrings are views of the whole."""
        self._hold(pairs)
        self._held_bytes += pinned_bytes
        if self._held_bytes >= self._buffer_bytes:
            self._make_room(must_spill=False)

    def finish(self) -> list[str]:
        """The spill files, in the order of their pairs."""
        if self._held:
            self._make_room(must_spill=True)
        return self.spills

    def _hold(self, pairs: Pairs) -> None:
        self._held.append(pairs)
        self._held_bytes += pairs.total_bytes() + _SORTING_BYTES * len(pairs.keys)

    def _make_room(self, *, must_spill: bool) -> None:
        pairs = Pairs.concat(self._held)
        self._held, self._held_bytes = [], 0
        groups, is_sorted = self._grouped(pairs)
        count = len(pairs.keys)
        del pairs
        if self._combiner:
            groups, is_sorted = self._combined(groups, self._combiner, 2 if must_spill else _WORTH_COMBINING), False
            if not len(groups.counts):
                return
            # While combining frees most of the buffer, sorting and writing can wait.
            if not must_spill and 2 * len(groups.values) < count:
                self._hold(
                    Pairs(*(side.compacted() for side in groups.block(np.arange(len(groups.counts))).to_pairs()))
                )
                if self._held_bytes < self._buffer_bytes * 2 // 3:
                    return
                self._held, self._held_bytes = [], 0
        self._spill(groups, is_sorted)

    def _grouped(self, pairs: Pairs) -> tuple[_Groups, bool]:
        """Integers are quickest to sort outright. Other keys are grouped by hash, so only distinct ones are sorted."""
        is_sorted = pairs.keys.shape == shapes.INT and self._order.sort_key is None
        if is_sorted:
            columns, descending = self._order.columns(pairs.keys)
            rows = stable_order(columns, descending)
            starts = group_starts(columns, rows)
        else:
            rows, starts = group_rows(identity_columns(pairs.keys))
        counts = np.diff(starts, append=len(rows)).astype(np.int32)
        return _Groups(pairs.keys.take(rows[starts]), starts, counts, rows, pairs.values), is_sorted

    def _combined(self, groups: _Groups, combiner: Combiner, fewest: int) -> _Groups:
        blocks = groups.blocks(np.arange(len(groups.counts)))
        block = Block.concat([combined for block in blocks for combined in combiner(block, fewest)])
        self.counters.add(counters.COMBINE_INPUT_RECORDS, len(groups.values))
        self.counters.add(counters.COMBINE_OUTPUT_RECORDS, len(block.values))
        return _Groups(block.keys, block.bounds[:-1], block.counts, np.arange(len(block.values)), block.values)

    def _spill(self, groups: _Groups, is_sorted: bool) -> None:
        order = np.arange(len(groups.counts)) if is_sorted else stable_order(*self._order.columns(groups.keys))
        sorted_keys = groups.keys if is_sorted else groups.keys.take(order)
        self._inspect_keys(sorted_keys)
        bounds = [0, len(order)]
        if self._partitioner:
            partitions = self._partitioner(sorted_keys).astype(np.min_scalar_type(self._partitions))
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
