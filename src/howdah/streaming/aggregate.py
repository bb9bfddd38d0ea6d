"""`-reducer aggregate`: each key is `Function:name`, and names what to make of its values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from howdah.errors import JobError, brief, did_you_mean
from howdah.lazy import np, pl
from howdah.streaming.key_fields import as_text


class _Function(NamedTuple):
    """Both take a frame of `group` and `value` in group order, and give one."""

    combine: Callable[[pl.DataFrame], pl.DataFrame]
    report: Callable[[pl.DataFrame], pl.DataFrame] | None = None
    """From combined values, if they are not yet the result."""


def combine(keys: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` has a `value` and a `group`, the row of its key. So has the result, with fewer values."""
    return _in_group_order([function.combine(own) for function, own in _by_function(keys, rows)])


def report(keys: pl.Series, rows: pl.DataFrame) -> list[pl.Series]:
    """Each key's name, and its result."""
    results = []
    for function, own in _by_function(keys, rows):
        combined = function.combine(own)
        results.append(function.report(combined) if function.report else combined)
    return [as_text(keys).str.splitn(":", 2).struct[1], _in_group_order(results)["value"]]


def _by_function(keys: pl.Series, rows: pl.DataFrame) -> Iterator[tuple[_Function, pl.DataFrame]]:
    text = as_text(keys)
    names = text.str.splitn(":", 2).struct[0]
    is_known = names.is_in(list(_FUNCTIONS)) & text.str.contains(":", literal=True)
    if not is_known.all():
        key = text.filter(~is_known)[0]
        raise JobError(
            f"aggregate needs keys such as LongValueSum:name, not {brief(key)}."
            f"{did_you_mean(key.partition(':')[0], _FUNCTIONS)} Its functions are {', '.join(_FUNCTIONS)}."
        )
    rows = rows.with_columns(value=as_text(rows["value"]))
    for name in names.unique():
        yield _FUNCTIONS[name], rows.filter((names == name).gather(rows["group"]))


def _in_group_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    alike = (frame.cast({"group": pl.UInt32, "value": pl.String}) for frame in frames)
    return pl.concat(alike).sort("group", maintain_order=True)


def _numbers(values: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    numbers = values.cast(dtype, strict=False)
    if numbers.has_nulls():
        kind = "a whole number of 64 bits" if dtype is pl.Int64 else "a number"
        raise JobError(
            f"aggregate was given the value {brief(values.filter(numbers.is_null())[0])}, which is not {kind}."
        )
    return numbers


def _each(method: str, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("group").agg(getattr(pl.col("value"), method)())


def _longs(method: str, rows: pl.DataFrame) -> pl.DataFrame:
    return _each(method, rows.with_columns(value=_numbers(rows["value"], pl.Int64)))


def _double_sum(rows: pl.DataFrame) -> pl.DataFrame:
    """NumPy adds these one by one, in order, as Java does."""
    groups = rows["group"].unique(maintain_order=True)
    sums = np.bincount(rows["group"].to_numpy(), _numbers(rows["value"].str.strip_chars(), pl.Float64).to_numpy())
    return pl.DataFrame({"group": groups, "value": list(map(java_double, sums[groups.to_numpy()].tolist()))})


def _tallies(rows: pl.DataFrame) -> pl.DataFrame:
    """A value may end with a tab and the number of times that it counts."""
    parts = rows["value"].str.extract_groups(r"^(?<item>.*)\t(?<times>[^\t]*)$").struct.unnest()
    times = _numbers(parts["times"].fill_null("1"), pl.Int64)
    tallies = rows.select("group", item=parts["item"].fill_null(rows["value"]), times=times)
    return tallies.group_by("group", "item", maintain_order=True).sum()


def _combined_histogram(rows: pl.DataFrame) -> pl.DataFrame:
    return _tallies(rows).select("group", value=pl.concat_str("item", "times", separator="\t"))


def _histogram(rows: pl.DataFrame) -> pl.DataFrame:
    groups = _tallies(rows).group_by("group").agg(pl.col("times").sort())
    return groups.select("group", value=pl.Series(list(map(_statistics, groups["times"].to_list()))))


def _statistics(counts: list[int]) -> str:
    """How many items there are, and the least, median, greatest, mean and standard deviation of their counts."""
    mean = sum(counts) / len(counts)
    deviation = math.sqrt(np.cumsum(np.square(np.array(counts) - mean))[-1] / len(counts))
    whole = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    return "\t".join([*map(str, whole), java_double(mean), java_double(deviation)])


def java_double(number: float) -> str:
    if not math.isfinite(number):
        return str(Decimal(number))
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits}{'' if '.' in digits else '.0'}E{int(exponent)}"


_FUNCTIONS = {
    "LongValueSum": _Function(partial(_longs, "sum")),
    "LongValueMax": _Function(partial(_longs, "max")),
    "LongValueMin": _Function(partial(_longs, "min")),
    "DoubleValueSum": _Function(_double_sum),
    "StringValueMax": _Function(partial(_each, "max")),
    "StringValueMin": _Function(partial(_each, "min")),
    "UniqValueCount": _Function(lambda rows: rows.unique(maintain_order=True), partial(_each, "len")),
    "ValueHistogram": _Function(_combined_histogram, _histogram),
}
