"""One key's values on disk, for when they are too many for memory."""

from __future__ import annotations

import bisect
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, overload

from howdah import counters
from howdah.columns import Items
from howdah.columns.framing import read_frame, write_frame


class Spool:
    """Pieces of values in a nameless file, which is freed with the last reference to it."""

    def __init__(self, folder: str, totals: counters.Counters) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._counters = totals
        self._offsets = [0]
        self._bounds = [0]
        self._cached: tuple[int, list[Any]] = -1, []

    def __len__(self) -> int:
        return self._bounds[-1]

    def append(self, values: Items) -> None:
        self._file.seek(0, os.SEEK_END)
        size = write_frame(self._file, values.to_bytes())
        self._offsets.append(self._offsets[-1] + size)
        self._bounds.append(len(self) + len(values))
        self._counters.add(counters.bytes_written("file"), size)
        self._counters.add(counters.SPILLED_RECORDS, len(values))

    def pieces(self) -> Iterator[Items]:
        return map(self._piece, range(len(self._bounds) - 1))

    def lists(self, rows: range) -> Iterator[list[Any]]:
        """The values at `rows`, a piece at a time."""
        while rows:
            number = bisect.bisect_right(self._bounds, rows[0]) - 1
            if self._cached[0] != number:
                self._cached = number, self._piece(number).to_list()
            first, stop = rows.start - self._bounds[number], rows.stop - self._bounds[number]
            values = self._cached[1][first : stop if stop >= 0 else None : rows.step]
            rows = rows[len(values) :]
            yield values

    def _piece(self, number: int) -> Items:
        start, end = self._offsets[number : number + 2]
        self._file.seek(start)
        self._counters.add(counters.bytes_read("file"), end - start)
        return Items.from_bytes(read_frame(self._file, 1, end, "A scratch file")[0])


class SpooledValues(Sequence[Any]):
    """Behaves as the tuple that a smaller group would be."""

    def __init__(self, spool: Spool, rows: range | None = None) -> None:
        self._spool = spool
        self._rows = range(len(spool)) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._spool.lists(self._rows))

    def __reversed__(self) -> Iterator[Any]:
        return iter(self[::-1])

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            part = SpooledValues(self._spool, self._rows[index])
            return part if len(part) > 1024 else tuple(part)
        row = self._rows[index]
        return next(self._spool.lists(range(row, row + 1)))[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple | SpooledValues):
            return NotImplemented
        return len(self) == len(other) and all(a is b or a == b for a, b in zip(self, other, strict=True))

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __add__(self, other: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(self) + (tuple(other) if isinstance(other, SpooledValues) else other)  # type: ignore[operator,no-any-return]

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return other + tuple(self)

    def __reduce__(self) -> tuple[type, tuple[list[Any]]]:
        return tuple, (list(self),)

    def __str__(self) -> str:
        return str(tuple(self))

    def __repr__(self) -> str:
        return f"({', '.join(map(repr, islice(self, 5)))}, ... {len(self):,} values)"
