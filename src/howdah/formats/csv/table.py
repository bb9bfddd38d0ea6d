"""Reading a split of a CSV file: its header, and then its rows as records or as frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import repeat
from typing import Any, TypeVar

from howdah.errors import brief
from howdah.formats.base import Batch, FrameBatch, ReadContext, Split
from howdah.formats.csv.header import TITLE_ADVICE, Options, first_row
from howdah.formats.csv.rows import Dialect, RowParser
from howdah.formats.csv.splitting import RowStarts
from howdah.formats.endings import LINE_ENDS
from howdah.formats.lines import CHUNK_BYTES, Bad, LineReader, Lines
from howdah.formats.textual import NO_LIMIT
from howdah.lazy import np, pl

T = TypeVar("T")
_SMALLEST_FOR_POLARS = 16_384


class Table:
    def __init__(self, split: Split, context: ReadContext, options: Options) -> None:
        self._split, self._context, self._options = split, context, options
        self._dialect = options.dialect
        self._names: Sequence[str] = ()
        self._is_named = options.has_header or options.columns is not None
        self._is_ragged = False

    def batches(self) -> Iterator[Batch]:
        self._is_ragged = not self._is_named
        for batch in self._read(CHUNK_BYTES, self._quick_batch, lambda rows: rows):
            if self._is_named:
                batch = batch._replace(values=list(map(dict, map(zip, repeat(self._names), batch.values))))
            yield batch

    def frames(self) -> Iterator[FrameBatch]:
        return self._read(self._context.frame_bytes, self._quick_frame, self._frame)

    def _read(self, size: int, quick: Callable[[Lines], T | None], convert: Callable[[Batch], T]) -> Iterator[T]:
        split, settings = self._split, self._options.settings
        # A long file's first row is read apart if it can be, since finding it in a whole frame is slow.
        is_short = split.file.size <= CHUNK_BYTES or not settings.can_split(split.file)
        is_whole = split.start == 0 and split.end >= split.file.size and is_short
        top = LineReader(Split.whole(split.file), self._context if is_whole else self._context.uncounted(), settings)
        with closing(top.runs(size if is_whole else 1)) as runs:
            parser = RowParser(runs, self._dialect)
            if not (first := first_row(parser, self._options)):
                return
            self._dialect, self._names = parser.dialect, first.names
            start, end = (0, NO_LIMIT) if is_whole else self._range()
            if not self._options.has_header and start <= first.lines.offsets[0] < end:
                yield from map(convert, first.lines.sifted([(0, self._checked(first.cells))]))
            if not is_whole:
                start = max(start, body.offsets[0]) if (body := parser.next_run()) else end
                own = LineReader(
                    split._replace(start=start, length=end - start), self._context, settings._replace(skip_lines=0)
                )
                parser = RowParser(own.runs(size) if start < end else iter(()), self._dialect)
            while lines := parser.next_run():
                if whole := quick(lines):
                    yield whole
                else:
                    rows = ((line, self._checked(row)) for line, row in parser.rows(lines) if not self._is_blank(row))
                    yield from map(convert, lines.sifted(rows))

    def _range(self) -> tuple[int, int]:
        file, end = self._split.file, self._split.end
        starts = RowStarts.of(file, self._dialect, self._options.settings, self._context)
        start = starts.first(self._split.start, end)
        return start, starts.first(end, file.size) if start < end else start

    def _is_blank(self, row: list[str] | Bad) -> bool:
        return isinstance(row, list) and len(row) == 1 < len(self._names) and not row[0].strip()

    def _checked(self, row: list[str] | Bad) -> list[str] | Bad:
        if isinstance(row, Bad) or self._is_ragged or len(row) == len(self._names):
            return row
        return Bad(
            f"the row has {len(row)} cell{'s' * (len(row) > 1)}, and the columns are {brief(self._names, 100)}. "
            f"Check --delimiter. {TITLE_ADVICE}",
            self._dialect.delimiter.join(row),
        )

    def _quick_batch(self, lines: Lines) -> Batch | None:
        rows, width = self._dialect.one_row_each(lines), len(self._names)
        if rows is None or set(map(len, rows)) != {width} or not all(map(any, rows)):
            return None
        return lines.batch(rows)

    def _quick_frame(self, lines: Lines) -> FrameBatch | None:
        if (frame := _parsed_by_polars(lines, self._dialect, self._names)) is not None:
            return FrameBatch(frame, lines.place)
        batch = self._quick_batch(lines)
        return batch and self._frame(batch)

    def _frame(self, rows: Batch) -> FrameBatch:
        columns = zip(self._names, zip(*rows.values, strict=True), strict=True)
        return FrameBatch(pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns]), rows.place)


def _parsed_by_polars(lines: Lines, dialect: Dialect, names: Sequence[str]) -> pl.DataFrame | None:
    """Polars is lenient, so what it reads only counts if every line is a correct row, which it cannot misread."""
    if len(lines.data) < _SMALLEST_FOR_POLARS or not dialect.delimiter.isascii() or dialect.skips_spaces:
        return None
    data = LINE_ENDS.uniform(lines.data)
    quote = dialect.quote if dialect.quote and dialect.quote.encode() in data else None
    # A first line of our own keeps Polars from taking the data's first bytes for a codec's or a byte order mark.
    data = b"%b\n%b" % (dialect.delimiter.join("_" * len(names)).encode(), data)
    schema = {str(at): pl.String for at in range(len(names))}  # It would take a name such as ^x$ for a pattern.
    try:
        if quote and not _are_quoted_rows(lines, dialect.delimiter, quote, len(names)):
            return None
        frame = pl.read_csv(data, has_header=False, schema=schema, separator=dialect.delimiter, quote_char=quote)
    except pl.exceptions.PolarsError:
        return None
    frame = frame.slice(1).fill_null("").rechunk()
    if frame.height != len(lines.offsets):
        return None
    filled = sum(column.str.len_bytes().to_numpy() for column in frame)
    if not np.all(filled):
        return None
    if not quote and not _are_line_lengths(filled + len(names), data):
        return None
    frame.columns = list(names)
    return frame


def _are_line_lengths(lengths: Any, data: bytes) -> bool:
    """Of the lines after the first. Without quotes, a correct row is its cells, each with a delimiter or an ending."""
    ends = np.cumsum(lengths, dtype=np.int64) + data.index(b"\n")
    if ends[-1] != len(data) - data.endswith(b"\n"):
        return False
    return bool(np.all(np.frombuffer(data, np.uint8)[ends[:-1]] == ord("\n")))


def _are_quoted_rows(lines: Lines, delimiter: str, quote: str, width: int) -> bool:
    delimiter, quote = (f"\\x{ord(character):02x}" for character in (delimiter, quote))
    cell = f"(?:{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{delimiter}]*)"
    text = lines.as_series()
    return text is not None and text.str.contains(f"^{cell}(?:{delimiter}{cell}){{{width - 1}}}$").all()
