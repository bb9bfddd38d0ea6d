"""CSV and TSV, in and out."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar

from howdah.columns import Pairs
from howdah.conf import Configuration, keys
from howdah.errors import JobError, UsageError, brief
from howdah.formats.base import Batch, FrameBatch, InputFile, ReadContext, Split, Writer
from howdah.formats.csv.header import HEADER, Options
from howdah.formats.csv.rows import Dialect
from howdah.formats.csv.table import Table
from howdah.formats.rendering import to_text
from howdah.formats.text_writer import not_utf8, printable_columns, printed
from howdah.formats.textual import TextualInAndOut

_FORMULA = re.compile(r"(?![-+]?\d+(\.\d*)?([eE][-+]?\d+)?\Z)[-+=@\t\r]")


@dataclass(frozen=True, kw_only=True)
class Csv(TextualInAndOut):
    """In: a row's byte offset, and its cells: a dict if the columns have names, else a list. Out: a row for a pair."""

    header: bool | None = None
    """By default input has one, unless `columns` is given, and output has one if its columns have names."""
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    quote: str | None = '"'
    """None if quotes are plain text."""
    escape_formulas: bool = False
    """For output meant for a spreadsheet: put an apostrophe before text that it would run as a formula."""

    usual_delimiter: ClassVar[str] = ","

    def __post_init__(self) -> None:
        if self.quote is not None and (len(self.quote) != 1 or self.quote not in "\"'"):
            raise UsageError(f"quote must be '\"', \"'\" or None, not {brief(self.quote)}.")
        if self.columns is not None and (
            isinstance(self.columns, str) or not 0 < len(set(self.columns)) == len(self.columns)
        ):
            raise UsageError(f"columns must be a list of different names, not {brief(self.columns)}.")
        self._dialect(self.delimiter)

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        self._options(conf)
        return super().splittable(file, conf)

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return Table(split, context, self._options(context.conf)).batches()

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        return Table(split, context, self._options(context.conf)).frames()

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return _CsvWriter(self._encoded(stream, conf), self, self._dialect(self.delimiter))

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[Any]:
        """Dicts if the format was given a header or columns. Otherwise every row as a list, a header included."""
        has_header = self.columns is not None if self.header is None else self.header
        options = Options(
            self._dialect(self.delimiter), True, has_header, self.columns, self._output_settings(context.conf)
        )
        for batch in Table(Split.whole(file), context, options).batches():
            yield from batch.values

    def _options(self, conf: Configuration) -> Options:
        named = self.delimiter or conf.get(keys.DELIMITER)
        has_header = conf.flag(HEADER, self.columns is None) if self.header is None else self.header
        return Options(self._dialect(named), bool(named), has_header, self.columns, self.settings(conf))

    def _dialect(self, named: str | None) -> Dialect:
        delimiter = "\t" if named in ("\\t", "tab") else named or self.usual_delimiter
        if len(delimiter) != 1 or delimiter in ("\r", "\n", self.quote):
            raise UsageError(f"--delimiter must be one character, such as ';', or the word tab: not {brief(named)}.")
        return Dialect(delimiter, self.quote)


class Tsv(Csv):
    """CSV with tabs."""

    usual_delimiter = "\t"


class _CsvWriter:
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


def _fields(item: object) -> Mapping[Any, Any] | None:
    if isinstance(item, Mapping):
        return item
    if dataclasses.is_dataclass(item):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    return None


def _named(key: object, value: object) -> Mapping[Any, Any] | None:
    """The row by column, if its value has named fields. The key's columns come first."""
    if value is None:
        key, value = None, key
    fields = _fields(value)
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
