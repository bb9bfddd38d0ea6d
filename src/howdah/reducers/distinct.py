"""An exact count of distinct values."""

from __future__ import annotations

import tempfile

from howdah.columns import Items, Pairs, shapes
from howdah.columns.frames import from_columns
from howdah.columns.items import Numbers
from howdah.lazy import np, pl
from howdah.reducers.base import Reducer
from howdah.shuffle.block import Block
from howdah.shuffle.buffer import MapOutputBuffer
from howdah.shuffle.groups import Grouper
from howdah.shuffle.merge import Merger
from howdah.shuffle.order import KeyOrder, identity_columns
from howdah.shuffle.runs import runs_of_partition
from howdah.shuffle.sorting import group_rows
from howdah.shuffle.spool import Spool, SpooledValues


class CountDistinct(Reducer):
    """Yields `key, len(set(values))`. None is a value like any other."""

    def lift(self, pairs: Pairs) -> Pairs:
        return pairs

    def shrink(self, block: Block) -> Block:
        if not _is_like_keys(block.values):
            return self.in_python(block, dict.fromkeys)
        groups = np.repeat(np.arange(len(block)), block.counts)
        rows, starts = group_rows([pl.Series(groups), *identity_columns(block.values)])
        firsts = np.sort(rows[starts])
        return Block(block.keys, np.bincount(groups[firsts]), block.values.take(firsts))

    def finish(self, block: Block) -> Pairs:
        return _counted(block.keys, self.shrink(block).counts)

    def finish_large(self, key: Items, spool: Spool, scratch: str, buffer_bytes: int) -> Pairs:
        """Too many for a set: shuffle them as keys, and count the groups."""
        kinds = {piece.shape if _is_like_keys(piece) else None for piece in spool.pieces()} - {shapes.NONE}
        if len(kinds) > 1 or None in kinds:
            return _counted(key, np.array([len(set(SpooledValues(spool)))]))
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            buffer = MapOutputBuffer(folder, buffer_bytes // 2, KeyOrder())
            for piece in spool.pieces():
                buffer.add(Pairs(piece, from_columns([], len(piece))))
            merged = Merger(KeyOrder(), folder, buffer_bytes // 2).blocks(runs_of_partition(buffer.finish(), 0))
            groups = Grouper(None, folder, buffer_bytes // 2, buffer_bytes).groups(merged)
            return _counted(key, np.array([sum(len(group) if isinstance(group, Block) else 1 for group in groups)]))


def _is_like_keys(values: Items) -> bool:
    if values.shape in (None, shapes.PICKLED):
        return False
    return not any(column.dtype == pl.Float64 and column.is_nan().any() for column in values.columns)


def _counted(keys: Items, counts: Numbers) -> Pairs:
    return Pairs(keys, from_columns([pl.Series(counts)], len(keys)))
