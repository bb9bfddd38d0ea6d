"""The standard formats, in which a file is one or more members joined end to end."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from howdah.formats.codecs.codec import PIECE_BYTES, Codec, Compressor, Damage, library
from howdah.units import KIB

_SMALL_BYTES = 16 * KIB
_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


class _Members(Codec):
    def decompressor(self) -> tuple[Any, type[Exception]]:
        """An object like `bz2.BZ2Decompressor`, and the error that it raises."""
        raise NotImplementedError

    def decompress(self, data: bytes, limit: int) -> bytes:
        """A SequenceFile may have a member for every value, so a small and sound one takes a single call."""
        if len(data) > _SMALL_BYTES:
            return super().decompress(data, limit)
        member, fault = self.decompressor()
        try:
            content: bytes = member.decompress(data, min(limit, _SMALL_BYTES))
        except fault:
            return super().decompress(data, limit)
        return content if member.eof and not member.unused_data else super().decompress(data, limit)

    def pieces(self, stream: BinaryIO) -> Iterator[bytes]:
        data = stream.read(PIECE_BYTES)
        if not data:
            raise Damage("it is empty")
        while data:
            member, fault = self.decompressor()
            while not member.eof:
                try:
                    piece = member.decompress(data, PIECE_BYTES)
                except fault as error:
                    raise Damage(str(error).rstrip(".")) from None
                yield piece
                starved = member.needs_input and not member.eof and not piece
                data = stream.read(PIECE_BYTES) if starved else b""
                if starved and not data:
                    raise Damage("it ends too soon")
            # ISA-L misreads a gzip header that arrives in two parts, so the next member starts with plenty.
            data = member.unused_data
            data += stream.read(max(0, PIECE_BYTES - len(data)))


class Gzip(_Members):
    name, suffix, java_class = "gzip", ".gz", "org.apache.hadoop.io.compress.GzipCodec"

    def decompressor(self) -> tuple[Any, type[Exception]]:
        isal = library("isal.igzip_lib")
        return isal.IgzipDecompressor(isal.DECOMP_GZIP), isal.IsalError

    def compressor(self) -> Compressor:
        return _isal_compressor(wbits=31)


class Deflate(_Members):
    """With zlib's header and checksum, despite the name."""

    name, suffix, java_class = "deflate", ".deflate", "org.apache.hadoop.io.compress.DefaultCodec"

    def decompressor(self) -> tuple[Any, type[Exception]]:
        isal = library("isal.igzip_lib")
        return isal.IgzipDecompressor(isal.DECOMP_ZLIB), isal.IsalError

    def compressor(self) -> Compressor:
        return _isal_compressor(wbits=15)

    # It is Hadoop's default for a SequenceFile's single values, where setting up ISA-L's state is most of the work.

    def compress(self, data: bytes) -> bytes:
        return library("isal.isal_zlib").compress(data) if len(data) <= _SMALL_BYTES else super().compress(data)

    def decompress(self, data: bytes, limit: int) -> bytes:
        member = zlib.decompressobj()
        try:
            content = member.decompress(data, _SMALL_BYTES)
        except zlib.error:
            return super().decompress(data, limit)
        is_whole = member.eof and not member.unused_data and len(content) <= limit
        return content if is_whole else super().decompress(data, limit)


class Bzip2(_Members):
    name, suffix, java_class = "bzip2", ".bz2", "org.apache.hadoop.io.compress.BZip2Codec"

    def decompressor(self) -> tuple[Any, type[Exception]]:
        return library("bz2").BZ2Decompressor(), OSError

    def compressor(self) -> Compressor:
        compressor: Compressor = library("bz2").BZ2Compressor()
        return compressor


class Zstd(_Members):
    name, suffix, java_class = "zstd", ".zst", "org.apache.hadoop.io.compress.ZStandardCodec"

    def decompressor(self) -> tuple[Any, type[Exception]]:
        zstd = library(_ZSTD)
        return zstd.ZstdDecompressor(), zstd.ZstdError

    def compressor(self) -> Compressor:
        zstd = library(_ZSTD)
        compressor: Compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
        return compressor


def _isal_compressor(wbits: int) -> Compressor:
    compressor: Compressor = library("isal.isal_zlib").compressobj(wbits=wbits)
    return compressor
