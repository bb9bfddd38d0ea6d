"""Stable sorting and grouping of rows of columns. Null is lowest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from howdah.columns.items import Numbers
from howdah.lazy import np, pl

_FEWEST_STRINGS = 2000
# Strings that repeat this often are ranked; others are told apart by their first bytes.
_REPEATS_WORTH_RANKING = 4


def stable_order(columns: Sequence[pl.Series], descending: Sequence[bool]) -> Numbers:
    """The row numbers in sorted order."""
    return _sorted(columns, descending)[0]


def sorted_groups(columns: Sequence[pl.Series], descending: Sequence[bool]) -> tuple[Numbers, Numbers]:
    """The row numbers in sorted order, and where each group of equal rows starts in them."""
    order, words = _sorted(columns, descending)
    if words is None:
        return order, group_starts(columns, order)
    return order, np.flatnonzero(np.append(True, words[1:] != words[:-1]))


def _sorted(columns: Sequence[pl.Series], descending: Sequence[bool]) -> tuple[Numbers, Numbers | None]:
    """The order and, if the rows fitted in one word each, those words in that order.

    As much of the leading columns as fits is packed into one word with the row number, for NumPy's vectorised sort,
    which is several times as fast as any that compares. Only the rows that this leaves tied are compared.
    """
    size = len(columns[0])
    if size < 2:
        return np.arange(size), None
    words, free_bits, settled = None, 64 - _row_bits(size), 0
    for column, is_descending in zip(columns, descending, strict=True):
        numbers, is_exact = _as_numbers(column)
        if numbers is None:
            break
        low, high = numbers.min(), numbers.max()
        digits = (high - numbers if is_descending else numbers - low).view(np.uint64)
        bits = (int(high) - int(low)).bit_length()
        if bits > free_bits:
            digits >>= np.uint64(bits - free_bits)
            bits, is_exact = free_bits, False
        words = digits if words is None else (words << np.uint64(bits)) | digits
        free_bits, settled = free_bits - bits, settled + is_exact
        if not is_exact or not free_bits:
            break
    if words is None:
        return _compared_order(columns, descending), None
    order = _sort_words(words)
    if settled < len(columns):
        same = words[1:] == words[:-1]
        tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
        if len(tied):
            rows = order[tied]
            rest = [pl.Series(words[tied]), *gather(columns[settled:], rows)]
            order[tied] = rows[_compared_order(rest, [False, *descending[settled:]])]
    return order, words if settled == len(columns) else None


def _as_numbers(column: pl.Series) -> tuple[Numbers | None, bool]:
    """Numbers that are ordered as the column is, and whether they are equal only where it is."""
    if column.has_nulls() or column.dtype.is_float():
        return None, False
    if column.dtype not in (pl.String, pl.Binary):
        return column.to_physical().to_numpy().astype(np.int64, copy=False), True
    if len(column) < _FEWEST_STRINGS:
        return None, False
    if cast(int, column.approx_n_unique()) * _REPEATS_WORTH_RANKING > len(column):
        data = column.cast(pl.Binary)
        lowest, highest = cast(bytes, data.min()), cast(bytes, data.max())
        shared = next((at for at, byte in enumerate(lowest) if byte != highest[at]), len(lowest))
        heads = (data.bin.slice(shared, 8) + pl.Series([bytes(8)])).bin.head(8)
        return heads.bin.reinterpret(dtype=pl.UInt64, endianness="big").to_numpy(), False
    rows, starts = group_rows([column])
    ranks, numbers = np.empty(len(starts), np.int64), np.empty(len(column), np.int64)
    ranks[stable_order(gather([column], rows[starts]), [False])] = np.arange(len(starts))
    numbers[rows] = np.repeat(ranks, np.diff(starts, append=len(rows)))
    return numbers, True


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
    collided = words[inner[words[inner] == words[inner - 1]]]
    if len(collided):
        collided = np.unique(collided)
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
