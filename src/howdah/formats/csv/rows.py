"""Rows from lines: a quoted cell may hold line breaks, so a row may be many lines."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from howdah.errors import DataError
from howdah.formats.base import too_large
from howdah.formats.lines import Bad, Lines

# The module's own limit, of 128 KiB a cell, can only be set for the whole process.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
_NO_QUOTING = "If quotes in this file are plain text, give the format quote=None."


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None
    skips_spaces: bool = False
    """At the start of a cell."""

    def parse(self, lines: Iterator[str] | list[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.skips_spaces,
            strict=True,
        )

    def one_row_each(self, lines: Lines) -> list[list[str]] | None:
        """The quick way, if every line decodes and is a whole row."""
        texts, delimiter = lines.as_text(), self.delimiter
        if texts is None:
            return None
        if not (self.skips_spaces or (self.quote and self.quote.encode() in lines.data)):
            return [text.split(delimiter) for text in texts]
        try:
            rows = list(self.parse(texts))
        except csv.Error:
            return None
        return rows if len(rows) == len(texts) else None


class RowParser:
    """Hands out runs of lines that each begin a row, and parses those that the quick way cannot."""

    def __init__(self, runs: Iterator[Lines], dialect: Dialect) -> None:
        self.dialect = dialect
        self._runs = runs
        self._rest: tuple[Lines, int] | None = None
        """A run that has been begun, and how many of its lines have been parsed."""

    def next_run(self) -> Lines | None:
        rest, self._rest = self._rest, None
        if rest and rest[1] < len(rest[0].offsets):
            return rest[0].after(rest[1])
        return next(self._runs, None)

    def rows(self, lines: Lines) -> Iterator[tuple[int, list[str] | Bad]]:
        """The rows that start in `lines`, each with its line, but for those that have nothing but delimiters."""
        taken = bytearray()
        parsed = self.dialect.parse(self._feed(lines, taken))
        line, delimiter = 0, self.dialect.delimiter
        while line < len(lines.offsets):
            taken.clear()
            row = self._next_row(parsed, lines, line, taken)
            if isinstance(text := lines.decoded(bytes(taken).rstrip(b"\r\n")), Bad):
                yield line, text
            elif text.strip(delimiter):
                yield line, row if isinstance(row, list) else Bad(row, text)
            assert self._rest is not None
            line = self._rest[1] if self._rest[0] is lines else len(lines.offsets)

    def _next_row(self, parsed: Iterator[list[str]], lines: Lines, line: int, taken: bytearray) -> list[str] | str:
        """The cells, or what is wrong with a line. An error within a row of several lines hides where rows start."""
        try:
            return next(parsed)
        except csv.Error as error:
            is_unclosed = "end of data" in str(error)
            if is_unclosed or len(taken.splitlines()) > 1:
                raise DataError(
                    f"{lines.place(line)}: a quote opens in this row, and does not close at the end of a cell. "
                    f"Correct the row. {_NO_QUOTING}"
                ) from None
            return f"text follows a closing quote. Check --delimiter. {_NO_QUOTING}"
        except _TooLongError:
            limit = lines.reader.settings.max_bytes
            raise too_large(f"{lines.place(line)}: the row, whose quote may be unclosed,", limit) from None

    def _feed(self, first: Lines, taken: bytearray) -> Iterator[str]:
        limit = first.reader.settings.max_bytes
        for lines in chain([first], self._runs):
            for count, line in enumerate(lines.data.splitlines(keepends=True), 1):
                self._rest = lines, count
                if taken and len(taken) + len(line.rstrip(b"\r\n")) > limit:
                    raise _TooLongError
                taken += line
                yield line.decode(errors="surrogateescape")


class _TooLongError(Exception):
    pass
