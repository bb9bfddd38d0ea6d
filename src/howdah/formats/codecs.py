"""Compression, chosen by a file's suffix as in Hadoop."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import BinaryIO, NamedTuple, cast

from howdah.conf import Configuration, keys
from howdah.errors import DataError, UsageError
from howdah.units import KIB


class Codec(NamedTuple):
    suffix: str
    reader: Callable[[BinaryIO, str], BinaryIO]
    """Given the stream and the file's name. Closing the result closes the stream, as with `writer`."""
    writer: Callable[[BinaryIO], BinaryIO]


class _GzipReader(io.BufferedIOBase):
    def __init__(self, stream: BinaryIO, name: str) -> None:
        from isal import igzip, isal_zlib

        self._stream, self._name = stream, name
        self._gzip = igzip.IGzipFile(fileobj=stream, mode="rb")  # type: ignore[no-untyped-call]
        self._faults: tuple[type[Exception], ...] = (EOFError, igzip.BadGzipFile, isal_zlib.error)  # type: ignore[assignment]

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self._gzip.read(-1 if size is None else size)
        except self._faults as error:
            raise DataError(f"{self._name} is damaged, cut short or not gzip: {error}.") from None

    def close(self) -> None:
        self._stream.close()


class _GzipWriter(io.BufferedIOBase):
    """Compresses pieces of one size, so that the bytes do not depend on the sizes of the writes."""

    _PIECE = 256 * KIB

    def __init__(self, stream: BinaryIO) -> None:
        from isal import isal_zlib

        self._stream = stream
        self._compressor = isal_zlib.compressobj(wbits=31)
        self._pending = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pending += data
        while len(self._pending) >= self._PIECE:
            self._stream.write(self._compressor.compress(self._pending[: self._PIECE]))
            del self._pending[: self._PIECE]
        return len(data)

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._stream:
                self._stream.write(self._compressor.compress(self._pending) + self._compressor.flush())


GZIP = Codec(
    ".gz",
    lambda stream, name: cast(BinaryIO, _GzipReader(stream, name)),
    lambda stream: cast(BinaryIO, _GzipWriter(stream)),
)


def for_file(name: str) -> Codec | None:
    return GZIP if name.lower().endswith(GZIP.suffix) else None


def for_output(conf: Configuration) -> Codec | None:
    if not conf.flag(keys.COMPRESS):
        return None
    if conf.get(keys.COMPRESS_CODEC, "").strip().rpartition(".")[2].lower().removesuffix("codec") != "gzip":
        raise UsageError(f"Set {keys.COMPRESS_CODEC} to gzip.")
    return GZIP
