"""Where a chunk's lines start. Most jobs never look, and counting lines is far quicker than finding them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from howdah.formats.endings import LINE_ENDS, Endings
from howdah.lazy import np, pl


class Offsets(Sequence[int]):
    def __init__(self, chunk: bytes, start: int, endings: Endings) -> None:
        """`chunk` is whole lines as they are stored, from the offset `start`."""
        self._chunk, self._start, self._endings = chunk, start, endings
        self._has_only_feeds = endings is LINE_ENDS and b"\r" not in chunk
        if self._has_only_feeds:
            self._count = 1 + int(np.count_nonzero(np.frombuffer(chunk, np.uint8)[:-1] == ord("\n")))
        else:
            self._count = len(self._found)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._found[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._found)

    def as_column(self, data: bytes, lines: pl.Series) -> np.ndarray:
        """If `data`, which the lines came from, is what is stored, then their lengths give their offsets."""
        if not (self._has_only_feeds and data is self._chunk):
            return np.asarray(self._found)
        steps = np.empty(len(self), np.int64)
        steps[0] = self._start
        np.add(lines.str.len_bytes().to_numpy()[:-1], 1, out=steps[1:])
        return np.cumsum(steps, out=steps)

    @cached_property
    def _found(self) -> memoryview:
        ends = self._endings.all(self._chunk)
        starts = np.concatenate(([0], ends[:-1] if len(ends) and ends[-1] == len(self._chunk) else ends))
        starts += self._start
        return starts.data
