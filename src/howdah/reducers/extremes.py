"""The highest and lowest values, in the order of `sort_values`. Of equal values, the first in the input wins."""

from __future__ import annotations

from howdah.columns import Items, shapes
from howdah.errors import UsageError
from howdah.lazy import np, pl
from howdah.reducers.base import Reducer
from howdah.shuffle.block import Block
from howdah.shuffle.order import ValueOrder
from howdah.shuffle.sorting import spans


class Top(Reducer):
    """Yields `key, value` for each of a key's `count` highest values, highest first."""

    _is_descending = True

    def __init__(self, count: int) -> None:
        if type(count) is not int or count < 1:
            raise UsageError(f"howdah.Top takes how many values to keep, as in howdah.Top(10): not {count!r}.")
        self.count = count

    def shrink(self, block: Block) -> Block:
        starts = block.bounds[:-1]
        if self.count == 1 and block.values.shape == shapes.INT:
            best = (np.maximum if self._is_descending else np.minimum).reduceat(
                block.values.columns[0].to_numpy(), starts
            )
            return Block.one_each(block.keys, Items.from_series(shapes.INT, [pl.Series(best)]))
        counts = np.minimum(block.counts, min(self.count, len(block.values)))
        order = ValueOrder(self._is_descending).within_groups(block.values, block.counts)
        return Block(block.keys, counts, block.values.take(order[spans(starts, counts)]))


class Max(Top):
    """Yields `key, max(values)`."""

    def __init__(self) -> None:
        super().__init__(1)


class Min(Max):
    """Yields `key, min(values)`."""

    _is_descending = False
