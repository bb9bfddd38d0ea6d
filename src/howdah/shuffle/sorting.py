"""Stable sorting and grouping of rows of columns. Null is lowest."""

from __future__ import annotations

from collections.abc import Sequence

from howdah.columns.items import Numbers
from howdah.lazy import np, pl


def stable_order(columns: Sequence[pl.Series], descending: Sequence[bool]) -> Numbers:
    """The row numbers in sorted order.

    Leading integer columns are packed into one word with the row number, for NumPy's vectorised sort, which is several
    times as fast as any that compares. Only the rows that they leave tied are compared.
    """
    size = len(columns[0])
    if size < 2:
        return np.arange(size)
    words, free_bits, packed = None, 64 - _row_bits(size), 0
    for column, is_descending in zip(columns, descending, strict=True):
        if not column.dtype.is_integer() or column.has_nulls():
            break
        numbers = column.to_numpy().astype(np.int64, copy=False)
        low, high = int(numbers.min()), int(numbers.max())
        bits = (high - low).bit_length()
        if bits > free_bits:
            break
        digits = (high - numbers if is_descending else numbers - low).view(np.uint64)
        words = digits if words is None else (words << np.uint64(bits)) | digits
        free_bits, packed = free_bits - bits, packed + 1
    if words is None:
        return _compared_order(columns, descending)
    order = _sort_words(words)
    if packed < len(columns):
        same = words[1:] == words[:-1]
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        if len(tied):
            rows = order[tied]
            rest = [pl.Series(words[tied]), *gather(columns[packed:], rows)]
            order[tied] = rows[_compared_order(rest, [False, *descending[packed:]])]
    return order


def group_rows(columns: Sequence[pl.Series]) -> tuple[Numbers, Numbers]:
    """Row numbers that bring equal rows together in their own order, and where each group starts in them."""
    size = len(columns[0])
    hashes = columns[0].hash() if len(columns) == 1 else _frame(columns).hash_rows()
    words = hashes.to_numpy() >> np.uint64(_row_bits(size))
    del hashes
    order = _sort_words(words)
    starts = group_starts(columns, order)
    # Two different rows with one hash may be interleaved: sort all the rows that have such a hash.
    inner = starts[1:]
    collided = np.unique(words[inner[words[inner] == words[inner - 1]]])
    if len(collided):
        firsts = np.searchsorted(words, collided)
        tied = spans(firsts, np.searchsorted(words, collided, side="right") - firsts)
        rows = order[tied]
        tied_columns = [pl.Series(words[tied]), *gather(columns, rows)]
        among = _compared_order(tied_columns, [False] * len(tied_columns))
        order[tied] = rows[among]
        is_start = np.zeros(size, bool)
        is_start[starts] = True
        is_start[tied] = False
        is_start[tied[group_starts(tied_columns, among)]] = True
        starts = np.flatnonzero(is_start)
    return order, starts


def group_starts(columns: Sequence[pl.Series], order: Numbers) -> Numbers:
    """The places in `order` at which the row differs from the one before."""
    differs = np.zeros(len(order), bool)
    differs[:1] = True
    for column in columns:
        (ordered,) = gather([column], order)
        differs[1:] |= ordered[1:].ne_missing(ordered[:-1]).to_numpy()
    return np.flatnonzero(differs)


def spans(starts: Numbers, counts: Numbers) -> Numbers:
    """The ranges that begin at `starts` and are `counts` long, joined."""
    ends = np.cumsum(counts)
    if not len(ends) or (ends[-1] == len(ends) and counts.all()):
        return starts
    rows = np.repeat((starts - (ends - counts)).astype(np.int32), counts)
    rows += np.arange(len(rows), dtype=np.int32)
    return rows


def gather(columns: Sequence[pl.Series], rows: Numbers) -> list[pl.Series]:
    index = pl.Series(rows.astype(np.uint32, copy=False))
    return [column.gather(index) for column in columns]


def _row_bits(size: int) -> int:
    return max(1, (size - 1).bit_length())


def _sort_words(words: Numbers) -> Numbers:
    """Sort in place, and return the rows' earlier numbers. The words must leave room for those."""
    bits = np.uint64(_row_bits(len(words)))
    words <<= bits
    words |= np.arange(len(words), dtype=np.uint32)
    words.sort()
    order = words.astype(np.uint32)
    order &= np.uint32((1 << int(bits)) - 1)
    words >>= bits
    return order


def _compared_order(columns: Sequence[pl.Series], descending: Sequence[bool]) -> Numbers:
    frame = _frame(columns)
    order = pl.arg_sort_by(frame.columns, descending=descending, nulls_last=descending, maintain_order=True)
    return frame.select(order).to_series().to_numpy(writable=True)


def _frame(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(at)) for at, column in enumerate(columns)])
