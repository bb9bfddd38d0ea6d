"""The top of a CSV file, which settles its dialect and the names of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from howdah.errors import DataError, brief
from howdah.formats.csv.rows import Dialect, RowParser
from howdah.formats.lines import Bad, Lines
from howdah.formats.textual import TextSettings

HEADER = "howdah.input.csv.header"
TITLE_ADVICE = "If there is a title above the header, give --skip-lines."
_EXCEL_HINT = re.compile(rb"sep=([,;:|\t])")
_QUOTED = re.compile(rb'"[^"]*"?')


class Options(NamedTuple):
    dialect: Dialect
    is_delimiter_named: bool
    has_header: bool
    columns: Sequence[str] | None
    settings: TextSettings


class FirstRow(NamedTuple):
    lines: Lines
    """It starts in the first of these."""
    cells: list[str]
    names: Sequence[str]


def first_row(parser: RowParser, options: Options) -> FirstRow | None:
    """Gives the parser the file's dialect, and leaves it after the row."""
    while lines := parser.next_run():
        for at, line in enumerate(lines.as_bytes()):
            if hint := _EXCEL_HINT.fullmatch(line):
                dialect = options.dialect._replace(delimiter=hint[1].decode())
                options = options._replace(dialect=dialect, is_delimiter_named=True)
            elif not _is_blank(line, options):
                lines = lines.after(at) if at else lines
                parser.dialect = _dialect(_QUOTED.sub(b"_", line), lines, options)
                _, row = next(parser.rows(lines))
                if isinstance(row, Bad):
                    raise DataError(f"{lines.place(0)}: {row.problem}")
                return FirstRow(lines, row, options.columns or _column_names(row, lines, options.has_header))
    return None


def _is_blank(line: bytes, options: Options) -> bool:
    filling = options.dialect.delimiter + ("" if options.is_delimiter_named else ";\t|")
    return not line.decode(errors="replace").strip(filling + " " * options.has_header)


def _dialect(unquoted: bytes, lines: Lines, options: Options) -> Dialect:
    """A header without commas shows its delimiter, if it holds only one that is common. Anything less is refused."""
    delimiter = options.dialect.delimiter
    own = unquoted.count(delimiter.encode())
    # A comma may be a decimal one, so it does not rule out the others.
    rivals = "" if options.is_delimiter_named else ";\t|," if not own else ";\t" if delimiter == "," else ""
    if others := [other for other in rivals if unquoted.count(other.encode()) >= max(1, own)]:
        if own or len(others) > 1 or delimiter != "," or not options.has_header:
            raise DataError(
                f"{lines.place(0)}: the first row seems to be divided by {others[0]!r}, not {delimiter!r}. "
                f"Name the delimiter, as in --delimiter {others[0]!r}. {TITLE_ADVICE}"
            )
        delimiter = others[0]
    is_spaced = 0 < unquoted.count(delimiter.encode()) == unquoted.count(f"{delimiter} ".encode())
    return Dialect(delimiter, options.dialect.quote, skips_spaces=is_spaced and options.has_header)


def _column_names(row: list[str], lines: Lines, is_header: bool) -> list[str]:
    given = [cell.strip() if is_header else "" for cell in row]
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    if len(given) > 1 and given[0] and not any(given[1:]):
        problem = f"the header names only its first column, {brief(given[0], 60)}"
    elif len(set(names)) < len(names):
        problem = f"the header has {brief(Counter(names).most_common(1)[0][0], 60)} twice"
    else:
        return names
    raise DataError(
        f"{lines.place(0)}: {problem}. {TITLE_ADVICE} If there is no header, give -D {HEADER}=false. "
        "To name the columns yourself, use Csv(header=True, columns=[...])."
    )
