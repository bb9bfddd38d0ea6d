"""Between runs of lines and columns of bytes. Lines need not be UTF-8."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from howdah.columns.items import Numbers
from howdah.formats.endings import LINE_ENDS
from howdah.formats.text_writer import printed
from howdah.lazy import np, pl


class Cut(NamedTuple):
    """Where a line divides into a key and a value: at the separator that follows so many fields."""

    separator: bytes = b"\t"
    fields: int = 1


class Lines:
    """Of bytes in which every line ends with LF."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.ends = _places(data, b"\n")
        self.starts = np.append(0, self.ends[:-1] + 1)

    def __len__(self) -> int:
        return len(self.ends)

    def between(self, starts: Numbers, ends: Numbers) -> pl.Series:
        lengths = np.maximum(ends - starts, 0)
        return pl.select(pl.lit(pl.Series([self.data])).bin.slice(pl.Series(starts), pl.Series(lengths))).to_series()

    def separators(self, separator: bytes, *, may_overlap: bool = False) -> Separators:
        places = np.append(_places(self.data, separator, may_overlap=may_overlap), len(self.data))
        has_one_each = len(places) == len(self) + 1 and np.all((self.starts <= places[:-1]) & (places[:-1] < self.ends))
        return Separators(places, np.arange(len(self)) if has_one_each else places.searchsorted(self.starts), self.ends)

    def key_ends(self, cut: Cut) -> Numbers:
        """A line with too few separators is all key."""
        return self.separators(cut.separator).nth(cut.fields)

    def pairs(self, cut: Cut) -> tuple[pl.Series, pl.Series]:
        key_ends = self.key_ends(cut)
        return self.between(self.starts, key_ends), self.between(key_ends + len(cut.separator), self.ends)

    def rejoined(self, cut: Cut, separator: bytes) -> bytes:
        """Each line as its key, this separator, and its value."""
        if separator == cut.separator and np.all(self.key_ends(cut) < self.ends):
            return self.data
        return joined(self.pairs(cut), separator)


class Separators(NamedTuple):
    places: Numbers
    """Of all the separators, and then the end of the data."""
    firsts: Numbers
    """For each line, the first of the places that is not before it."""
    ends: Numbers

    def nth(self, number: int) -> Numbers:
        """Where each line has that separator, from 1, or else where it ends."""
        found: Numbers = np.minimum(self.places.take(self.firsts + (number - 1), mode="clip"), self.ends)
        return found


def joined(columns: Sequence[pl.Series], separator: bytes = b"\t") -> bytes:
    """A line for each row."""
    try:
        texts = [column.cast(pl.String) for column in columns]
        between = separator.decode()
    except (pl.exceptions.ComputeError, UnicodeDecodeError):  # Polars writes only UTF-8.
        rows = zip(*(column.cast(pl.Binary).to_list() for column in columns), strict=True)
        return b"".join(separator.join(row) + b"\n" for row in rows)
    if len(separator) != 1:
        texts, between = pl.select(pl.concat_str(texts, separator=between)).get_columns(), "\t"
    return printed(texts, between, "\n", "never")


def with_line_feeds(data: bytes) -> bytes:
    """Hadoop ends a line at LF, CR or CRLF, and the last may have no ending."""
    data = LINE_ENDS.uniform(data)
    return data if data.endswith(b"\n") or not data else data + b"\n"


def _places(data: bytes, wanted: bytes, *, may_overlap: bool = False) -> Numbers:
    if len(wanted) == 1:
        return np.flatnonzero(np.frombuffer(data, np.uint8) == wanted[0])
    pattern = b"(?=%b)" % re.escape(wanted) if may_overlap else re.escape(wanted)
    return np.fromiter(map(re.Match.start, re.finditer(pattern, data)), np.int64)


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
