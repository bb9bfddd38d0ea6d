"""Merging runs in bounded memory. Of equal keys, the earlier run's values come first."""

from __future__ import annotations

import heapq
import os
import tempfile
from collections.abc import Iterator, Sequence

from howdah import counters
from howdah.columns import shapes
from howdah.lazy import np
from howdah.shuffle.block import Block
from howdah.shuffle.key_types import check_neighbours
from howdah.shuffle.order import KeyOrder
from howdah.shuffle.runs import Run, block_bytes, write_run
from howdah.shuffle.sorting import sorted_groups
from howdah.units import MIB

# A round this small is sorted within the processor's cache.
_ROUND_BYTES = 4 * MIB
_FEWEST_RUNS_AT_ONCE = 8


class Merger:
    def __init__(self, order: KeyOrder, folder: str, buffer_bytes: int) -> None:
        self.counters = counters.Counters()
        self.progress = 0.0
        self._order = order
        self._folder = folder
        self._buffer_bytes = buffer_bytes
        self._room = buffer_bytes // 2
        self._own_runs: set[Run] = set()

    def blocks(self, runs: Sequence[Run]) -> Iterator[Block]:
        """Blocks of distinct keys in order. A block's last key may go on in the next."""
        while len(runs) > _FEWEST_RUNS_AT_ONCE and (excess := sum(map(self._held_bytes, runs)) - self._room) > 0:
            runs = list(self._fewer(runs, excess))
        yield from self._merged(runs, is_last_pass=True)

    def _held_bytes(self, run: Run) -> int:
        return min(run.size, block_bytes(self._buffer_bytes))

    def _fewer(self, runs: Sequence[Run], excess: int) -> Iterator[Run]:
        """Merges consecutive runs on disk, but no more than it takes to leave room for a block from each."""
        batch: list[Run] = []
        held = 0
        for run in runs:
            batch.append(run)
            held += self._held_bytes(run)
            is_enough = held >= min(self._room, excess + block_bytes(self._buffer_bytes))
            if excess <= 0 or (is_enough and len(batch) >= _FEWEST_RUNS_AT_ONCE):
                merged = self._merged_to_disk(batch)
                yield merged
                excess -= held - self._held_bytes(merged)
                batch, held = [], 0
        if batch:
            yield self._merged_to_disk(batch)

    def _merged_to_disk(self, runs: Sequence[Run]) -> Run:
        def counted(block: Block) -> Block:
            self.counters.add(counters.SPILLED_RECORDS, len(block.values))
            return block

        if len(runs) == 1:
            return runs[0]
        with tempfile.NamedTemporaryFile(prefix="merge-", dir=self._folder, delete=False) as stream:
            run = write_run(stream, map(counted, self._merged(runs, is_last_pass=False)), self._buffer_bytes)  # type: ignore[arg-type]
        self.counters.add(counters.bytes_written("file"), run.size)
        for used in self._own_runs.intersection(runs):
            os.unlink(used.path)
        self._own_runs.add(run)
        return run

    def _merged(self, runs: Sequence[Run], *, is_last_pass: bool) -> Iterator[Block]:
        """Each round loads blocks from whichever run has got least far, and emits all up to where that run now is."""
        round_bytes = min(self._room, max(_ROUND_BYTES, 3 * len(runs) * block_bytes(self._buffer_bytes)))
        readers = [run.blocks() for run in runs]
        unread = [run.size for run in runs]
        total = sum(unread)
        held: list[list[Block]] = [[] for _ in runs]
        # Unfinished runs by their last loaded key. No key encodes as b"", so each run is loaded from once first.
        frontier = [(b"", number) for number in range(len(runs))]
        while frontier:
            loaded = 0
            while frontier and (loaded < round_bytes or not frontier[0][0] or not loaded):
                _, number = heapq.heappop(frontier)
                block, size = next(readers[number])
                held[number].append(block)
                unread[number] -= size
                loaded += size
                if unread[number]:
                    heapq.heappush(frontier, (self._order.encode(block.keys.item(len(block) - 1)), number))
            self.counters.add(counters.bytes_read("file"), loaded)
            yield self._emit(held, frontier[0][1] if frontier else None)
            if is_last_pass:
                self.progress = 1 - sum(unread) / total

    def _emit(self, held: list[list[Block]], slowest: int | None) -> Block:
        """Merge what is held up to the last key of the slowest run, and leave the rest."""
        sizes = np.array([sum(map(len, blocks)) for blocks in held])
        ends = np.cumsum(sizes)
        loaded = Block.concat([block for blocks in held for block in blocks])
        order, starts = sorted_groups(*self._order.columns(loaded.keys))
        cut = len(order) if slowest is None else int(np.argmax(order == ends[slowest] - 1)) + 1
        left = np.bincount(np.searchsorted(ends, order[cut:], side="right"), minlength=len(held))
        for blocks, count in zip(held, left.tolist(), strict=True):
            blocks[:] = _last_keys(blocks, count)
        order, starts = order[:cut], starts[: np.searchsorted(starts, cut)]
        counts = loaded.counts[order]
        if len(starts) < len(order):
            counts = np.add.reduceat(counts, starts)
        keys = loaded.keys.take(order[starts])
        if keys.shape in (None, shapes.PICKLED):
            check_neighbours(keys.to_list())
        return Block(keys, counts, loaded.values.take(loaded.value_rows(order)))


def _last_keys(blocks: list[Block], count: int) -> list[Block]:
    """Sliced from the blocks as they were loaded, so that what is left keeps nothing else in memory."""
    kept: list[Block] = []
    for block in reversed(blocks):
        if count > 0:
            kept.insert(0, block if count >= len(block) else block.slice(len(block) - count, len(block)))
        count -= len(block)
    return kept
