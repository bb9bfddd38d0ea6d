from collections.abc import Iterator, Sequence
from typing import Any

import howdah


def _field(text: str) -> int:
    if int(text) < 0:
        raise ValueError("fields are counted from 1")
    return int(text)


class Sort(howdah.Job):
    """Sort lines, by code point or by number. Lines that tie keep their input order."""

    field = howdah.Option(0, type=_field, help="Sort by this field, from 1, in place of the whole line.")
    separator = howdah.Option(None, help="What separates fields; any white space by default.")
    numeric = howdah.Option(False, help="Compare as numbers. Blank lines come first.")
    reverse = howdah.Option(False, help="Highest first.")

    total_order = True

    @property
    def descending(self) -> bool:  # type: ignore[override]
        return self.reverse

    def map(self, offset: object, line: str) -> Iterator[tuple[Any, str | None]]:
        if not (self.field or self.numeric):
            yield line, None
            return
        fields = line.split(self.separator)[max(0, self.field - 1) :]
        text = fields[0] if fields else ""
        yield _number(text) if self.numeric else text, line

    def reduce(self, key: Any, lines: Sequence[str | None]) -> Iterator[tuple[str, None]]:
        for line in lines:
            yield key if line is None else line, None


def _number(text: str) -> tuple[float | None, int]:
    """The nearest float and what it leaves over, so that long integers sort exactly among decimals."""
    if not (text := text.strip()):
        return None, 0
    nearest = float(text)
    return nearest, int(text) - int(nearest) if abs(nearest) >= 2**53 and text.lstrip("+-").isdigit() else 0
