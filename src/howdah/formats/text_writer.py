"""Pairs as lines of text."""

from __future__ import annotations

import io
from itertools import islice
from typing import Any, BinaryIO, Literal

from howdah.columns import Items, Pairs, shapes
from howdah.columns.streamed import Streamed
from howdah.errors import JobError, brief
from howdah.formats.rendering import to_text
from howdah.lazy import pl


class TextWriter:
    def __init__(self, stream: BinaryIO, separator: str, ending: str) -> None:
        self._stream = stream
        self._separator = separator.encode()
        self._ending = ending.encode()

    def write(self, pairs: Pairs) -> None:
        if len(self._separator) == 1 and (columns := printable_columns(pairs)):
            self._stream.write(printed(columns, self._separator.decode(), self._ending.decode(), "never"))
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
                lines.append(self._bytes(key) + self._separator + self._bytes(value) + self._ending)
            elif key is not None or value is not None:
                lines.append(self._bytes(value if key is None else key) + self._ending)
        self._stream.write(b"".join(lines))

    def _write_streamed(self, key: object, value: Streamed) -> None:
        before = b"" if key is None else self._bytes(key) + self._separator
        fields = iter(value.fields)
        while some := tuple(islice(fields, 1024)):
            self._stream.write(before + self._bytes(some))
            before = self._separator
        self._stream.write(self._ending)

    def _bytes(self, item: object) -> bytes:
        if isinstance(item, tuple):
            return self._separator.join(map(self._bytes, item))
        if isinstance(item, bytes | bytearray):
            return bytes(item)
        try:
            return to_text(item).encode()
        except UnicodeError as error:
            raise not_utf8(item, error) from None


def printed(columns: list[pl.Series], separator: str, ending: str, quoting: Literal["never", "necessary"]) -> bytes:
    text = io.BytesIO()
    frame = pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
    frame.write_csv(text, include_header=False, separator=separator, line_terminator=ending, quote_style=quoting)
    return text.getvalue()


def printable_columns(pairs: Pairs) -> list[pl.Series] | None:
    """Columns that Polars prints just as Python would, if every pair has the same fields."""
    sides = [side for side in pairs if side.shape != shapes.NONE]
    if not all(map(_has_fixed_fields, sides)):
        return None
    try:
        return [_printable(column) for side in sides for column in side.columns]
    except pl.exceptions.PolarsError:  # Bytes that are not UTF-8.
        return None


def _printable(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Int64, pl.Date):
        return column
    if column.dtype == pl.Binary:
        return column.cast(pl.String)
    return pl.Series([None if item is None else to_text(item) for item in column.to_list()], dtype=pl.String)


def _has_fixed_fields(side: Items) -> bool:
    shape = side.shape
    if shape is None or shape == shapes.PICKLED:
        return False
    return isinstance(shape, tuple) or not side.columns[0].has_nulls()


def not_utf8(item: object, error: UnicodeError) -> JobError:
    return JobError(f"{brief(item)} cannot be written as UTF-8 text: {error}.")
