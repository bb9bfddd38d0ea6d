"""CSV and TSV, in and out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar

from howdah.conf import Configuration, keys
from howdah.errors import UsageError, brief
from howdah.formats.base import Batch, FrameBatch, InputFile, ReadContext, Split, Writer
from howdah.formats.csv.header import HEADER, Options
from howdah.formats.csv.rows import Dialect
from howdah.formats.csv.table import Table
from howdah.formats.csv.writer import CsvWriter
from howdah.formats.textual import TextualInAndOut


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
        return CsvWriter(self._encoded(stream, conf), self, self._dialect(self.delimiter))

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
