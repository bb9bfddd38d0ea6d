"""What a key may be, and bytes that sort as keys do."""

from __future__ import annotations

import struct
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from howdah.errors import JobError, brief
from howdah.lazy import np

_INVERT = bytes(range(255, -1, -1))
_MICROSECOND = timedelta(microseconds=1)
_SIGN = 1 << 63
_PLAIN: frozenset[type] = frozenset({str, int, bytes, bool, type(None), date, datetime, time, timedelta})
_ADVICE: dict[type, str] = {
    list: "Use a tuple: tuple(key).",
    set: "Use a sorted tuple: tuple(sorted(key)).",
    frozenset: "Use a sorted tuple: tuple(sorted(key)).",
    dict: "Use a tuple of its values or items.",
}


def checked(key: Any) -> Any:
    """The key, with NumPy scalars as Python's. Raises if it is not fit to be a key."""
    kind = type(key)
    if kind in _PLAIN:
        return key
    if isinstance(key, tuple):
        fields = [checked(field) for field in key]
        return tuple.__new__(kind, fields) if kind is tuple or hasattr(kind, "_fields") else tuple(fields)
    if kind is not float and isinstance(key, np.generic):
        if isinstance(key, np.datetime64 | np.timedelta64) and type(key.item()) is int:
            key = key.astype(f"{key.dtype.char}8[us]")  # Finer units would come out as plain integers.
        key = key.item()
    if not isinstance(key, (float, *_PLAIN)):
        advice = _ADVICE.get(kind, "Use one of those, and move the rest into the value.")
        raise JobError(
            f"A key cannot be or hold a {kind.__name__}: {brief(key)}. "
            f"Keys are str, bytes, int, float, bool, dates, times, None, and tuples of these. {advice}"
        )
    if key != key:
        raise JobError("A key cannot be NaN, which equals nothing, not even itself. Use None for a missing key.")
    return key


def type_name(leaf: object) -> str:
    """The same for any two leaves that can be compared."""
    name = _base_type(type(leaf)).__name__
    return f"{name} with a time zone" if isinstance(leaf, datetime | time) and leaf.utcoffset() is not None else name


def microseconds(leaf: date | time | timedelta) -> int:
    """A number that is equal for equal leaves, and ordered as they are."""
    if isinstance(leaf, timedelta):
        return leaf // _MICROSECOND
    if isinstance(leaf, time):
        leaf = datetime.combine(date(1970, 1, 1), leaf, tzinfo=leaf.tzinfo)
    elif not isinstance(leaf, datetime):
        leaf = datetime.combine(leaf, time())
    return (leaf.replace(tzinfo=None) - datetime(1970, 1, 1) - (leaf.utcoffset() or timedelta())) // _MICROSECOND


def encode(key: Any) -> bytes:
    """No encoding is the start of another, so encodings can be joined and inverted."""
    kind = type(key)
    return (_ENCODERS.get(kind) or _ENCODERS[_base_type(kind)])(key)


def inverted(encoding: bytes) -> bytes:
    return encoding.translate(_INVERT)


def _base_type(kind: type) -> type:
    return next(base for base in kind.__mro__ if base in _ENCODERS)


def _encode_bytes(data: bytes) -> bytes:
    return data.replace(b"\0", b"\0\xff") + b"\0\1"


def _encode_int(number: int) -> bytes:
    if -_SIGN <= number < _SIGN:
        return b"\1" + (number + _SIGN).to_bytes(8)
    size = number.bit_length() // 8 + 1
    magnitude = size.to_bytes(8) + abs(number).to_bytes(size)
    return b"\2" + magnitude if number > 0 else b"\0" + inverted(magnitude)


def _encode_float(number: float) -> bytes:
    bits = struct.pack(">d", abs(number))
    return b"\0" + inverted(bits) if number < 0 else b"\1" + bits


def _encode_moment(tag: bytes) -> Callable[[Any], bytes]:
    return lambda leaf: (tag.upper() if type_name(leaf).endswith("zone") else tag) + _encode_int(microseconds(leaf))


_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"\1",
    tuple: lambda fields: b"(" + b"".join(map(encode, fields)) + b"\0",
    str: lambda text: b"s" + _encode_bytes(text.encode(errors="surrogatepass")),
    bytes: lambda data: b"y" + _encode_bytes(data),
    bool: lambda flag: b"b\1" if flag else b"b\0",
    int: lambda number: b"i" + _encode_int(number),
    float: lambda number: b"f" + _encode_float(number),
    datetime: _encode_moment(b"t"),
    date: _encode_moment(b"d"),
    time: _encode_moment(b"c"),
    timedelta: _encode_moment(b"l"),
}
