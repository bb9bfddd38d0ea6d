"""Hadoop's variable-length integers, and runs of bytes, one at a time and in bulk.

A vint from -112 to 127 is one signed byte. Any other starts with a byte that gives its sign and its width, followed by
its magnitude (the complement, if it is negative), big-endian.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from howdah.formats.codecs import Damage
from howdah.lazy import np, pl

if TYPE_CHECKING:
    from howdah.columns.items import Numbers

_POSITIVE, _NEGATIVE = 0x90, 0x88
"""Less the number of bytes that follow, these are a wide vint's first byte."""
VINT_WIDTHS = bytes(1 if not 0x80 <= first < _POSITIVE else 9 - first % 8 for first in range(256))
"""By first byte."""


class Spans(NamedTuple):
    """Serialised objects, where they lie in a buffer."""

    data: bytes
    starts: Numbers
    sizes: Numbers

    @classmethod
    def consecutive(cls, data: bytes, sizes: Numbers) -> Spans:
        return cls(data, np.cumsum(sizes) - sizes, sizes)

    def after(self, widths: Numbers | int) -> Spans:
        """Each without its first bytes."""
        return Spans(self.data, self.starts + widths, self.sizes - widths)

    def numbers(self, layout: str) -> Numbers:
        """The number at the start of each, given a NumPy type such as ">i4"."""
        width = np.dtype(layout).itemsize
        if self.sizes.min() < width:
            raise Damage("a key or value is too short for its class")
        at_every_byte = np.ndarray(len(self.data) - width + 1, layout, self.data, strides=(1,))
        return at_every_byte[self.starts].astype(layout[1:])

    def vints(self) -> tuple[Numbers, Numbers]:
        """The vint at the start of each, and its width."""
        firsts = self.numbers(">u1")
        widths = np.frombuffer(VINT_WIDTHS, np.uint8)[firsts].astype(np.int64)
        values = firsts.view(np.int8).astype(np.int64)
        if (widest := widths.max()) == 1:
            return values, widths
        if (widths > self.sizes).any():
            raise Damage("a key or value is too short for its class")
        data, magnitudes = np.frombuffer(self.data, np.uint8), np.zeros_like(values)
        for at in range(1, widest):
            magnitudes = np.where(at < widths, magnitudes << 8 | data.take(self.starts + at, mode="clip"), magnitudes)
        return np.where(widths == 1, values, np.where(firsts < _NEGATIVE, ~magnitudes, magnitudes)), widths

    def to_series(self) -> pl.Series:
        cut = pl.lit(self.data).bin.slice(pl.Series(self.starts), pl.Series(self.sizes))
        return pl.select(cut).to_series()


def vint(value: int) -> bytes:
    if -112 <= value <= 127:
        return value.to_bytes(1, signed=True)
    base, magnitude = (_NEGATIVE, ~value) if value < 0 else (_POSITIVE, value)
    width = (magnitude.bit_length() + 7) // 8
    return bytes([base - width]) + magnitude.to_bytes(width)


def text(value: str) -> bytes:
    data = value.encode()
    return vint(len(data)) + data


def vint_from(take: Callable[[int], bytes]) -> int:
    (first,) = head = take(1)
    if VINT_WIDTHS[first] == 1:
        return int.from_bytes(head, signed=True)
    magnitude = int.from_bytes(take(VINT_WIDTHS[first] - 1))
    return ~magnitude if first < _NEGATIVE else magnitude


def vints_in(data: bytes, count: int) -> Numbers:
    """The `count` vints that make up the data."""
    if not count <= len(data) <= 9 * count:
        raise Damage("a block's sizes do not match its count of records")
    starts: Sequence[int] | Numbers = np.arange(count)
    if len(data) > count:
        widths, at, starts = data.translate(VINT_WIDTHS), 0, []
        with suppress(IndexError):  # Too few, which the check below reports.
            for _ in range(count):
                at += widths[start := at]
                starts.append(start)
    values, found = Spans(data, np.asarray(starts), len(data) - np.asarray(starts)).vints()
    if len(values) != count or found.sum() != len(data):
        raise Damage("a block's sizes do not match its count of records")
    return values


def as_vints(values: Numbers) -> pl.Series:
    """Each value's bytes."""
    values = values.astype(np.int64)
    is_small = (values >= -112) & (values <= 127)
    if is_small.all():
        return as_fixed(values.astype(np.int8))
    magnitudes = np.where(values < 0, ~values, values)
    widths = np.where(is_small, 0, np.searchsorted(256 ** np.arange(8), magnitudes, side="right"))
    table = np.empty((len(values), 9), np.uint8)
    table[:, 1:] = magnitudes.astype(">i8").view(np.uint8).reshape(-1, 8)
    starts = np.arange(len(values)) * 9 + 8 - widths
    table.reshape(-1)[starts] = np.where(is_small, values & 0xFF, np.where(values < 0, _NEGATIVE, _POSITIVE) - widths)
    return Spans(table.tobytes(), starts, widths + 1).to_series()


def as_fixed(values: Numbers) -> pl.Series:
    """The bytes of each value, or of each row."""
    return Spans.consecutive(values.tobytes(), np.full(len(values), values[:1].nbytes)).to_series()


def sizes_of(column: pl.Series) -> Numbers:
    return column.bin.size().to_numpy().astype(np.int64)


def joined(column: pl.Series) -> bytes:
    return b"".join(column.to_list())
