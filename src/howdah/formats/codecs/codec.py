"""What every codec offers, built on the two things that each must supply."""

from __future__ import annotations

import importlib
import io
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, cast

from howdah.errors import DataError
from howdah.units import KIB

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

PIECE_BYTES = 128 * KIB
"""Compressors are fed this much at a time. It fits the buffers of Hadoop's Snappy and LZ4 readers, even if it grows."""


@cache
def library(name: str) -> Any:
    """An import statement would take longer than a small value does to decompress."""
    return importlib.import_module(name)


class Damage(Exception):
    """Bytes do not fit their format. Whoever catches this knows the file and the place."""


class TooLarge(Exception):
    """A value would pass the size that the caller allows."""


class Compressor(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...

    def flush(self) -> bytes: ...


class Codec:
    name: str
    suffix: str
    java_class: str

    def pieces(self, stream: BinaryIO) -> Iterator[bytes]:
        """All of the stream's content, in pieces of bounded size. Raises Damage."""
        raise NotImplementedError

    def compressor(self) -> Compressor:
        raise NotImplementedError

    def reader(self, stream: BinaryIO, name: str) -> BinaryIO:
        """`name` is the file's, for messages. Closing the result closes the stream, as with `writer`."""
        return io.BufferedReader(_Reader(self, stream, name))

    def writer(self, stream: BinaryIO) -> BinaryIO:
        return cast(BinaryIO, _Writer(self.compressor(), stream))

    def compress(self, data: bytes) -> bytes:
        compressor = self.compressor()
        pieces = [compressor.compress(data[at : at + PIECE_BYTES]) for at in range(0, len(data), PIECE_BYTES)]
        return b"".join(pieces) + compressor.flush()

    def decompress(self, data: bytes, limit: int) -> bytes:
        """Raises Damage, or TooLarge as soon as the content passes `limit` bytes."""
        pieces = []
        for piece in self.pieces(io.BytesIO(data)):
            limit -= len(piece)
            if limit < 0:
                raise TooLarge
            pieces.append(piece)
        return b"".join(pieces)


class _Reader(io.RawIOBase):
    def __init__(self, codec: Codec, stream: BinaryIO, name: str) -> None:
        self._stream = stream
        self._pieces = filter(None, codec.pieces(stream))
        self._piece = memoryview(b"")
        self._complaint = f"{name} is damaged, cut short or not {codec.name}"
        self._damage: Damage | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        try:
            self._piece = self._piece or memoryview(next(self._pieces, b""))
        except Damage as damage:
            self._damage = damage
        if self._damage:  # On later reads too, which would otherwise look like the end of the file.
            raise DataError(f"{self._complaint}: {self._damage}.")
        target = memoryview(buffer)
        size = min(len(target), len(self._piece))
        target[:size], self._piece = self._piece[:size], self._piece[size:]
        return size

    def close(self) -> None:
        super().close()
        self._stream.close()


class _Writer(io.BufferedIOBase):
    """Compresses pieces of one size, so that the bytes do not depend on the sizes of the writes."""

    def __init__(self, compressor: Compressor, stream: BinaryIO) -> None:
        self._compressor = compressor
        self._stream = stream
        self._pending = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer) -> int:
        self._pending += data
        while len(self._pending) >= PIECE_BYTES:
            self._compress_piece()
        return memoryview(data).nbytes

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._stream:
                if self._pending:
                    self._compress_piece()
                self._stream.write(self._compressor.flush())

    def __del__(self) -> None:
        """A writer that was abandoned must not give its file a proper ending."""

    def _compress_piece(self) -> None:
        self._stream.write(self._compressor.compress(bytes(self._pending[:PIECE_BYTES])))
        del self._pending[:PIECE_BYTES]
