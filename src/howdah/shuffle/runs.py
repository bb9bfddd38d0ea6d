"""Runs on disk. A spill file is an index of its partitions, then each partition's run as frames of one block."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from howdah.columns import Items
from howdah.columns.framing import frame_size, read_frame, write_frame
from howdah.lazy import np
from howdah.shuffle.block import Block
from howdah.units import KIB

_RANGE = struct.Struct("<QQ")
_ENTRY_BYTES = frame_size(_RANGE.size)


class Run(NamedTuple):
    """A range of a local file. Any run's bytes can be copied elsewhere, and are a run there."""

    path: str
    start: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    def blocks(self) -> Iterator[tuple[Block, int]]:
        """Each block, and its size on disk. No file stays open in between, so any number of runs can be merged."""
        offset = self.start
        while offset < self.end:
            with open(self.path, "rb") as stream:
                stream.seek(offset)
                keys, counts, values, _ = self._read_frame(stream)
                size = stream.tell() - offset
            offset += size
            distinct = Items.from_bytes(keys)
            numbers = np.frombuffer(counts, np.int32) if counts else np.ones(len(distinct), np.int32)
            yield Block(distinct, numbers, Items.from_bytes(values)), size

    def label(self) -> bytes:
        """What its writer had to tell its reader."""
        with open(self.path, "rb") as stream:
            stream.seek(self.start)
            return self._read_frame(stream)[3]

    def _read_frame(self, stream: BinaryIO) -> list[bytes]:
        return read_frame(stream, 4, self.end, f"The spill file {self.path}")


def block_bytes(buffer_bytes: int) -> int:
    """Small enough that a block from each of two hundred runs takes half of the buffer."""
    return max(1, min(512 * KIB, buffer_bytes // 384))


def write_run(stream: BinaryIO, blocks: Iterable[Block], buffer_bytes: int, label: bytes = b"") -> Run:
    start = stream.tell()
    for block in blocks:
        for piece in block.pieces(block_bytes(buffer_bytes)):
            counts = b"" if piece.is_one_each else piece.counts.astype(np.int32).tobytes()
            write_frame(stream, piece.keys.to_bytes(), counts, piece.values.to_bytes(), label)
            label = b""
    return Run(stream.name, start, stream.tell())


def write_spill(
    path: str, partitions: int, blocks: Iterable[Iterable[Block]], buffer_bytes: int, label: bytes = b""
) -> list[Run]:
    """`blocks` gives each partition's blocks in turn."""
    with open(path, "xb") as stream:
        stream.seek(partitions * _ENTRY_BYTES)
        runs = [write_run(stream, partition, buffer_bytes, label) for partition in blocks]
        stream.seek(0)
        for run in runs:
            write_frame(stream, _RANGE.pack(run.start, run.end))
    return runs


def runs_of_partition(spills: Sequence[str], partition: int) -> list[Run]:
    runs = []
    for path in spills:
        with open(path, "rb", buffering=0) as stream:
            stream.seek(partition * _ENTRY_BYTES, os.SEEK_SET)
            (entry,) = read_frame(stream, 1, (partition + 1) * _ENTRY_BYTES, f"The spill file {path}")
        runs.append(Run(path, *_RANGE.unpack(entry)))
    return [run for run in runs if run.size]
