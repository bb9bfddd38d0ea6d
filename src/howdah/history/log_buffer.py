"""What a run has printed since its record was last written."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from howdah.history.store import LOG_CHARACTERS

_LINE_CHARACTERS = 10_000


class LogBuffer:
    """Holds whole lines, so that a secret is masked even if it was printed in pieces. The oldest give way."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._unfinished: dict[str, str] = {}
        self._lines: deque[tuple[str, str]] = deque()
        self._held = self._skipped = 0

    def __bool__(self) -> bool:
        return bool(self._lines)

    def add(self, attempt: str, text: str) -> None:
        *lines, rest = (self._unfinished.pop(attempt, "") + text).split("\n")
        if rest:
            self._unfinished[attempt] = self._shortened(rest)
        for line in map(self._shortened, lines):
            self._lines.append((attempt, line))
            self._held += len(line) + 1
        while self._held > LOG_CHARACTERS:
            size = len(self._lines.popleft()[1]) + 1
            self._held -= size
            self._skipped += size

    def end_lines(self) -> None:
        for attempt in list(self._unfinished):
            self.add(attempt, "\n")

    def take(self) -> tuple[dict[str, str], int]:
        """The text of each attempt, and how many characters were dropped before it."""
        lines: dict[str, list[str]] = {}
        for attempt, line in self._lines:
            lines.setdefault(attempt, []).append(line)
        self._lines.clear()
        skipped, self._held, self._skipped = self._skipped, 0, 0
        return {attempt: self._mask("\n".join(own) + "\n") for attempt, own in lines.items()}, skipped

    def _shortened(self, line: str) -> str:
        if len(line) <= _LINE_CHARACTERS:
            return line
        return self._mask(line[: 2 * _LINE_CHARACTERS])[: _LINE_CHARACTERS // 2] + " [...]"
