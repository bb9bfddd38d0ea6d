"""Which reducer gets each key."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time, timedelta
from functools import cache, lru_cache
from typing import Any, TypeAlias

from howdah.columns import Items, shapes
from howdah.columns.items import Numbers
from howdah.errors import JobError, brief
from howdah.lazy import np, pl
from howdah.shuffle import keys
from howdah.shuffle.order import KeyOrder

Partitioner: TypeAlias = Callable[[Items], Numbers]
"""Given distinct keys in sorted order, their partitions."""

_KEYS_AT_ONCE = 8192


def by_hash(reducers: int, partition_key: Callable[[Any], Any] | None = None) -> Partitioner:
    def partitions(distinct: Items) -> Numbers:
        if partition_key:
            distinct = Items.from_list([keys.checked(partition_key(key)) for key in distinct.to_list()])
        return (hashes(distinct) & np.uint32(0x7FFFFFFF)) % np.uint32(reducers)

    return partitions


def by_function(reducers: int, partition: Callable[[Any, int], Any]) -> Partitioner:
    def checked(key: object) -> int:
        answer = partition(key, reducers)
        if not hasattr(answer, "__index__") or not 0 <= answer < reducers:
            raise JobError(
                f"partition returned {brief(answer)} for the key {brief(key)}, but the run has {reducers} reducers. "
                f"Return a whole number from 0 to {reducers - 1}, such as `number % reducers`."
            )
        return operator.index(answer)

    return lambda distinct: np.array(list(map(checked, distinct.to_list())), np.uint32)


def by_range(order: KeyOrder, boundaries: Sequence[bytes]) -> Partitioner:
    """Each boundary is the encoding of the first key of the next partition."""

    def partitions(distinct: Items) -> Numbers:
        rows = range(len(distinct))
        encoded = cache(lambda row: order.encode(distinct.item(row)))
        cuts = [bisect.bisect_left(rows, boundary, key=encoded) for boundary in boundaries]
        return np.repeat(np.arange(len(cuts) + 1, dtype=np.uint32), np.diff([0, *cuts, len(distinct)]))

    return partitions


def hashes(items: Items) -> Numbers:
    """Java's hash of Text for strings and of LongWritable for integers. A tuple's leaves fold as in Java's lists."""
    result = np.zeros(len(items), np.uint32)
    for rows, columns in _leaf_columns(items):
        folded = np.zeros(len(rows), np.uint32)
        for column in columns:
            leaf = _leaf_hashes(column.drop_nulls())
            folded *= np.uint32(31)
            folded[column.is_not_null().to_numpy() if column.has_nulls() else slice(None)] += leaf
        result[rows] = folded
    return result


def _leaf_columns(items: Items) -> Iterator[tuple[Numbers, list[pl.Series]]]:
    """Sets of rows with their leaves as columns, so that a key hashes the same however it is stored."""
    for rows, part in items.by_shape():
        if part.shape != shapes.PICKLED:
            yield rows, part.columns
            continue
        by_types: dict[tuple[type, ...], list[tuple[Any, ...]]] = {}
        for row, key in zip(rows.tolist(), part.to_list(), strict=True):
            leaves = (row, *_storable_leaves(key))
            by_types.setdefault(tuple(map(type, leaves)), []).append(leaves)
        for alike in by_types.values():
            numbers, *columns = map(pl.Series, zip(*alike, strict=True))
            yield numbers.to_numpy(), columns


def _storable_leaves(key: Any) -> Iterator[bytes | int | float]:
    if isinstance(key, tuple):
        for field in key:
            yield from _storable_leaves(field)
    elif isinstance(key, str):
        yield key.encode(errors="surrogatepass")
    elif isinstance(key, date | time | timedelta):
        yield float(keys.microseconds(key))
    elif isinstance(key, bytes | float):
        yield bytes(key) if isinstance(key, bytes) else float(key)
    else:
        yield (key or 0) & 0xFFFFFFFF


def _leaf_hashes(column: pl.Series) -> Numbers:
    if column.dtype in (pl.String, pl.Binary):
        pieces = (column.slice(start, _KEYS_AT_ONCE) for start in range(0, len(column), _KEYS_AT_ONCE))
        return np.concatenate([np.zeros(0, np.uint32), *map(_text_hashes, pieces)])
    if column.dtype.is_temporal():
        column = column.cast(pl.Datetime("us")).cast(pl.Int64).cast(pl.Float64)
    if column.dtype == pl.Float64:
        # The low bits of round numbers are all zero, so mix the high ones down.
        bits = (column.to_numpy() + 0.0).view(np.uint64)
        mixed: Numbers = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        return (mixed >> np.uint64(32)).astype(np.uint32)
    return column.to_numpy().astype(np.uint32)


def _text_hashes(column: pl.Series) -> Numbers:
    """h = 31h + byte, from 1, for every string at once.

    Arithmetic wraps at 32 bits, where 31 has an inverse. Scaling each byte by a power of that inverse turns every
    string's hash into the difference of two prefix sums, scaled back.
    """
    lengths = column.cast(pl.Binary).bin.size().to_numpy().astype(np.int64)
    joined = column.str.join("").cast(pl.Binary).item() if column.dtype == pl.String else b"".join(column.to_list())
    powers, inverses = _powers(len(joined).bit_length())
    sums = np.zeros(len(joined) + 1, np.uint32)
    np.cumsum(np.frombuffer(joined, np.int8).astype(np.uint32) * inverses[1 : len(joined) + 1], out=sums[1:])
    ends = np.cumsum(lengths)
    return powers[lengths] + (sums[ends] - sums[ends - lengths]) * powers[ends]  # type: ignore[no-any-return]


@lru_cache(maxsize=2)
def _powers(bits: int) -> tuple[Numbers, Numbers]:
    """The first 2**bits powers of 31, and of its inverse."""
    tables = np.empty((2, 1 << bits), np.uint32)
    tables[0], tables[1], tables[:, 0] = 31, pow(31, -1, 1 << 32), 1
    np.cumprod(tables, axis=1, out=tables)
    return tables[0], tables[1]
