"""Sorting and partitioning by a key's fields, as KeyFieldBasedComparator and KeyFieldBasedPartitioner do."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from howdah.columns.frames import from_columns
from howdah.columns.items import Numbers
from howdah.errors import UsageError
from howdah.lazy import np, pl
from howdah.shuffle.partition import hashes
from howdah.streaming.lines import Lines, joined

_POSITION = r"(\d{1,9})(?:\.(\d{1,9}))?([nr]*)"
_KEY_OPTION = re.compile(f"-k{_POSITION}(?:,{_POSITION})?")
_EXACT_DIGITS = 18


class Span(NamedTuple):
    """One `-k`. Fields and bytes count from 1, and a last one of 0 means the end."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    letters: str = ""


def parse_spans(options: str, described: str) -> tuple[Span, ...]:
    spans, common = [], ""
    for word in re.sub(r"-k\s+", "-k", options).split():
        found = _KEY_OPTION.fullmatch(word)
        if word in ("-n", "-r", "-nr"):
            common += word[1:]
        elif found and int(found[1]) and int(found[2] or 1):
            numbers = int(found[1]), int(found[2] or 1), int(found[4] or 0), int(found[5] or 0)
            spans.append(Span(*numbers, found[3] + (found[6] or "")))
        else:
            raise UsageError(f"{described}: Hadoop has no option {word}. It has -n, -r, -nr and -k, as in -k2,2nr.")
    return tuple(span._replace(letters=span.letters or common) for span in spans or ([Span()] if common else []))


@dataclass(frozen=True)
class KeyFields:
    spans: tuple[Span, ...] = ()
    separator: bytes = b"\t"

    @property
    def descending(self) -> bool | tuple[bool, ...]:
        """For each of the `sort_columns`."""
        flags = ["r" in span.letters for span in self.spans for _ in range(2 if "n" in span.letters else 1)]
        return (*flags, False) if flags else False

    def sort_columns(self, keys: pl.Series) -> list[pl.Series]:
        """Columns that sort as the comparator does. The last is the key, so that equal keys stay together."""
        columns = []
        for span, field in zip(self.spans, self._fields(keys), strict=True):
            columns += _number_columns(field) if "n" in span.letters else [field]
        return [*columns, keys]

    def hashes(self, keys: pl.Series) -> Numbers:
        """Java decodes the key first, so what is not UTF-8 counts as the replacement character."""
        text = as_text(keys)
        if not self.spans:
            return _string_hashes(text)
        first, *others = (field.fill_null(b"") for field in self._fields(text.cast(pl.Binary)))
        return _hashes_from_zero(sum(others, first))

    def _fields(self, keys: pl.Series) -> Iterator[pl.Series]:
        """Null where a key ends before the span starts."""
        if not self.spans:
            return
        lines = Lines(joined([keys]))
        separators = lines.separators(self.separator, may_overlap=True)
        # Hadoop's offsets slip by this much for each field, when the separator has several bytes.
        slip = len(self.separator) - 1

        def start_of(field: int) -> Numbers:
            return lines.starts if field == 1 else separators.nth(field - 1) + 1 + slip * (field - 1)

        for span in self.spans:
            starts, ends = start_of(span.first_field) + (span.first_byte - 1), lines.ends
            if span.last_field and span.last_byte:
                ends = np.minimum(ends, start_of(span.last_field) + span.last_byte)
            elif span.last_field:
                ends = np.minimum(ends, separators.nth(span.last_field) + slip * (span.last_field - 1))
            field, is_present = lines.between(starts, ends), starts < lines.ends
            yield field if is_present.all() else pl.select(pl.when(pl.Series(is_present)).then(field)).to_series()


def text_hashes(column: pl.Series) -> Numbers:
    """Java's hash of Text."""
    with contextlib.suppress(pl.exceptions.ComputeError):  # Strings hash the same as their bytes, and sooner.
        column = column.cast(pl.String)
    return hashes(from_columns([column], len(column)))


def as_text(column: pl.Series) -> pl.Series:
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:
        return pl.Series([None if item is None else item.decode(errors="replace") for item in column], dtype=pl.String)


def _number_columns(field: pl.Series) -> list[pl.Series]:
    """The whole part, and text that orders what is left. They are exact at any length. What is no number is zero."""
    text = as_text(field)
    whole = text.cast(pl.Int64, strict=False)
    is_plain = whole.is_between(-(10**_EXACT_DIGITS), 10**_EXACT_DIGITS, "none") & ~text.str.starts_with("+")
    if is_plain.all(ignore_nulls=False):
        return [whole, pl.repeat("=", len(whole), eager=True)]
    parts = text.str.extract_groups(r"^(?<sign>-?)0*(?<whole>[0-9]*)\.?(?<fraction>[0-9]*)").struct.unnest()
    digits, fraction, is_negative = pl.col("whole"), pl.col("fraction").str.strip_chars_end("0"), pl.col("sign") == "-"
    is_long = digits.str.len_bytes() > _EXACT_DIGITS
    size = pl.when(is_long).then(10**_EXACT_DIGITS).otherwise(("0" + digits).cast(pl.Int64, strict=False))
    length = digits.str.len_bytes().cast(pl.String).str.zfill(10)
    rest = pl.when(is_long).then(length + digits + fraction).otherwise(fraction)
    # Below zero, larger digits come first, and so do longer runs of them: "~" follows every digit.
    inverted = "<" + rest.str.replace_many(list("0123456789"), list("9876543210")) + "~"
    return parts.select(
        whole=pl.when(is_negative).then(-size).otherwise(size),
        rest=pl.when(is_negative & (rest != "")).then(inverted).otherwise("=" + rest),
    ).get_columns()


def _hashes_from_zero(column: pl.Series) -> Numbers:
    """Text's hash is the same sum, but starts from 1."""
    start = np.power(np.uint32(31), column.bin.size().to_numpy().astype(np.uint32))
    found: Numbers = text_hashes(column) - start
    return found


def _string_hashes(text: pl.Series) -> Numbers:
    """Java's String.hashCode, which for ASCII is a hash of the bytes."""
    found = _hashes_from_zero(text.cast(pl.Binary))
    for row in (text.str.len_bytes() != text.str.len_chars()).arg_true():
        total = 0
        for unit in np.frombuffer(text[row].encode("utf-16-le"), "<u2").tolist():
            total = (31 * total + unit) & 0xFFFFFFFF
        found[row] = total
    return found
