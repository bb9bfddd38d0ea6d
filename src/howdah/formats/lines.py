"""Cutting a split into lines, which end as in Hadoop: at LF, CR or CRLF."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO

from howdah.conf import keys
from howdah.errors import DataError
from howdah.formats import codecs
from howdah.formats.base import Batch, FrameBatch, Place, ReadContext, RecordError, Split
from howdah.fs import Storage
from howdah.lazy import np, pl
from howdah.units import KIB, MIB, format_size

CHUNK_BYTES = 64 * KIB
_READ_AHEAD_BYTES = 4 * KIB
# A CR at the very end of what has been read may be the first half of a CRLF.
_CERTAIN_LINE_END = re.compile(rb"\r?\n|\r(?=[^\n])")


class LineReader:
    """The lines that start within a split, keyed by offset."""

    def __init__(self, split: Split, context: ReadContext) -> None:
        self._split = split
        self._context = context
        self._first_offset = 0
        self._earlier_lines: int | None = None

    def batches(self) -> Iterator[Batch]:
        lines_read = 0
        for offset, chunk in self.chunks(CHUNK_BYTES):
            offsets, count = _line_offsets(chunk, offset), lines_read
            lines_read += len(offsets)
            if offset == 0:
                chunk = chunk.removeprefix(BOM_UTF8)
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if not chunk:
                continue

            def place(index: int, offsets: list[int] = offsets, count: int = count) -> Place:
                return self.place(count + index, offsets[index])

            try:
                lines = chunk.decode().split("\n")
            except UnicodeDecodeError:
                yield from self._line_by_line(Batch(offsets, chunk.splitlines(), place))
            else:
                del lines[len(offsets) :]
                yield Batch(offsets, lines, place)

    def frames(self) -> Iterator[FrameBatch]:
        lines_read = 0
        for offset, chunk in self.chunks(4 * MIB):
            ends = _line_ends(chunk) + 1
            offsets, count = pl.Series("offset", np.append(0, ends[ends < len(chunk)]) + offset), lines_read
            lines_read += len(offsets)
            if offset == 0:
                chunk = chunk.removeprefix(BOM_UTF8)
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if not chunk:
                continue

            def place(index: int, offsets: pl.Series = offsets, count: int = count) -> Place:
                return self.place(count + index, offsets[index])

            try:
                text = pl.Series("line", [chunk]).cast(pl.String)
            except pl.exceptions.PolarsError:
                for batch in self._line_by_line(Batch(offsets.to_list(), chunk.splitlines(), place)):
                    yield FrameBatch(pl.DataFrame({"offset": batch.keys, "line": batch.values}), batch.place)
            else:
                yield FrameBatch(
                    pl.DataFrame([offsets, text.str.split("\n")[0].head(len(offsets)).alias("line")]), place
                )

    def place(self, index: int, offset: int) -> Place:
        """Of the split's line at an index. Its number costs a read of the file up to the split, once."""
        if self._earlier_lines is None:
            uncounted = ReadContext(Storage(self._context.conf))
            before = LineReader(Split(self._split.file, 0, self._first_offset), uncounted)
            chunks = before.chunks(4 * MIB) if self._first_offset else ()
            self._earlier_lines = sum(len(_line_ends(chunk)) for _, chunk in chunks)
        return Place(self._split.file.name, self._earlier_lines + index + 1, offset)

    def chunks(self, size: int) -> Iterator[tuple[int, bytes]]:
        """Runs of whole lines, of about `size` bytes, each with its offset."""
        split = self._split
        max_bytes = self._context.conf.size(keys.MAX_RECORD_BYTES)
        end = 1 << 62 if codecs.for_file(split.file.uri.name) else split.end
        with self._context.open_decompressed(split.file) as stream:
            offset, pending = _skip_to_line_start(stream, split.start, end) if split.start else (0, b"")
            self._first_offset = offset
            while offset < end:
                # Reads double while a line stays unfinished, so that a long one takes linear time.
                data = stream.read(max(min(size, end - offset), len(pending), _READ_AHEAD_BYTES))
                pending += data
                if len(pending) > max_bytes and not _CERTAIN_LINE_END.search(pending, 0, max_bytes + 2):
                    raise DataError(
                        f"{split.file.name}: the line at byte {offset} is longer than {format_size(max_bytes)}. "
                        "If the file is text with lines that long, raise --max-record-size."
                    )
                if last := _CERTAIN_LINE_END.search(pending, max(0, end - offset - 1)):
                    cut = last.end()
                else:
                    cut = max(pending.rfind(b"\n"), pending.rfind(b"\r", 0, -1)) + 1 if data else len(pending)
                if cut:
                    yield offset, pending[:cut]
                elif not data:
                    return
                offset, pending = offset + cut, pending[cut:]

    def _line_by_line(self, raw: Batch) -> Iterator[Batch]:
        for index, line in enumerate(raw.values):
            try:
                text = line.decode()
            except UnicodeDecodeError as error:
                problem = (
                    f"byte {line[error.start]:#04x} is not UTF-8. "
                    "Name the file's encoding with --encoding, such as gb18030, shift_jis, cp1252 or utf-16."
                )
                self._context.bad_record(RecordError(raw.place(index), problem, line))
            else:
                yield Batch([raw.keys[index]], [text], lambda _, index=index: raw.place(index))  # type: ignore[misc]


def _skip_to_line_start(stream: BinaryIO, start: int, end: int) -> tuple[int, bytes]:
    """The offset of the first line that starts at or after `start`, and the bytes already read from there."""
    offset, pending = stream.seek(start - 1), b""
    while offset < end and (data := stream.read(_READ_AHEAD_BYTES if offset < start else CHUNK_BYTES)):
        pending += data
        if found := _CERTAIN_LINE_END.search(pending):
            return offset + found.end(), pending[found.end() :]
        offset, pending = offset + len(pending) - 1, pending[-1:]
    return end, b""


def _line_ends(chunk: bytes) -> np.ndarray:
    """The index of each line ending's last byte."""
    data = np.frombuffer(chunk, np.uint8)
    ends = data == ord("\n")
    if b"\r" in chunk:
        ends |= (data == ord("\r")) & ~np.append(ends[1:], False)
    return np.flatnonzero(ends)


def _line_offsets(chunk: bytes, offset: int) -> list[int]:
    offsets: list[int] = [offset, *(_line_ends(chunk) + (offset + 1)).tolist()]
    if offsets[-1] == offset + len(chunk):
        offsets.pop()
    return offsets
