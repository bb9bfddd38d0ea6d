"""Hadoop's common Writable classes, decoded and encoded a column at a time."""

from __future__ import annotations

import io
import struct
from typing import TYPE_CHECKING, Any

from howdah.errors import brief
from howdah.formats.codecs import Damage
from howdah.formats.sequencefile import wire
from howdah.formats.sequencefile.wire import Spans
from howdah.lazy import np, pl

if TYPE_CHECKING:
    from howdah.columns.items import Numbers
    from howdah.formats.sequencefile.layout import Take

_PACKAGE = "org.apache.hadoop.io."
_MAX_MAP_DEPTH = 64


class Unfit(Exception):
    """An object cannot be written as a class without changing it. The argument is the object."""


class Writable:
    kind: type
    """The Python type that stands for it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.java_class = _PACKAGE + name

    def decode(self, spans: Spans) -> pl.Series:
        """Raises Damage unless each span is exactly one object."""
        raise NotImplementedError

    def encode(self, column: pl.Series) -> pl.Series:
        """The bytes of each object, all of which are of its `kind`. Raises Unfit."""
        raise NotImplementedError

    def read_one(self, take: Take) -> Any:
        """Within a MapWritable, where nothing else says how long an object is."""
        raise NotImplementedError

    def _check(self, fits: Numbers) -> None:
        if not fits.all():
            raise Damage(f"a key or value has the wrong size for a {self.name}")


class Raw(Writable):
    """Any other class, as it was serialised."""

    def decode(self, spans: Spans) -> pl.Series:
        return spans.to_series()


class _Null(Writable):
    kind = type(None)

    def decode(self, spans: Spans) -> pl.Series:
        self._check(spans.sizes == 0)
        return pl.repeat(None, len(spans.sizes), eager=True)

    def encode(self, column: pl.Series) -> pl.Series:
        return pl.repeat(b"", len(column), eager=True)

    def read_one(self, take: Take) -> None:
        return None


class _Fixed(Writable):
    def __init__(self, name: str, kind: type, code: str) -> None:
        super().__init__(name)
        self.kind = kind
        self._struct = struct.Struct(f">{code}")

    def decode(self, spans: Spans) -> pl.Series:
        self._check(spans.sizes == self._struct.size)
        if self.kind is bool:
            return pl.Series(spans.numbers(">u1") != 0)
        return pl.Series(spans.numbers(self._struct.format)).cast(pl.Int64 if self.kind is int else pl.Float64)

    def encode(self, column: pl.Series) -> pl.Series:
        values = column.to_numpy()
        with np.errstate(over="ignore"):
            stored = values.astype(self._struct.format)
        _check_fit(values, np.isinf(stored) == np.isinf(values) if self.kind is float else stored == values)
        return wire.as_fixed(stored)

    def read_one(self, take: Take) -> Any:
        return self._struct.unpack(take(self._struct.size))[0]


class _Varying(Writable):
    kind = int

    def __init__(self, name: str, code: str) -> None:
        super().__init__(name)
        self._code = code

    def decode(self, spans: Spans) -> pl.Series:
        values, widths = spans.vints()
        self._check(spans.sizes == widths)
        return pl.Series(values)

    def encode(self, column: pl.Series) -> pl.Series:
        values = column.to_numpy()
        _check_fit(values, values.astype(self._code) == values)
        return wire.as_vints(values)

    def read_one(self, take: Take) -> int:
        return wire.vint_from(take)


class _Bytes(Writable):
    kind = bytes

    def decode(self, spans: Spans) -> pl.Series:
        self._check(spans.numbers(">i4") == spans.sizes - 4)
        return spans.after(4).to_series()

    def encode(self, column: pl.Series) -> pl.Series:
        return wire.as_fixed(wire.sizes_of(column).astype(">i4")) + column

    def read_one(self, take: Take) -> bytes:
        return take(int.from_bytes(take(4)))


class _Text(Writable):
    kind = str

    def decode(self, spans: Spans) -> pl.Series:
        """As bytes: text that is not UTF-8 spoils only its own record, which is for the reader to report."""
        sizes, widths = spans.vints()
        self._check(sizes == spans.sizes - widths)
        return spans.after(widths).to_series()

    def encode(self, column: pl.Series) -> pl.Series:
        column = column.cast(pl.Binary)
        return wire.as_vints(wire.sizes_of(column)) + column

    def read_one(self, take: Take) -> str:
        try:
            return take(wire.vint_from(take)).decode()
        except UnicodeDecodeError:
            raise Damage("a Text in a MapWritable is not UTF-8") from None


class _Map(Writable):
    """A table of the classes that have no fixed number, a count, then each key and value after its class's number."""

    kind = dict
    _FIXED_NUMBERS = {
        "BooleanWritable": -126,
        "BytesWritable": -125,
        "FloatWritable": -124,
        "IntWritable": -123,
        "LongWritable": -122,
        "MapWritable": -121,
        "NullWritable": -119,
        "Text": -116,
        "VIntWritable": -114,
        "VLongWritable": -113,
    }
    _FIXED_NAMES = {number & 0xFF: name for name, number in _FIXED_NUMBERS.items()}

    def decode(self, spans: Spans) -> pl.Series:
        return pl.Series([self._whole(data) for data in spans.to_series()], dtype=pl.Object)

    def encode(self, column: pl.Series) -> pl.Series:
        return pl.Series([self._to_bytes(entries) for entries in column], dtype=pl.Binary)

    def _whole(self, data: bytes) -> dict[Any, Any]:
        stream = io.BytesIO(data)

        def take(size: int) -> bytes:
            if not 0 <= size <= len(data) - stream.tell():
                raise Damage("a MapWritable is shorter than its entries")
            return stream.read(size)

        entries = self._read(take, 0)
        if stream.tell() < len(data):
            raise Damage("a MapWritable is longer than its entries")
        return entries

    def _read(self, take: Take, depth: int) -> dict[Any, Any]:
        if depth > _MAX_MAP_DEPTH:
            raise Damage(f"MapWritables are nested more than {_MAX_MAP_DEPTH} deep")
        names = dict(self._FIXED_NAMES)
        for _ in range(take(1)[0]):
            number = take(1)[0]
            names[number] = take(int.from_bytes(take(2))).decode(errors="replace")

        def item() -> Any:
            name = names.get(take(1)[0], "another class")
            if (writable := named(name)) is None:
                raise Damage(f"a MapWritable holds {brief(name)}, which Howdah cannot read")
            return self._read(take, depth + 1) if writable is self else writable.read_one(take)

        entries = [(item(), item()) for _ in range(int.from_bytes(take(4)))]
        if any(isinstance(key, dict) for key, _ in entries) or len(found := dict(entries)) < len(entries):
            raise Damage("a MapWritable has keys that a dict cannot keep apart")
        return found

    def _to_bytes(self, entries: dict[Any, Any]) -> bytes:
        items = [item for entry in entries.items() for item in entry]
        double = for_kind(float).java_class.encode()  # type: ignore[union-attr]
        table = struct.pack(">BBH", 1, 1, len(double)) + double if float in map(type, items) else b"\0"
        return table + len(entries).to_bytes(4) + b"".join(map(self._numbered, items))

    def _numbered(self, item: Any) -> bytes:
        writable = for_kind(type(item))
        try:
            if isinstance(writable, _Fixed):
                data = writable._struct.pack(item)
            elif writable is TEXT:
                data = wire.text(item)
            elif isinstance(writable, _Bytes):
                data = len(item).to_bytes(4) + item
            else:
                data = self._to_bytes(item) if writable is self else b""
        except (struct.error, UnicodeEncodeError):
            raise Unfit(item) from None
        if writable is None:
            raise Unfit(item)
        return self._FIXED_NUMBERS.get(writable.name, 1).to_bytes(1, signed=True) + data


TEXT = _Text("Text")
NULL = _Null("NullWritable")
# The first of each kind is the one that is written by default.
ALL: tuple[Writable, ...] = (
    TEXT,
    _Bytes("BytesWritable"),
    _Fixed("LongWritable", int, "q"),
    _Fixed("IntWritable", int, "i"),
    _Fixed("ShortWritable", int, "h"),
    _Fixed("ByteWritable", int, "b"),
    _Varying("VLongWritable", "q"),
    _Varying("VIntWritable", "i"),
    _Fixed("DoubleWritable", float, "d"),
    _Fixed("FloatWritable", float, "f"),
    _Fixed("BooleanWritable", bool, "?"),
    _Map("MapWritable"),
    NULL,
)
named = {name: writable for writable in ALL for name in (writable.name, writable.java_class)}.get
for_kind = {writable.kind: writable for writable in reversed(ALL)}.get


def _check_fit(values: Numbers, fits: Numbers) -> None:
    if not fits.all():
        raise Unfit(values[fits.argmin()].item())
