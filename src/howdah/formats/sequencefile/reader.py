"""Reading a split of a SequenceFile: the records that follow each sync mark which starts within it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from howdah.conf import keys
from howdah.errors import DataError
from howdah.formats import codecs
from howdah.formats.base import Place, ReadContext, RecordError, Split
from howdah.formats.codecs import Damage, TooLarge
from howdah.formats.sequencefile import wire, writables
from howdah.formats.sequencefile.layout import MAGIC, RAW, VERSION, Header
from howdah.formats.sequencefile.wire import Spans
from howdah.lazy import np, pl
from howdah.units import KIB, MIB, format_size

if TYPE_CHECKING:
    from howdah.columns.items import Numbers

_READ_BYTES = 256 * KIB
_HEADER_READ_BYTES = 4 * KIB
_RECORD_HEAD = 8
_SIZE_AT = struct.Struct(">I").unpack_from
# Besides one record of the largest size. Hadoop's blocks hold 1 MB unless it is configured otherwise.
_MAX_BLOCK_BYTES = 64 * MIB
_MAX_BLOCK_RECORDS = 4 * MIB


class Columns(NamedTuple):
    keys: pl.Series
    values: pl.Series
    place: Callable[[int], Place]


class _Serialised(NamedTuple):
    keys: Spans
    values: Spans
    offsets: Numbers
    """In the file, of each record or of its block."""


def read_columns(split: Split, context: ReadContext, raw: bool) -> Iterator[Columns]:
    file, limit = split.file, context.conf.size(keys.MAX_RECORD_BYTES)
    with context.open(file) as stream:
        source = _Source(stream, file.size, limit + _MAX_BLOCK_BYTES)
        try:
            header = _read_header(source, file.name)
            classes = [_writable(name, raw, file.name) for name in (header.key_class, header.value_class)]
            for serialised in _Reader(source, header, _codec(header, file.name), split, limit).read():
                yield from _decoded(serialised, classes, file.name, context)
        except Damage as damage:
            raise DataError(f"{file.name} is damaged or cut short near byte {source.offset}: {damage}.") from None
        except TooLarge:
            raise DataError(
                f"{file.name}: a record or block near byte {source.offset} is larger than {format_size(limit)}. "
                "If the file is sound, raise --max-record-size."
            ) from None


class _Source:
    """A file's bytes, through a buffer that can be parsed in place."""

    def __init__(self, stream: BinaryIO, size: int, limit: int) -> None:
        self.data = b""
        self.at = 0
        """In `data`, of the next byte."""
        self._stream = stream
        self._size = size
        self._limit = limit
        self._base = 0

    @property
    def offset(self) -> int:
        return self._base + self.at

    @property
    def left(self) -> int:
        return self._size - self.offset

    def seek(self, offset: int) -> None:
        self._base, self.data, self.at = self._stream.seek(offset), b"", 0

    def fill(self, size: int) -> None:
        """Have at least so many bytes in the buffer. The size may come from the file, so it is checked first."""
        if not 0 <= size <= self.left:
            raise Damage("it ends too soon")
        if size > self._limit:
            raise TooLarge
        if (missing := self.at + size - len(self.data)) > 0:
            more = self._stream.read(max(missing, _READ_BYTES if self.data else _HEADER_READ_BYTES))
            if len(more) < missing:
                raise Damage("it ends too soon")
            self._base, self.data, self.at = self.offset, self.data[self.at :] + more, 0

    def take(self, size: int) -> bytes:
        self.fill(size)
        self.at += size
        return self.data[self.at - size : self.at]

    def skip_to(self, mark: bytes, end: int) -> bool:
        """Move to the mark's next occurrence. False if there is none that starts before `end`."""
        while self.offset < end and self.left >= len(mark):
            self.fill(len(mark))
            if (found := self.data.find(mark, self.at)) >= 0:
                self.at = found
                return self.offset < end
            self.at = len(self.data) - len(mark) + 1
        return False


class _Reader:
    def __init__(self, source: _Source, header: Header, codec: codecs.Codec | None, split: Split, limit: int) -> None:
        self._source = source
        self._header = header
        self._codec = codec
        self._split = split
        self._limit = limit

    def read(self) -> Iterator[_Serialised]:
        source, split = self._source, self._split
        if split.start > source.offset:
            source.seek(split.start)
        if split.start and not source.skip_to(self._header.sync, split.end):
            return
        if self._codec and self._header.has_blocks:
            while source.left and self._pass_sync():
                if source.left:
                    yield from self._block(self._codec)
        else:
            for records in self._records():
                yield from self._expanded(records, self._codec) if self._codec else [records]

    def _pass_sync(self) -> bool:
        """False if what follows is the next split's. That one could not find a damaged mark, so this one checks it."""
        offset, sync = self._source.offset, self._header.sync
        if self._source.take(len(sync)) != sync:
            raise Damage("a sync mark is missing")
        return offset < self._split.end

    def _records(self) -> Iterator[_Serialised]:
        source = self._source
        while source.left:
            source.fill(_RECORD_HEAD)
            if source.data.startswith(self._header.sync[:4], source.at):
                if not self._pass_sync():
                    return
                continue
            (size,) = _SIZE_AT(source.data, source.at)
            source.fill(_RECORD_HEAD + size)
            yield self._buffered_records()

    def _buffered_records(self) -> _Serialised:
        """Up to a sync mark, whose first bytes read as a size beyond any buffer, or to an unfinished record."""
        source, size_at = self._source, _SIZE_AT
        data, at, last = source.data, source.at, len(source.data) - _RECORD_HEAD
        found = []
        while at <= last:
            found.append(at)
            at += size_at(data, at)[0] + 8
        if at > len(data):
            at = found.pop()
        starts = np.array(found)
        bodies = Spans(data, starts, np.diff(starts, append=at)).after(4)
        key_sizes = bodies.numbers(">u4").astype(np.int64)
        values = bodies.after(4 + key_sizes)
        if values.sizes.min() < 0:
            raise Damage("a key is longer than its record")
        self._check_sizes(key_sizes + values.sizes)
        offsets, source.at = starts + (source.offset - source.at), at
        return _Serialised(Spans(data, starts + _RECORD_HEAD, key_sizes), values, offsets)

    def _expanded(self, records: _Serialised, codec: codecs.Codec) -> Iterator[_Serialised]:
        """With each value decompressed, in batches that stay small however much the values grow."""
        stored = records.values.to_series().to_list()
        values: list[bytes] = []
        total = 0
        for stop, data in enumerate(stored, 1):
            values.append(value := codec.decompress(data, self._limit))
            total += len(value)
            if total >= MIB or stop == len(stored):
                rows = slice(stop - len(values), stop)
                keys = Spans(records.keys.data, records.keys.starts[rows], records.keys.sizes[rows])
                sizes = np.fromiter(map(len, values), np.int64)
                yield _Serialised(keys, Spans.consecutive(b"".join(values), sizes), records.offsets[rows])
                values, total = [], 0

    def _block(self, codec: codecs.Codec) -> Iterator[_Serialised]:
        offset, take = self._source.offset, self._source.take

        def section(limit: int) -> bytes:
            return codec.decompress(take(wire.vint_from(take)), limit)

        def side() -> Spans:
            sizes = wire.vints_in(section(9 * _MAX_BLOCK_RECORDS), count)
            data = section(self._limit + _MAX_BLOCK_BYTES)
            if sizes.min() < 0 or sizes.max() > len(data) or sizes.sum() != len(data):
                raise Damage("a block's sizes do not match its content")
            return Spans.consecutive(data, sizes)

        count = wire.vint_from(take)
        if not 0 < count <= _MAX_BLOCK_RECORDS:
            raise Damage(f"a block claims {count:,} records, and the limit is {_MAX_BLOCK_RECORDS:,}")
        keys, values = side(), side()
        self._check_sizes(keys.sizes + values.sizes)
        yield _Serialised(keys, values, np.full(count, offset))

    def _check_sizes(self, sizes: Numbers) -> None:
        if sizes.max() > self._limit:
            raise TooLarge


def _read_header(source: _Source, name: str) -> Header:
    head = source.take(min(source.left, len(MAGIC) + 1))
    if head[:-1] != MAGIC:
        raise DataError(f"{name} is not a SequenceFile. Read it with another --input-format.")
    if head[-1] != VERSION:
        raise DataError(f"{name} is in version {head[-1]} of SequenceFile, and Howdah reads version {VERSION}.")
    return Header.parse(source.take)


def _codec(header: Header, name: str) -> codecs.Codec | None:
    if header.codec_class is None:
        return None
    if codec := codecs.named(header.codec_class):
        return codec
    raise DataError(f"{name} is compressed with {header.codec_class}, a codec that Howdah does not have.")


def _writable(java_class: str, raw: bool, name: str) -> writables.Writable:
    if writable := writables.named(java_class):
        return writable
    if raw:
        return writables.Raw(java_class)
    raise DataError(
        f"{name} holds objects of the class {java_class}, which Howdah cannot decode. "
        f"To get their bytes and decode them in the job, give -D {RAW}=true."
    )


def _decoded(
    records: _Serialised, classes: list[writables.Writable], name: str, context: ReadContext
) -> Iterator[Columns]:
    columns = [writable.decode(spans) for writable, spans in zip(classes, (records.keys, records.values), strict=True)]
    are_text = [writable is writables.TEXT for writable in classes]

    def rows(start: int, stop: int) -> Columns:
        keys, values = (
            column[start:stop].cast(pl.String) if is_text else column[start:stop]
            for column, is_text in zip(columns, are_text, strict=True)
        )
        return Columns(keys, values, lambda at: Place(name, offset=int(records.offsets[start + at])))

    count, start = len(records.offsets), 0
    try:
        whole = rows(0, count)
    except pl.exceptions.ComputeError:
        texts = [column.to_list() for column, is_text in zip(columns, are_text, strict=True) if is_text]
        for row, fields in enumerate(zip(*texts, strict=True)):
            if bad := [data for data in fields if data.decode(errors="ignore").encode() != data]:
                if start < row:
                    yield rows(start, row)
                place, start = Place(name, offset=int(records.offsets[row])), row + 1
                context.bad_record(RecordError(place, "a Text is not UTF-8.", bad[0]))
        whole = rows(start, count)
    if start < count:
        yield whole
