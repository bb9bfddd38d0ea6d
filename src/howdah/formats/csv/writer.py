"""Pairs as the rows of a CSV file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

from howdah.columns import Pairs
from howdah.errors import JobError, brief
from howdah.formats.csv.rows import Dialect
from howdah.formats.rendering import dataclass_fields, to_text
from howdah.formats.text_writer import not_utf8, printable_columns, printed

if TYPE_CHECKING:
    from howdah.formats.csv import Csv

_FORMULA = re.compile(r"(?![-+]?\d+(\.\d*)?([eE][-+]?\d+)?\Z)[-+=@\t\r]")


class CsvWriter:
    """None is an empty cell, and an empty string is quoted, so that a database can tell them apart."""

    def __init__(self, stream: BinaryIO, format: Csv, dialect: Dialect) -> None:
        self._stream, self._format, self._dialect = stream, format, dialect
        self._needs_quotes = re.compile(f"[{re.escape(dialect.delimiter + (dialect.quote or ''))}\r\n]").search
        self._names = format.columns
        self._is_started = False
        if self._names is not None:
            self._start(self._names)

    def write(self, pairs: Pairs) -> None:
        if not self._write_columns(pairs):
            lines = [
                self._line(self._cells(*pair)) for pair in pairs.to_list() if pair[0] is not None or pair[1] is not None
            ]
            self._stream.write(b"".join(lines))

    def close(self) -> None:
        self._stream.close()

    def _write_columns(self, pairs: Pairs) -> bool:
        """The quick way, where Polars writes the same bytes."""
        delimiter = self._dialect.delimiter
        if self._dialect.quote != '"' or delimiter not in ",;\t|" or self._format.escape_formulas:
            return False
        columns = printable_columns(pairs)
        if not columns or all(column.has_nulls() for column in columns):
            return False
        if not self._is_started:
            self._start(None)
        if self._names is not None and len(self._names) != len(columns):
            return False
        self._stream.write(printed(columns, delimiter, "\n", "necessary"))
        return True

    def _start(self, names: Sequence[str] | None) -> None:
        self._names, self._is_started = names, True
        if names is not None and self._format.header is not False:
            self._stream.write(self._line(list(names)))
        elif self._format.header:
            raise JobError("The header needs names. Yield dicts, or give the format columns=[...].")

    def _cells(self, key: object, value: object) -> list[object]:
        named = _named(key, value)
        if not self._is_started:
            self._start(None if named is None else list(named))
        names = self._names
        if named is not None:
            if names is None or not named.keys() <= set(names):
                raise JobError(
                    f"The row {brief(named)} has fields that the first row lacks. Name all in Csv(columns=[...])."
                )
            return [named.get(name) for name in names]
        cells = [*_flattened(key), *_flattened(value)]
        if names is not None and len(cells) != len(names):
            raise JobError(f"The row {brief(cells)} does not have one cell for each of the columns {brief(names)}.")
        return cells

    def _line(self, cells: list[object]) -> bytes:
        texts = list(map(self._text, cells))
        if not any(texts):  # Otherwise it would be read as a blank line.
            texts[:1] = [self._text("")]
        try:
            return (self._dialect.delimiter.join(texts) + "\n").encode()
        except UnicodeError as error:
            raise not_utf8(cells, error) from None

    def _text(self, cell: object) -> str:
        if cell is None:
            return ""
        text, quote = cell if type(cell) is str else _cell_text(cell), self._dialect.quote
        if self._format.escape_formulas and _FORMULA.match(text):
            text = "'" + text
        if quote and (not text or self._needs_quotes(text)):
            return quote + text.replace(quote, quote * 2) + quote
        if not quote and self._needs_quotes(text):
            raise JobError(
                f"The cell {brief(text)} holds the delimiter or a line break, so it needs quotes. Leave out quote=None."
            )
        return text


def _cell_text(cell: object) -> str:
    try:
        return to_text(cell)
    except UnicodeError as error:
        raise not_utf8(cell, error) from None


def _named(key: object, value: object) -> Mapping[Any, Any] | None:
    """The row by column, if its value has named fields. The key's columns come first."""
    if value is None:
        key, value = None, key
    fields = value if isinstance(value, Mapping) else dataclass_fields(value)
    if fields is None or key is None:
        return fields
    cells = _flattened(key)
    row = {"key": cells[0]} if len(cells) == 1 else {f"key_{at}": cell for at, cell in enumerate(cells, 1)}
    if not row.keys().isdisjoint(fields):
        raise JobError(f"The key's columns, {brief(list(row))}, are in the value too. Yield None as the key.")
    return {**row, **fields}


def _flattened(side: object) -> list[object]:
    """A list is a row's cells, as when CSV is read. Within a row, it is one cell of JSON."""
    if isinstance(side, tuple | list):
        return [cell for field in side for cell in (_flattened(field) if isinstance(field, tuple) else [field])]
    return [] if side is None else [side]
