"""Where records end in bytes: at LF, CR or CRLF as in Hadoop, or at a delimiter."""

from __future__ import annotations

import re
from typing import Protocol

from howdah.lazy import np

# A CR at the very end of what has been read may be the first half of a CRLF.
_CERTAIN_LINE_END = re.compile(rb"\r?\n|\r(?=[^\n])")


class Endings(Protocol):
    text: str
    """The one ending that `uniform` leaves."""
    width: int
    """A search that starts this many bytes before an offset finds any ending that stops there."""

    def first(self, data: bytes, start: int) -> int:
        """Where the first ending at or after `start` stops, or 0 if none is certain."""

    def last(self, data: bytes) -> int:
        """Where the last certain ending stops, or 0."""

    def all(self, records: bytes) -> np.ndarray:
        """Where each ending stops."""

    def uniform(self, records: bytes) -> bytes: ...


class LineEnds:
    text = "\n"
    width = 1

    def first(self, data: bytes, start: int) -> int:
        found = _CERTAIN_LINE_END.search(data, start)
        return found.end() if found else 0

    def last(self, data: bytes) -> int:
        after_feed = data.rfind(b"\n") + 1
        return data.rfind(b"\r", after_feed, -1) + 1 or after_feed

    def all(self, records: bytes) -> np.ndarray:
        data = np.frombuffer(records, np.uint8)
        ends = data == ord("\n")
        if b"\r" in records:
            returns = data == ord("\r")
            returns[:-1] &= ~ends[1:]
            ends |= returns
        stops: np.ndarray = ends.nonzero()[0] + 1
        return stops

    def uniform(self, records: bytes) -> bytes:
        return records.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in records else records


class Delimiter:
    def __init__(self, text: str) -> None:
        self.text = text
        self._bytes = text.encode()
        self.width = len(self._bytes)
        self.overlaps_itself = any(self._bytes.startswith(self._bytes[at:]) for at in range(1, self.width))
        """As two line feeds do in three: only a search from the top of the file can tell which is the delimiter."""

    def first(self, data: bytes, start: int) -> int:
        found = data.find(self._bytes, start)
        return found + self.width if found >= 0 else 0

    def last(self, data: bytes) -> int:
        return len(data) - len(data.split(self._bytes)[-1])

    def all(self, records: bytes) -> np.ndarray:
        lengths = np.fromiter(map(len, records.split(self._bytes)), np.int64)
        return np.cumsum(lengths[:-1] + self.width)

    def uniform(self, records: bytes) -> bytes:
        return records


LINE_ENDS = LineEnds()
