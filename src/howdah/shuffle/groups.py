"""The reduce side: merged blocks become whole groups, each in its final order."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from howdah import counters
from howdah.columns import Items
from howdah.lazy import np
from howdah.shuffle import keys
from howdah.shuffle.block import Block
from howdah.shuffle.key_types import check_neighbours
from howdah.shuffle.order import ValueOrder, unsortable
from howdah.shuffle.spool import Spool, SpooledValues

# Python objects take several times the room of their columns.
_SHARE_OF_BUFFER = 16


class LargeGroup(NamedTuple):
    key: Items
    spool: Spool


class Grouper:
    def __init__(self, value_order: ValueOrder | None, folder: str, buffer_bytes: int, piece_bytes: int) -> None:
        self.counters = counters.Counters()
        self._value_order = value_order
        self._folder = folder
        self._group_bytes = max(1, buffer_bytes // _SHARE_OF_BUFFER)
        self._piece_bytes = min(piece_bytes, self._group_bytes)

    def groups(self, merged: Iterable[Block]) -> Iterator[Block | LargeGroup]:
        """Blocks of whole groups, small enough to turn into Python objects, and between them the larger groups."""
        last: _OpenGroup | None = None
        for block in merged:
            for piece in block.pieces(self._piece_bytes):
                start = 0
                if last is not None:
                    if last.continues_in(piece):
                        last.add(piece.slice(0, 1).values)
                        start = 1
                    if start == len(piece):
                        continue
                    yield self._closed(last)
                if start < len(piece) - 1:
                    yield self._sorted(piece.slice(start, len(piece) - 1))
                last = _OpenGroup(piece.slice(len(piece) - 1, len(piece)), self._group_bytes, self._new_spool)
        if last is not None:
            yield self._closed(last)

    def _new_spool(self) -> Spool:
        return Spool(self._folder, self.counters)

    def _closed(self, group: _OpenGroup) -> Block | LargeGroup:
        if group.spool is None:
            values = Items.concat(group.held)
            return self._sorted(Block.of_one_key(group.key, values))
        return LargeGroup(
            group.key, self._sorted_spool(group.spool, self._value_order) if self._value_order else group.spool
        )

    def _sorted(self, block: Block) -> Block:
        if self._value_order is None or block.is_one_each:
            return block
        return Block(
            block.keys, block.counts, block.values.take(self._value_order.within_groups(block.values, block.counts))
        )

    def _sorted_spool(self, spool: Spool, order: ValueOrder) -> Spool:
        """Sort stretches that fit in memory into small pieces, then merge those a piece at a time."""
        stretches, rows = self._new_spool(), []
        for values in _joined(spool.pieces(), 4 * self._group_bytes):
            rows.append(range(len(stretches), len(stretches) + len(values)))
            values = values.take(order.within_groups(values, np.array([len(values)])))
            piece_rows = max(1, len(values) // 256)
            for start in range(0, len(values), piece_rows):
                stretches.append(values.slice(start, min(start + piece_rows, len(values))))
        merged = heapq.merge(*(SpooledValues(stretches, stretch) for stretch in rows), key=order.rank)
        result = self._new_spool()
        try:
            while some := list(islice(merged, max(1, len(rows[0]) // 32))):
                result.append(Items.from_list(some))
        except TypeError as error:
            raise unsortable(error) from None
        return result


class _OpenGroup:
    """A key that may have more values in the next piece."""

    def __init__(self, first: Block, limit_bytes: int, new_spool: Callable[[], Spool]) -> None:
        self.key = first.keys
        self.held: list[Items] = []
        self.spool: Spool | None = None
        self._held_bytes = 0
        self._limit_bytes = limit_bytes
        self._new_spool = new_spool
        self._key = first.keys.item(0)
        self.add(first.values)

    def continues_in(self, piece: Block) -> bool:
        following = piece.keys.item(0)
        check_neighbours([self._key, following])
        return keys.encode(following) == keys.encode(self._key)

    def add(self, values: Items) -> None:
        self.held.append(values)
        self._held_bytes += int(values.row_bytes().sum())
        if self._held_bytes > self._limit_bytes:
            if self.spool is None:
                self.spool = self._new_spool()
            for piece in self.held:
                self.spool.append(piece)
            self.held.clear()


def _joined(pieces: Iterable[Items], size_bytes: int) -> Iterator[Items]:
    held: list[Items] = []
    for piece in pieces:
        held.append(piece)
        if sum(item.total_bytes() for item in held) >= size_bytes:
            yield Items.concat(held)
            held = []
    if held:
        yield Items.concat(held)
