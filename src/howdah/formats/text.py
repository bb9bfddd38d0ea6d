"""Lines of text: the default format, in and out."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from howdah.columns import Items, Pairs, shapes
from howdah.columns.streamed import Streamed
from howdah.conf import Configuration, keys
from howdah.errors import JobError, brief
from howdah.formats import codecs
from howdah.formats.base import Batch, FrameBatch, InputFile, InputFormat, OutputFormat, ReadContext, Split, Writer
from howdah.formats.lines import LineReader
from howdah.formats.rendering import to_text
from howdah.lazy import pl


class Text(InputFormat, OutputFormat):
    """In: a line's byte offset, and the line without its ending. Out: key, tab, value."""

    streams_values = True

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return codecs.for_file(file.uri.name) is None

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return LineReader(split, context).batches()

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        return LineReader(split, context).frames()

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        codec = codecs.for_output(conf)
        return _TextWriter(codec.writer(stream) if codec else stream, conf[keys.OUTPUT_SEPARATOR])

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[tuple[str, str | None]]:
        separator = context.conf[keys.OUTPUT_SEPARATOR]
        for batch in self.read(Split.whole(file), context):
            for line in batch.values:
                key, found, value = line.partition(separator)
                yield key, value if found else None


class _TextWriter:
    def __init__(self, stream: BinaryIO, separator: str) -> None:
        self._stream = stream
        self._separator = separator.encode()

    def write(self, pairs: Pairs) -> None:
        if len(self._separator) == 1 and (columns := _printable_columns(pairs)):
            text = io.BytesIO()
            frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
            frame.write_csv(text, include_header=False, separator=self._separator.decode(), quote_style="never")
            self._stream.write(text.getvalue())
        else:
            self._write_objects(pairs.to_list())

    def close(self) -> None:
        self._stream.close()

    def _write_objects(self, pairs: list[tuple[Any, Any]]) -> None:
        lines: list[bytes] = []
        for key, value in pairs:
            if type(value) is Streamed:
                self._stream.write(b"".join(lines))
                lines.clear()
                self._write_streamed(key, value)
            elif key is not None and value is not None:
                lines.append(self._bytes(key) + self._separator + self._bytes(value) + b"\n")
            elif key is not None or value is not None:
                lines.append(self._bytes(value if key is None else key) + b"\n")
        self._stream.write(b"".join(lines))

    def _write_streamed(self, key: object, value: Streamed) -> None:
        before = b"" if key is None else self._bytes(key) + self._separator
        fields = iter(value.fields)
        while some := tuple(islice(fields, 1024)):
            self._stream.write(before + self._bytes(some))
            before = self._separator
        self._stream.write(b"\n")

    def _bytes(self, item: object) -> bytes:
        if isinstance(item, tuple):
            return self._separator.join(map(self._bytes, item))
        if isinstance(item, bytes | bytearray):
            return bytes(item)
        try:
            return to_text(item).encode()
        except UnicodeError as error:
            raise JobError(f"{brief(item)} cannot be written as UTF-8 text: {error}.") from None


def _printable_columns(pairs: Pairs) -> list[pl.Series] | None:
    """Columns that Polars prints just as Python would, if every pair has the same fields."""
    sides = [side for side in pairs if side.shape != shapes.NONE]
    if not all(map(_has_fixed_fields, sides)):
        return None
    return [
        column
        if column.dtype in (pl.String, pl.Int64, pl.Date)
        else pl.Series(list(map(to_text, column.to_list())), dtype=pl.String)
        for side in sides
        for column in side.columns
    ]


def _has_fixed_fields(side: Items) -> bool:
    shape = side.shape
    if shape is None or shape == shapes.PICKLED or shapes.BYTES in shapes.leaves(shape):
        return False
    return isinstance(shape, tuple) or not side.columns[0].has_nulls()
