"""Cutting a split into lines. With a record delimiter, a "line" is whatever that ends."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from howdah.errors import DataError
from howdah.formats import codecs, encodings, signatures
from howdah.formats.base import Batch, Place, ReadContext, RecordError, Split, too_large
from howdah.formats.endings import LINE_ENDS
from howdah.formats.offsets import Offsets
from howdah.formats.textual import NO_LIMIT, TextSettings
from howdah.lazy import np, pl
from howdah.units import KIB

CHUNK_BYTES = 64 * KIB
_READ_AHEAD_BYTES = 4 * KIB
_USUAL_LINE_BYTES = 256  # A generous guess, so that a split with a limit is read little further than that.


class Bad(NamedTuple):
    """In the place of a record that does not decode or parse."""

    problem: str
    record: str | bytes


class Lines(NamedTuple):
    """Whole lines as UTF-8, with their endings. They may hold bytes that do not decode."""

    reader: LineReader
    data: bytes
    offsets: Sequence[int]
    first: int
    """The index of the first among the split's lines."""

    def place(self, line: int) -> Place:
        return self.reader.place(self.first + line, self.offsets[line])

    def after(self, count: int) -> Lines:
        ends = self.reader.settings.endings.all(self.data)
        data = self.data[ends[count - 1] :] if count < len(self.offsets) else b""
        return Lines(self.reader, data, self.offsets[count:], self.first + count)

    def as_bytes(self) -> list[bytes]:
        endings = self.reader.settings.endings
        lines = endings.uniform(self.data).split(endings.text.encode())
        del lines[len(self.offsets) :]
        return lines

    def as_text(self) -> list[str] | None:
        """None if some line does not decode."""
        endings = self.reader.settings.endings
        try:
            lines = endings.uniform(self.data).decode().split(endings.text)
        except UnicodeDecodeError:
            return None
        del lines[len(self.offsets) :]
        return lines

    def as_series(self) -> pl.Series | None:
        """None if some line does not decode."""
        endings = self.reader.settings.endings
        try:
            if endings is LINE_ENDS:  # Behind a blank line, Polars cannot take the first bytes for a codec's.
                lines = pl.read_lines(b"\n" + endings.uniform(self.data)).to_series().slice(1).rechunk()
            else:
                text = pl.Series([endings.uniform(self.data)], dtype=pl.Binary).cast(pl.String)
                lines = text.str.split(endings.text)[0]
        except pl.exceptions.PolarsError:
            return None
        return lines.head(len(self.offsets))

    def as_frame(self) -> pl.DataFrame | None:
        """None if some line does not decode."""
        if (text := self.as_series()) is None:
            return None
        offsets = self.offsets.as_column(self.data, text) if isinstance(self.offsets, Offsets) else self.offsets
        return pl.DataFrame({"offset": np.asarray(offsets), "line": text})

    def decoded(self, line: bytes) -> str | Bad:
        try:
            return line.decode()
        except UnicodeDecodeError as error:
            return Bad(encodings.undecodable(error, self.reader.settings.encoding), line)

    def batch(self, values: list[Any]) -> Batch:
        """Of one value for each line."""
        return Batch(self.offsets, values, self.place)

    def sifted(self, records: Iterable[tuple[int, Any]]) -> Iterator[Batch]:
        """From values, each with the line where it starts. A `Bad` one is reported after those before it are used."""
        lines: list[int] = []
        values: list[Any] = []
        for line, value in records:
            if type(value) is Bad:
                yield from self._some(lines, values)
                lines, values = [], []
                self.reader.context.bad_record(RecordError(self.place(line), *value))
            else:
                lines.append(line)
                values.append(value)
        yield from self._some(lines, values)

    def _some(self, lines: list[int], values: list[Any]) -> Iterator[Batch]:
        if lines:
            yield Batch([self.offsets[line] for line in lines], values, lambda at: self.place(lines[at]))


class LineReader:
    """The lines that start within a split."""

    def __init__(self, split: Split, context: ReadContext, settings: TextSettings) -> None:
        self.split = split
        self.context = context
        self.settings = settings
        self._earlier_lines: int | None = None

    def runs(self, size: int = CHUNK_BYTES) -> Generator[Lines, None, None]:
        """Lines, about `size` bytes at a time, but for those skipped at the top of the file."""
        settings, count = self.settings, 0
        if self.split.limit:
            size = min(size, self.split.limit * _USUAL_LINE_BYTES)
        encoding = encodings.UTF_8 if settings.is_converted_first else settings.encoding
        skipped = settings.skip_lines and settings.skip_lines - self._lines_before(settings.skip_lines)
        for offset, chunk in self.chunks(size):
            offsets = Offsets(chunk, offset, settings.endings)
            data = encodings.to_utf8(chunk, encoding)
            lines = Lines(self, data if offset else data.removeprefix(BOM_UTF8), offsets, count)
            if len(chunk) > settings.max_bytes:
                self._check_lengths(chunk, offsets)
            if count < skipped:
                lines = lines.after(skipped - count)
            count += len(offsets)
            if lines.data:
                yield lines

    def place(self, index: int, offset: int) -> Place:
        """Of the split's line at an index. Its number costs a read of the file up to the split, once."""
        if self._earlier_lines is None:
            self._earlier_lines = self._lines_before(NO_LIMIT)
        number, name = self._earlier_lines + index + 1, self.split.file.name
        return Place(name, number, offset) if self.settings.endings is LINE_ENDS else Place(name, None, offset, number)

    def chunks(self, size: int) -> Iterator[tuple[int, bytes]]:
        """Whole lines as they are stored, about `size` bytes at a time, with the offset of the first."""
        split, settings, file = self.split, self.settings, self.split.file
        with self.context.open_decompressed(file) as stream:
            head = checked_head(stream, settings, file.name)
            if settings.is_converted_first:
                converted = encodings.Utf8Reader(stream, head, settings.encoding, file.name)
                yield from self._cut(converted.read, size, 0, b"", NO_LIMIT)
            elif codecs.for_file(file.uri.name):
                yield from self._cut(stream.read, size, 0, head, NO_LIMIT)
            elif split.start:
                yield from self._cut(stream.read, size, *self._first_line(stream), split.end)
            elif head and len(head) == file.size == split.end:
                yield 0, head
            else:
                yield from self._cut(stream.read, size, 0, head, split.end)

    def _cut(
        self, read: Callable[[int], bytes], size: int, offset: int, pending: bytes, end: int
    ) -> Iterator[tuple[int, bytes]]:
        endings, longest = self.settings.endings, self.settings.max_bytes + self.settings.endings.width + 1
        is_whole = self.split.start == 0 and end == self.split.file.size
        while offset < end:
            # Reads double while a line stays unfinished, so that a long one takes linear time.
            data = read(max(min(size, end - offset), min(len(pending), longest - len(pending)), _READ_AHEAD_BYTES))
            pending += data
            if is_whole and offset + len(pending) >= end:
                cut = len(pending)
            else:
                cut = endings.first(pending, max(0, end - offset - endings.width)) if end < NO_LIMIT else 0
                cut = cut or (endings.last(pending) if data else len(pending))
            if cut:
                yield offset, pending[:cut]
            elif not data:
                return
            elif len(pending) > longest:
                raise self._too_long(offset)
            offset, pending = offset + cut, pending[cut:]

    def _first_line(self, stream: BinaryIO) -> tuple[int, bytes]:
        """The offset of the split's first line, and the bytes already read from there."""
        start, end, endings = self.split.start, self.split.end, self.settings.endings
        offset, pending = stream.seek(max(0, start - endings.width)), b""
        while offset < end and (data := stream.read(_READ_AHEAD_BYTES if offset < start else CHUNK_BYTES)):
            pending += data
            if found := endings.first(pending, 0):
                return offset + found, pending[found:]
            kept = pending[-endings.width :]
            offset, pending = offset + len(pending) - len(kept), kept
        return end, b""

    def _lines_before(self, enough: int) -> int:
        """How many lines start before the split, or `enough` if there are more."""
        if not self.split.start:
            return 0
        count, top = 0, Split(self.split.file, 0, self.split.start)
        for _, chunk in LineReader(top, self.context.uncounted(), self.settings).chunks(CHUNK_BYTES):
            count += len(self.settings.endings.all(chunk))
            if count >= enough:
                return enough
        return count

    def _check_lengths(self, chunk: bytes, offsets: Offsets) -> None:
        for line, offset in zip(Lines(self, chunk, offsets, 0).as_bytes(), offsets, strict=True):
            if len(line) > self.settings.max_bytes:
                raise self._too_long(offset)

    def _too_long(self, offset: int) -> DataError:
        what = "line" if self.settings.endings is LINE_ENDS else "record"
        return too_large(f"{self.split.file.name}: the {what} at byte {offset}", self.settings.max_bytes)


def checked_head(stream: BinaryIO, settings: TextSettings, name: str) -> bytes:
    """A file's first bytes, if it can be text in the encoding."""
    head = stream.read(signatures.HEAD_BYTES)
    if not settings.is_raw:
        if kind := signatures.recognise(head):
            raise signatures.NotTextError(name, kind)
        if settings.endings.text != "\0":
            encodings.check_start(head, settings.encoding, name)
    return head
