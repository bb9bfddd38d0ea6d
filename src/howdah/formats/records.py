"""Howdah's own format, which keeps Python types from one job to the next. docs/stored-formats.md has the layout."""

from __future__ import annotations

import bisect
import itertools
import struct
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from howdah.columns import Items, Pairs
from howdah.columns.framing import read_frame, write_frame
from howdah.conf import Configuration
from howdah.errors import DataError
from howdah.formats.base import (
    Batch,
    InputFile,
    InputFormat,
    OutputFormat,
    Place,
    ReadContext,
    Split,
    Writer,
    evenly_spread,
)

MAGIC = b"\x89HOWDAH"
VERSION = 1
_ENTRY = struct.Struct("<QQ")
_TRAILER = struct.Struct("<Q")


class _Index(NamedTuple):
    offsets: list[int]
    firsts: list[int]
    """The number of records before each block, and then the number in the file."""


class Records(InputFormat, OutputFormat):
    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        file = split.file
        with context.open(file) as stream:
            index = _read_index(stream, file)
            for offset, first in zip(index.offsets, index.firsts, strict=False):
                if split.start <= offset < split.end:
                    stream.seek(offset)
                    keys, values = map(Items.from_bytes, read_frame(stream, 2, file.size, file.name))

                    def place(at: int, first: int = first) -> Place:
                        return Place(file.name, record=first + at + 1)

                    yield Batch(keys.to_list(), values.to_list(), place)

    def sample(self, files: Sequence[InputFile], windows: int, records: int, context: ReadContext) -> list[Split]:
        """By record number, so that the sample does not depend on how an earlier step divided its output."""
        indexes = []
        for file in files:
            with context.open(file) as stream:
                indexes.append(_read_index(stream, file))
        splits = []
        for number, record in evenly_spread([index.firsts[-1] for index in indexes], windows):
            wanted = records
            for file, index in zip(files[number:], indexes[number:], strict=True):
                if taken := min(wanted, index.firsts[-1] - record):
                    block = bisect.bisect_right(index.firsts, record) - 1
                    start = index.offsets[block]
                    splits.append(Split(file, start, file.size - start, record - index.firsts[block], taken))
                wanted, record = wanted - taken, 0
        return splits

    def suffix(self, conf: Configuration) -> str:
        return ""

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return _RecordsWriter(stream)

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[tuple[Any, Any]]:
        for batch in self.read(Split.whole(file), context):
            yield from zip(batch.keys, batch.values, strict=True)


class _RecordsWriter:
    """One block for each write: a reduce task divides its output by the pairs alone, so the bytes are the same."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._offset = stream.write(MAGIC + bytes([VERSION]))
        self._index = bytearray()

    def write(self, pairs: Pairs) -> None:
        self._index += _ENTRY.pack(self._offset, len(pairs.keys))
        self._offset += write_frame(self._stream, pairs.keys.to_bytes(), pairs.values.to_bytes())

    def close(self) -> None:
        with self._stream:
            write_frame(self._stream, bytes(self._index))
            self._stream.write(_TRAILER.pack(self._offset))


def _read_index(stream: BinaryIO, file: InputFile) -> _Index:
    head = stream.read(len(MAGIC) + 1)
    if head[:-1] != MAGIC:
        raise DataError(f"{file.name} is not in the records format. Read it with another --input-format.")
    if head[-1] > VERSION:
        raise DataError(f"{file.name} is in version {head[-1]} of the records format. Upgrade Howdah to read it.")
    stream.seek(file.size - _TRAILER.size)
    stream.seek(min(_TRAILER.unpack(stream.read(_TRAILER.size))[0], file.size))
    (index,) = read_frame(stream, 1, file.size - _TRAILER.size, file.name)
    entries = list(_ENTRY.iter_unpack(index))
    return _Index([offset for offset, _ in entries], [0, *itertools.accumulate(count for _, count in entries)])
