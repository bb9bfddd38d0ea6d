"""Taking what a job yields into columns, exactly as it was at the yield."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from types import GeneratorType, TracebackType
from typing import Any

from howdah.columns import Items, Pairs, shapes
from howdah.columns.pickling import snapshot
from howdah.columns.shapes import Shape
from howdah.errors import JobError, brief
from howdah.lazy import np
from howdah.tasks.capture_loop import Lane, Layout
from howdah.units import KIB

_CHUNK_PAIRS = 16_384
_CHUNK_BYTES = 1024 * KIB
_STRIDE_PAIRS = 1024


def check_pair(pair: object) -> None:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        advice = "yield key, (first, second)" if isinstance(pair, tuple | list) and len(pair) > 2 else "yield key, None"
        raise JobError(
            f"The job yielded {brief(pair)}, which is not a (key, value) pair. "
            f"Yield exactly two things: `yield key, value`, or here perhaps `{advice}`."
        )


class Capture:
    """Where chunks end depends on the pairs alone, so equal pairs are always stored alike."""

    def __init__(self, check_key: Callable[[Any], Any] | None = None, limit_bytes: int = _CHUNK_BYTES) -> None:
        """`check_key` is for keys that will be sorted. It sees each new form of key, and returns the key to use."""
        self._check_key = check_key
        self._limit_bytes = min(limit_bytes, _CHUNK_BYTES)
        self._keys = _Side(check_key)
        self._values = _Side(None)
        self._lanes: dict[Layout, Lane] = {}
        self.lane: Lane | None = None
        """That of the latest chunk. It has room only while a chunk is waiting for the job's next pair."""

    def chunks(self, pairs: Iterable[Any]) -> Iterator[Pairs]:
        pairs = iter(pairs)
        try:
            for first in pairs:
                yield self._chunk(first, pairs)
        except JobError as error:
            raise error.with_traceback(_with_yield(error.__traceback__, pairs)) from error.__cause__

    def chunks_of_calls(self, batches: Iterable[Iterable[Iterable[Any]]]) -> Iterator[Pairs]:
        """For batches of calls of a job's method, each of which is made in its turn."""
        return self.chunks(chain.from_iterable(chain.from_iterable(batches)))

    def _chunk(self, first: Any, rest: Iterator[Any]) -> Pairs:
        check_pair(first)
        keys, values = self._keys, self._values
        layout = Layout(keys.expect(first[0]), values.expect(first[1]), self._check_key is not None)
        lane = self.lane = self._lanes.get(layout) or self._lanes.setdefault(layout, Lane(layout))
        keys.columns, values.columns = lane.keys, lane.values
        helpers = check_pair, keys.add_odd, values.add_odd
        lane.loop((first,), *helpers)
        counted = estimated_bytes = 0
        # The size is estimated from the last pair of each stride, and strides shorten as pairs grow.
        while (count := len(keys.columns[0])) > counted:
            pair_bytes = keys.last_bytes() + values.last_bytes()
            estimated_bytes += pair_bytes * (count - counted)
            room = self._limit_bytes - estimated_bytes - keys.odd_bytes - values.odd_bytes
            if room <= 0 or count == _CHUNK_PAIRS:
                break
            counted = count
            lane.room.cell_contents = min(4 * count, _STRIDE_PAIRS, _CHUNK_PAIRS - count, room // pair_bytes + 1) - 1
            lane.loop(rest, *helpers)
            lane.room.cell_contents = 0
        return Pairs(keys.finish(), values.finish())


class _Side:
    """A chunk's keys or its values: lists of leaves, and snapshots of whatever has another shape."""

    def __init__(self, check: Callable[[Any], Any] | None) -> None:
        self.shape: Shape = shapes.NONE
        self.columns: list[list[Any]] = []
        self.odd_bytes = 0
        self._check = check
        self._odd: dict[int, bytes] = {}

    def expect(self, first: Any) -> Shape:
        shape = shapes.shape_of(self._check(first) if self._check else first)
        self.shape = shapes.unify(shape, self.shape) or shape
        return self.shape

    def add_odd(self, item: Any, pair: object) -> None:
        if type(pair) is not tuple:
            check_pair(pair)
        if self._check:
            checked = self._check(item)
            if checked is not item and self.shape != shapes.PICKLED and shapes.shape_of(checked) == self.shape:
                for column, leaf in zip(self.columns, shapes.leaf_values(checked, self.shape), strict=True):
                    column.append(leaf)
                return
            item = checked
        if self.shape == shapes.PICKLED:
            self.columns[0].append(snapshot(item))
            return
        data = self._odd[len(self.columns[0])] = snapshot(item)
        self.odd_bytes += len(data)
        for column in self.columns:
            column.append(None)

    def last_bytes(self) -> int:
        return sum([16 + len(last) if isinstance(last := column[-1], str | bytes) else 8 for column in self.columns])

    def finish(self) -> Items:
        items = Items.from_leaves(self.shape, self.columns)
        odd, self._odd, self.odd_bytes = self._odd, {}, 0
        for column in self.columns:
            column.clear()
        if not odd:
            return items
        others = Items.from_leaves(shapes.PICKLED, [list(odd.values())])
        # Where only None has been seen so far, the next chunk can expect what these have.
        self.shape = shapes.unify(self.shape, shapes.shape_of(others.item(len(others) - 1))) or self.shape
        rows = np.arange(len(items))
        rows[list(odd)] = np.arange(len(items), len(items) + len(odd))
        return Items.concat([items, others]).take(rows)


def _with_yield(traceback: TracebackType | None, pairs: object) -> TracebackType | None:
    """Add the frame that yielded the pair: it is suspended, and so in no traceback. `chain` shows it only to gc."""
    for source in [pairs, *gc.get_referents(pairs)]:
        if isinstance(source, GeneratorType) and inspect.getgeneratorstate(source) == inspect.GEN_SUSPENDED:
            while isinstance(source.gi_yieldfrom, GeneratorType):
                source = source.gi_yieldfrom
            assert source.gi_frame is not None
            return TracebackType(traceback, source.gi_frame, source.gi_frame.f_lasti, source.gi_frame.f_lineno)
    return traceback
