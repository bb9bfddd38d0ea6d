"""Where a split of a CSV file begins, when a line may be in the middle of a quoted cell.

Were a line inside a cell, the next quote that is not doubled would end that cell, within the limit on a record.
If it does not, then either the line starts a row, or the task that reads the lines before it fails. So a split
begins at the first such line, its neighbour ends there, and each row has one reader.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from howdah.formats.base import InputFile, ReadContext, Split
from howdah.formats.csv.rows import Dialect
from howdah.formats.endings import LINE_ENDS
from howdah.formats.lines import LineReader
from howdah.formats.textual import TextSettings
from howdah.units import KIB

_SCAN_BYTES = 256 * KIB


@dataclass
class RowStarts:
    file: InputFile
    dialect: Dialect
    settings: TextSettings
    context: ReadContext
    _clear: range = field(default=range(0), compare=False)
    """Whole lines that are known to have no lone quote."""
    _latest: ClassVar[RowStarts | None] = None

    @classmethod
    def of(cls, file: InputFile, dialect: Dialect, settings: TextSettings, context: ReadContext) -> RowStarts:
        """A task's splits of one file share what has been found, since a sample has thousands."""
        starts, latest = cls(file, dialect, settings, context), cls._latest
        cls._latest = starts = latest if latest and latest == starts else starts
        return starts

    def first(self, start: int, stop: int) -> int:
        """The first line at or after `start` that certainly starts a row, or `stop` if that comes first."""
        if not self.dialect.quote or start in (0, self.file.size):
            return start
        line, _ = next(self._chunks(start, 1), (stop, b""))
        return min(stop, self._certain(line, stop, self.dialect.quote.encode())) if line < stop else stop

    def _certain(self, line: int, stop: int, quote: bytes) -> int:
        lone_quote = re.compile(b"(?:[^%b]++|%b{2})*+%b" % (quote, quote, quote))
        cell_ends = self.dialect.delimiter.encode(self.settings.encoding, "replace"), b"\r", b"\n"
        for offset, chunk in self._chunks(self._clear.stop if line in self._clear else line, _SCAN_BYTES):
            at = 0
            while line < stop and quote in chunk and (found := lone_quote.match(chunk, at)):
                could_close = found.end() == len(chunk) or chunk.startswith(cell_ends, found.end())
                if not could_close or offset + found.end() - line > self.settings.max_bytes:
                    return line
                at = LINE_ENDS.first(chunk, found.end()) or len(chunk)
                line = offset + at
            if line >= stop:
                break
            self._clear = range(line, offset + len(chunk))
            if len(self._clear) > self.settings.max_bytes:
                break
        return line

    def _chunks(self, start: int, size: int) -> Iterator[tuple[int, bytes]]:
        rest = Split(self.file, start, self.file.size - start)
        return LineReader(rest, self.context.uncounted(), self.settings).chunks(size)
