"""Snappy and LZ4 in Hadoop's framing.

A block is the size of its content, then chunks until that much has been given. A chunk is its own size, then raw
compressed bytes. Sizes are big-endian 32-bit integers. There is no checksum, and nothing marks the last block.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO

from howdah.formats.codecs.codec import Codec, Compressor, Damage, library
from howdah.units import MIB

_SIZE = struct.Struct(">I")
# Hadoop's buffer for a chunk is 256 KiB unless it is configured otherwise.
_MAX_CHUNK_BYTES = 32 * MIB
_MAX_LZ4_RATIO = 255


class _Blocks(Codec):
    other_framing: bytes
    """How a file starts if it has the framing of the algorithm's own tools."""

    def compress_chunk(self, data: bytes) -> bytes:
        raise NotImplementedError

    def decompress_chunk(self, chunk: bytes, most: int) -> bytes:
        """Must not allocate more than `most` bytes."""
        raise NotImplementedError

    def compressor(self) -> Compressor:
        return _BlockCompressor(self.compress_chunk)

    def pieces(self, stream: BinaryIO) -> Iterator[bytes]:
        head = stream.read(_SIZE.size)
        if not head:
            raise Damage("it is empty")
        if head == self.other_framing:
            raise Damage(f"it has the framing of {self.name}'s own tools, not Hadoop's. Decompress it with those first")
        while head:
            left = _size(head)
            while left:
                piece = self._next_chunk(stream, min(left, _MAX_CHUNK_BYTES))
                left -= len(piece)
                yield piece
            head = stream.read(_SIZE.size)

    def _next_chunk(self, stream: BinaryIO, most: int) -> bytes:
        size = _size(stream.read(_SIZE.size))
        if not 0 < size <= _MAX_CHUNK_BYTES:
            raise Damage(f"a chunk claims to have {size:,} bytes")
        chunk = stream.read(size)
        if len(chunk) < size:
            raise Damage("it ends too soon")
        try:
            return self.decompress_chunk(chunk, most)
        except library("cramjam").DecompressionError as error:
            raise Damage(str(error).rstrip(".")) from None


class Snappy(_Blocks):
    name, suffix, java_class = "snappy", ".snappy", "org.apache.hadoop.io.compress.SnappyCodec"
    other_framing = b"\xff\x06\x00\x00"

    def compress_chunk(self, data: bytes) -> bytes:
        return bytes(library("cramjam").snappy.compress_raw(data))

    def decompress_chunk(self, chunk: bytes, most: int) -> bytes:
        snappy = library("cramjam").snappy
        if snappy.decompress_raw_len(chunk) > most:
            raise Damage("a chunk claims to hold more than its block")
        return bytes(snappy.decompress_raw(chunk))


class Lz4(_Blocks):
    name, suffix, java_class = "lz4", ".lz4", "org.apache.hadoop.io.compress.Lz4Codec"
    other_framing = b"\x04\x22\x4d\x18"

    def compress_chunk(self, data: bytes) -> bytes:
        return bytes(library("cramjam").lz4.compress_block(data, store_size=False))

    def decompress_chunk(self, chunk: bytes, most: int) -> bytes:
        room = bytearray(min(most, _MAX_LZ4_RATIO * len(chunk)))
        size = library("cramjam").lz4.decompress_block_into(chunk, room, output_len=len(room))
        return bytes(memoryview(room)[:size])


class _BlockCompressor:
    def __init__(self, compress_chunk: Callable[[bytes], bytes]) -> None:
        self._compress_chunk = compress_chunk
        self._is_empty = True

    def compress(self, data: bytes, /) -> bytes:
        self._is_empty = False
        chunk = self._compress_chunk(data)
        return _SIZE.pack(len(data)) + _SIZE.pack(len(chunk)) + chunk

    def flush(self) -> bytes:
        return _SIZE.pack(0) if self._is_empty else b""


def _size(data: bytes) -> int:
    if len(data) < _SIZE.size:
        raise Damage("it ends too soon")
    return int.from_bytes(data)
