"""Checksummed frames of byte sections: the unit of spill files and of the records format.

A frame is a u32 CRC-32 of the rest, a u32 count of sections, a u64 size for each, then the sections. Little-endian.
"""

import struct
from typing import BinaryIO

from isal.isal_zlib import crc32

from howdah.errors import DataError

_HEAD = struct.Struct("<II")


def write_frame(stream: BinaryIO, *sections: bytes) -> int:
    """Returns the number of bytes written."""
    sizes = struct.pack(f"<I{len(sections)}Q", len(sections), *map(len, sections))
    stream.write(struct.pack("<I", _checksum(sizes, *sections)) + sizes)
    for section in sections:
        stream.write(section)
    return frame_size(*map(len, sections))


def frame_size(*section_sizes: int) -> int:
    return _HEAD.size + 8 * len(section_sizes) + sum(section_sizes)


def read_frame(stream: BinaryIO, count: int, end: int, name: str) -> list[bytes]:
    """The `count` sections of the next frame, which must not reach past the offset `end`."""
    start = stream.tell()
    head = stream.read(frame_size(*[0] * count))
    if len(head) == frame_size(*[0] * count):
        checksum, _, *sizes = struct.unpack(f"<II{count}Q", head)
        if start + frame_size(*sizes) <= end:
            sections = [stream.read(size) for size in sizes]
            if _checksum(head[4:], *sections) == checksum:
                return sections
    raise DataError(f"{name} is damaged or cut short at byte {start}.")


def _checksum(*pieces: bytes) -> int:
    checksum = 0
    for piece in pieces:
        checksum = crc32(piece, checksum)
    return checksum
