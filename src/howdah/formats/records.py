"""Howdah's own format, which keeps Python types from one job to the next. docs/binary-formats.md has the layout."""

from __future__ import annotations

import bisect
import contextlib
import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from howdah.columns import Items, Pairs, shapes
from howdah.columns.frames import to_series
from howdah.columns.framing import read_frame, write_frame
from howdah.conf import Configuration, keys
from howdah.errors import DataError, printable
from howdah.formats import codecs
from howdah.formats.base import (
    Batch,
    FrameBatch,
    InputFile,
    InputFormat,
    OutputFormat,
    Place,
    ReadContext,
    Split,
    Writer,
    evenly_spread,
    places_after,
)
from howdah.lazy import pl
from howdah.units import MIB, format_size

MAGIC = b"\x89HOWDAH"
VERSION = 1
_ENTRY = struct.Struct("<QQ")
_TRAILER = struct.Struct("<Q")
# A compressed block may hold this much besides one record of the largest size.
_BLOCK_BYTES = 256 * MIB


class _Index(NamedTuple):
    offsets: list[int]
    firsts: list[int]
    """The number of records before each block, and then the number in the file."""
    codec: codecs.Codec | None


class Records(InputFormat, OutputFormat):
    def __init__(self, *, trusted: bool = True, compressible: bool = True) -> None:
        """Files that are not `trusted` cannot run code. Output that is not `compressible` ignores the settings."""
        self._trusted = trusted
        self._compressible = compressible

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        for pairs, place in _blocks(split, context):
            yield Batch(self._objects(pairs.keys, place), self._objects(pairs.values, place), place)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for pairs, place in _blocks(split, context):
            sides = (Items.from_list(self._objects(side, place)) if self._is_risky(side) else side for side in pairs)
            yield FrameBatch(pl.DataFrame(list(map(to_series, sides, ("key", "value")))), place)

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
        codecs.for_output(conf)
        return ""  # The blocks are compressed, not the file, which can still be split.

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return _RecordsWriter(stream, codecs.for_output(conf, "zstd") if self._compressible else None)

    def _is_risky(self, items: Items) -> bool:
        return not self._trusted and shapes.PICKLED in items.shapes

    def _objects(self, items: Items, place: Callable[[int], Place]) -> list[Any]:
        if not self._is_risky(items):
            try:
                return items.to_list()
            except (AttributeError, ImportError) as error:
                with contextlib.suppress(DataError):  # It may be a script's class, under the script's other name.
                    return _careful_objects(items, place)
                raise DataError(
                    f"{place(0).file} holds objects of a class that this job cannot find: {printable(str(error))}. "
                    "Define the class in a module that both the writing and the reading job import."
                ) from error
        return _careful_objects(items, place)


class _RecordsWriter:
    """One block for each write: a reduce task divides its output by the pairs alone, so the bytes are the same."""

    def __init__(self, stream: BinaryIO, codec: codecs.Codec | None) -> None:
        self._stream = stream
        self._codec = codec
        self._offset = stream.write(MAGIC + bytes([VERSION]))
        self._index = bytearray()

    def write(self, pairs: Pairs) -> None:
        self._index += _ENTRY.pack(self._offset, len(pairs.keys))
        sections = [side.to_bytes() for side in pairs]
        self._offset += write_frame(self._stream, *(map(self._codec.compress, sections) if self._codec else sections))

    def close(self) -> None:
        with self._stream:
            write_frame(self._stream, bytes(self._index), self._codec.name.encode() if self._codec else b"")
            self._stream.write(_TRAILER.pack(self._offset))


def _blocks(split: Split, context: ReadContext) -> Iterator[tuple[Pairs, Callable[[int], Place]]]:
    file, limit = split.file, _BLOCK_BYTES + context.conf.size(keys.MAX_RECORD_BYTES)
    with context.open(file) as stream:
        index = _read_index(stream, file)
        for block in range(*(bisect.bisect_left(index.offsets, edge) for edge in (split.start, split.end))):
            offset, first = stream.seek(index.offsets[block]), index.firsts[block]
            sections = read_frame(stream, 2, file.size, file.name)
            try:
                if index.codec:
                    sections = [index.codec.decompress(section, limit) for section in sections]
                pairs = Pairs(*map(Items.from_bytes, sections))
            except codecs.TooLarge:
                raise DataError(
                    f"{file.name}: the block at byte {offset} holds more than {format_size(limit)}. "
                    "If it has records that large, raise --max-record-size."
                ) from None
            except (codecs.Damage, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
                raise DataError(f"{file.name} is damaged at byte {offset}.") from None
            if {len(pairs.keys), len(pairs.values)} != {index.firsts[block + 1] - first}:
                raise DataError(f"{file.name} is damaged at byte {offset}.")
            yield pairs, places_after(file.name, first)


def _careful_objects(items: Items, place: Callable[[int], Place]) -> list[Any]:
    objects: list[Any] = [None] * len(items)
    for rows, part in items.by_shape():
        is_pickled = part.shape == shapes.PICKLED
        for row, item in zip(rows.tolist(), part.columns[0] if is_pickled else part.to_list(), strict=True):
            objects[row] = _unpickled(item, row, place) if is_pickled else item
    return objects


def _unpickled(data: bytes, row: int, place: Callable[[int], Place]) -> Any:
    from howdah.formats import unpickling

    try:
        return unpickling.loads(data)
    except Exception as error:  # A pickle that was made to deceive can fail in any way.
        needs = f"needs {error}" if isinstance(error, unpickling.Untrusted) else f"failed with {error!r}"
        raise DataError(
            f"{place(row)}: loading this pickle {printable(needs)}. From a file that it only recognised, Howdah loads "
            "plain data and the job's own classes, since anything else could run code. "
            "If you trust the file, read it with --input-format records."
        ) from None


def _read_index(stream: BinaryIO, file: InputFile) -> _Index:
    head = stream.read(len(MAGIC) + 1)
    if head[:-1] != MAGIC:
        raise DataError(f"{file.name} is not in the records format. Read it with another --input-format.")
    if head[-1] != VERSION:
        raise DataError(f"{file.name} is in version {head[-1]} of the records format. Upgrade Howdah to read it.")
    end = stream.seek(file.size - _TRAILER.size)
    start = stream.seek(min(_TRAILER.unpack(stream.read(_TRAILER.size))[0], file.size))
    index, codec_name = read_frame(stream, 2, end, file.name)
    codec = codecs.named(codec_name.decode("latin-1"))
    # Files joined end to end would otherwise pass for the first of them.
    if stream.tell() != end or len(index) % _ENTRY.size or (codec_name and not codec):
        raise DataError(f"{file.name} is damaged at byte {start}.")
    entries = list(_ENTRY.iter_unpack(index))
    return _Index([offset for offset, _ in entries], [0, *itertools.accumulate(count for _, count in entries)], codec)
