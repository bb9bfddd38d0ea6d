"""A seekable stream over a remote file that is fetched by byte range."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator

from howdah.units import KIB

_FIRST_RANGE = 128 * KIB
_GROWTH = 4


class RangeReader(io.BufferedIOBase):
    """Ranges start small, so that a sample costs little, and grow for as long as reading goes straight on."""

    def __init__(self, name: str, size: int, fetch: Callable[[int, int], Iterator[bytes]], largest_range: int) -> None:
        """`fetch(offset, length)` yields those bytes, in pieces of any size."""
        self._name = name
        self._size = size
        self._fetch = fetch
        self._largest_range = largest_range
        self._position = self._range_end = self._used = 0
        self._next_range = _FIRST_RANGE
        self._pieces: Iterator[bytes] = iter(())
        self._piece = b""

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._size - self._position, 0)
        wanted = left if size is None or size < 0 else min(size, left)
        pieces = []
        while wanted:
            if self._used == len(self._piece):
                self._piece, self._used = self._next_piece(wanted), 0
            piece = self._piece[self._used : self._used + wanted]
            pieces.append(piece)
            self._used += len(piece)
            self._position += len(piece)
            wanted -= len(piece)
        return b"".join(pieces)

    read1 = read

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(f"Cannot seek before the start of {self._name}.")
        used = self._used + position - self._position
        if 0 <= used <= len(self._piece):
            self._position, self._used = position, used
        else:
            self._restart(position)
        return position

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._restart(0)
        super().close()

    def _restart(self, position: int) -> None:
        self._position = self._range_end = position
        self._next_range = _FIRST_RANGE
        self._pieces, self._piece, self._used = iter(()), b"", 0

    def _next_piece(self, wanted: int) -> bytes:
        if self._position == self._range_end:
            length = min(max(self._next_range, wanted), self._largest_range, self._size - self._position)
            self._pieces = self._fetch(self._position, length)
            self._range_end += length
            self._next_range = length * _GROWTH
        piece = next(self._pieces, None)
        if piece is None:
            raise OSError(f"{self._name} ended at byte {self._position:,} of {self._size:,}. Was it changed meanwhile?")
        return piece
