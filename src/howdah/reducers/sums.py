"""Sums are exact. Integers never overflow, and floats are rounded once at the end, as by `math.fsum`."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from howdah.columns import Items, Pairs, shapes
from howdah.columns.items import Numbers
from howdah.lazy import np, pl
from howdah.reducers.base import Reducer
from howdah.shuffle.block import Block

_LARGEST_SAFE_FLOAT = 1e290


class Sum(Reducer):
    """Yields `key, sum(values)`."""

    def shrink(self, block: Block) -> Block:
        shape, starts = block.values.shape, block.bounds[:-1]
        if shape in (shapes.INT, shapes.BOOL):
            numbers = block.values.columns[0].to_numpy().astype(np.int64, copy=False)
            if fits_in_a_sum(int(numbers.min()), int(numbers.max()), int(block.counts.max())):
                return Block.one_each(block.keys, _column(shapes.INT, np.add.reduceat(numbers, starts)))
        elif shape == shapes.FLOAT:
            numbers = block.values.columns[0].to_numpy()
            if np.abs(numbers).max() < _LARGEST_SAFE_FLOAT:
                partials = np.column_stack(list(_exact_partial_sums(numbers, starts, block.counts)))
                kept = partials != 0
                kept[:, 0] = True
                return Block(block.keys, kept.sum(axis=1), _column(shapes.FLOAT, partials[kept]))
        return self.in_python(block, _partial_sums)

    def finish(self, block: Block) -> Pairs:
        block = self.shrink(block)
        return (block if block.is_one_each else self.in_python(block, lambda parts: [_total(parts)])).to_pairs()


class Count(Sum):
    """Yields `key, len(values)`."""

    can_only_combine = False

    def lift(self, pairs: Pairs) -> Pairs:
        return Pairs(pairs.keys, _column(shapes.INT, np.ones(len(pairs.keys), np.int64)))


class Mean(Sum):
    """Yields `key, sum(values) / len(values)`. Until then, each value is a partial sum and how many it stands for."""

    can_only_combine = False

    def lift(self, pairs: Pairs) -> Pairs:
        return Pairs(pairs.keys, _weighted(super().lift(pairs).values, np.ones(len(pairs.keys), np.int64)))

    def shrink(self, block: Block) -> Block:
        sums, sizes = self._sums_and_sizes(block)
        weights = np.zeros(len(sums.values), np.int64)
        weights[sums.bounds[:-1]] = sizes
        return Block(sums.keys, sums.counts, _weighted(sums.values, weights))

    def finish(self, block: Block) -> Pairs:
        sums, sizes = self._sums_and_sizes(block)
        next_size = iter(sizes.tolist()).__next__
        return self.in_python(sums, lambda parts: [_total(parts) / next_size()]).to_pairs()

    def _sums_and_sizes(self, block: Block) -> tuple[Block, Numbers]:
        if isinstance(shape := block.values.shape, tuple):
            *leaves, weight = block.values.columns
            values, weights = Items.from_series(shape[0], leaves), weight.to_numpy()
        else:
            first, second = zip(*block.values.to_list(), strict=True)
            values, weights = Items.from_list(first), np.array(second)
        return super().shrink(Block(block.keys, block.counts, values)), np.add.reduceat(weights, block.bounds[:-1])


def fits_in_a_sum(lowest: int, highest: int, count: int) -> bool:
    return max(-lowest, highest) * count < 1 << 63


def _column(shape: shapes.Shape, numbers: Numbers) -> Items:
    return Items.from_series(shape, [pl.Series(numbers)])


def _weighted(values: Items, weights: Numbers) -> Items:
    if values.shape in (None, shapes.PICKLED):
        return Items.pickled(list(zip(values.to_list(), weights.tolist(), strict=True)))
    return Items.from_series((values.shape, shapes.INT), [*values.columns, pl.Series(weights)])


def _exact_partial_sums(numbers: Numbers, starts: Numbers, counts: Numbers) -> Iterator[Numbers]:
    """Floats for each group that add up to exactly its sum.

    Adding and subtracting a large power of two leaves a number's high bits, on a grid so coarse that a group's add up
    without rounding. The low bits go round again.
    """
    headroom = np.frexp(counts + 1.0)[1] + 1
    while True:
        shift = np.repeat(np.ldexp(1.0, np.frexp(np.maximum.reduceat(np.abs(numbers), starts))[1] + headroom), counts)
        high = (numbers + shift) - shift
        yield np.add.reduceat(high, starts)
        numbers = numbers - high
        if not numbers.any():
            return


def _partial_sums(values: Sequence[Any]) -> Iterator[Any]:
    floats = [value for value in values if isinstance(value, float)]
    others = [value for value in values if not isinstance(value, float)]
    for value in others:
        if isinstance(value, str | bytes | tuple | list):
            raise TypeError(f"a {type(value).__name__} is not a number")
    if others:
        yield reduce(operator.add, [int(value) if type(value) is bool else value for value in others])
    if not all(map(math.isfinite, floats)):
        yield sum(value for value in floats if not math.isfinite(value))
    elif floats:
        yield (partial := math.fsum(floats))
        while partial := math.fsum(floats := [*floats, -partial]):
            yield partial


def _total(parts: Sequence[Any]) -> Any:
    return (
        math.fsum(parts)
        if all(isinstance(part, int | float) for part in parts) and len(parts) > 1
        else reduce(operator.add, parts)
    )
