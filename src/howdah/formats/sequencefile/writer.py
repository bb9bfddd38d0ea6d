"""Writing a SequenceFile whose bytes depend on its pairs alone."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

from howdah.columns import Items, Pairs, shapes
from howdah.errors import JobError, brief
from howdah.formats.codecs import Codec
from howdah.formats.sequencefile import wire, writables
from howdah.formats.sequencefile.layout import KEY_CLASS, MARKER_BYTES, VALUE_CLASS, Header
from howdah.formats.sequencefile.writables import Unfit, Writable
from howdah.lazy import np, pl
from howdah.units import KIB

if TYPE_CHECKING:
    from howdah.columns.items import Numbers

_SYNC_INTERVAL = 100 * KIB
_CODES = {kind: code for code, kind in shapes.LEAF_TYPES.items()}


class SequenceWriter:
    def __init__(
        self, stream: BinaryIO, classes: Sequence[Writable | None], codec: Codec | None, block_bytes: int
    ) -> None:
        """A class of None is chosen from the first pair. With no `block_bytes`, a codec compresses each value."""
        self._stream = stream
        self._sides = _Side("key", KEY_CLASS, classes[0]), _Side("value", VALUE_CLASS, classes[1])
        self._codec = codec
        self._block_bytes = block_bytes
        self._sync = b""
        self._sections = [bytearray() for _ in range(4)]
        self._block_records = 0
        self._run_bytes = 0
        """Since the last sync mark."""

    def write(self, pairs: Pairs) -> None:
        if not len(pairs.keys):
            return
        keys, values = (side.encode(items) for side, items in zip(self._sides, pairs, strict=True))
        if not self._sync:
            self._start(keys[0] + values[0])
        if self._codec and not self._block_bytes:
            values = pl.Series(list(map(self._codec.compress, values.to_list())), dtype=pl.Binary)
        # An empty pair counts for something, or a block of them would never end.
        ends, start = np.cumsum(wire.sizes_of(keys) + wire.sizes_of(values) + 8), 0
        while start < len(ends):
            start = self._add_run(keys, values, ends, start)

    def close(self) -> None:
        with self._stream:
            if not self._sync:
                self._start(b"")
            if self._block_records:
                self._write_block()

    def _start(self, first_pair: bytes) -> None:
        """Hadoop's marker is random. Ours depends on the first pair, so that one SequenceFile can hold others."""
        marker = hashlib.sha256(b"howdah sync marker" + first_pair).digest()[:MARKER_BYTES]
        key_class, value_class = ((side.writable or writables.NULL).java_class for side in self._sides)
        codec_class = self._codec.java_class if self._codec else None
        header = Header(key_class, value_class, codec_class, bool(self._block_bytes), marker)
        self._sync = header.sync
        self._stream.write(header.to_bytes())

    def _add_run(self, keys: pl.Series, values: pl.Series, ends: Numbers, start: int) -> int:
        """Add pairs from `start` until a sync mark is due, and return the next pair's index."""
        interval = self._block_bytes or _SYNC_INTERVAL
        if self._run_bytes >= interval:
            self._run_bytes = 0
            if self._block_bytes:
                self._write_block()
            else:
                self._stream.write(self._sync)
        before = int(ends[start - 1]) if start else 0
        stop = min(len(ends), int(np.searchsorted(ends, before + interval - self._run_bytes)) + 1)
        self._run_bytes += int(ends[stop - 1]) - before
        (self._add_to_block if self._block_bytes else self._write_records)(keys[start:stop], values[start:stop])
        return stop

    def _write_records(self, keys: pl.Series, values: pl.Series) -> None:
        key_sizes = wire.sizes_of(keys)
        heads = wire.as_fixed(np.column_stack([key_sizes + wire.sizes_of(values), key_sizes]).astype(">i4"))
        self._write_data(wire.joined(heads + keys + values))

    def _add_to_block(self, keys: pl.Series, values: pl.Series) -> None:
        self._block_records += len(keys)
        columns = wire.as_vints(wire.sizes_of(keys)), keys, wire.as_vints(wire.sizes_of(values)), values
        for section, column in zip(self._sections, columns, strict=True):
            section += wire.joined(column)

    def _write_block(self) -> None:
        assert self._codec is not None
        self._stream.write(self._sync + wire.vint(self._block_records))
        self._block_records = 0
        for section in self._sections:
            data = self._codec.compress(bytes(section))
            self._write_data(wire.vint(len(data)) + data)
            section.clear()

    def _write_data(self, data: bytes) -> None:
        if self._sync in data:
            raise JobError(
                "A pair holds another SequenceFile that starts with the same pair as this one, and so has the same "
                "sync marks, which would mislead readers. Start this one with another pair."
            )
        self._stream.write(data)


class _Side:
    """The keys or the values, which must all fit one class."""

    def __init__(self, role: str, setting: str, writable: Writable | None) -> None:
        self.writable = writable
        self._role = role
        self._reason = f"{role}_class or {setting} says so" if writable else f"that fits its first {role}"

    def encode(self, items: Items) -> pl.Series:
        writable = self.writable = self.writable or self._choose(items.item(0))
        try:
            return writable.encode(_column(items, writable.kind))
        except Unfit as unfit:
            raise JobError(
                f"The {self._role} {brief(unfit.args[0])} cannot be written as a {writable.name}. A SequenceFile has "
                f"one class for all its {self._role}s, and this one has {writable.name} because {self._reason}. "
                'Convert it in the job, or set output_format = "records".'
            ) from None

    def _choose(self, first: object) -> Writable:
        if writable := writables.for_kind(type(_plain(first))):
            return writable
        raise JobError(
            f"The {self._role} {brief(first)} cannot be written to a SequenceFile, which holds str, bytes, int, float, "
            'bool, None and dicts of these. Convert it in the job, or set output_format = "records".'
        )


def _column(items: Items, kind: type) -> pl.Series:
    code = _CODES.get(kind)
    if items.shape == code and code and (code == shapes.NONE or not items.columns[0].has_nulls()):
        return items.columns[0]
    objects = list(map(_plain, items.to_list()))
    for item in objects:
        if type(item) is not kind:
            raise Unfit(item)
    if code is None:
        return pl.Series(objects, dtype=pl.Object)
    typed = Items.from_leaves(code, [objects])
    if typed.shape != code:  # An integer past 64 bits, or a lone surrogate.
        raise Unfit(next(item for item in objects if Items.from_leaves(code, [[item]]).shape != code))
    return typed.columns[0]


def _plain(item: Any) -> Any:
    if isinstance(item, dict):
        return {_plain(key): _plain(value) for key, value in item.items()}
    return item.item() if isinstance(item, np.number | np.bool_ | np.str_ | np.bytes_) else item
