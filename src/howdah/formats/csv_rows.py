"""Rows from lines: a quoted cell may hold line breaks, so a row may be many lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from howdah.errors import DataError
from howdah.formats.base import InputFile, ReadContext, Split, too_large
from howdah.formats.endings import LINE_ENDS
from howdah.formats.lines import Bad, LineReader, Lines
from howdah.formats.textual import TextSettings
from howdah.units import KIB

# The module's own limit, of 128 KiB a cell, can only be set for the whole process.
csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
_SCAN_BYTES = 256 * KIB
_NO_QUOTING = "If quotes in this file are plain text, give the format quote=None."


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None

    def parse(self, lines: Iterator[str] | list[str]) -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote, quoting=quoting, strict=True)  # type: ignore[arg-type]

    def one_row_each(self, lines: Lines) -> list[list[str]] | None:
        """The quick way, if every line decodes and is a whole row."""
        texts, delimiter = lines.as_text(), self.delimiter
        if texts is None:
            return None
        if not self.quote or self.quote.encode() not in lines.data:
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

    def skip_line(self, lines: Lines) -> None:
        self._rest = lines, 1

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


def row_start(
    file: InputFile, start: int, stop: int, dialect: Dialect, settings: TextSettings, context: ReadContext
) -> int:
    """The first line at or after `start` that is certainly not inside a quoted cell, or `stop` if that comes first.

    Were a line inside a cell, the next quote that is not doubled would end the cell, within the limit on a record.
    If it does not, either the line starts a row, or the task that reads the lines before it fails. Neighbouring
    splits find the same line, so each row has one reader.
    """
    if not dialect.quote or start in (0, file.size):
        return start
    quote = dialect.quote.encode()
    lone_quote = re.compile(b"(?:[^%b]++|%b{2})*+%b" % ((re.escape(quote),) * 3))
    cell_ends = dialect.delimiter.encode(settings.encoding, "replace"), b"\r", b"\n"
    candidate = None
    for offset, chunk in LineReader(Split(file, start, file.size - start), context, settings).chunks(_SCAN_BYTES):
        candidate, at = offset if candidate is None else candidate, 0
        while candidate < stop and quote in chunk and (found := lone_quote.match(chunk, at)):
            could_close = found.end() == len(chunk) or chunk.startswith(cell_ends, found.end())
            if not could_close or offset + found.end() - candidate > settings.max_bytes:
                return candidate
            at = LINE_ENDS.first(chunk, found.end()) or len(chunk)
            candidate = offset + at
        if candidate >= stop or offset + len(chunk) - candidate > settings.max_bytes:
            break
    return stop if candidate is None else min(candidate, stop)
