"""What the reader and the writer share: the header, and the names of settings."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from howdah.formats.codecs import Damage
from howdah.formats.sequencefile.wire import text, vint_from

KEY_CLASS = "mapreduce.job.output.key.class"
VALUE_CLASS = "mapreduce.job.output.value.class"
RAW = "howdah.sequencefile.raw"

MAGIC = b"SEQ"
VERSION = 6
MARKER_BYTES = 16
_ESCAPE = b"\xff" * 4
_MAX_NAME_BYTES = 1024

Take = Callable[[int], bytes]
"""Gives exactly so many of the next bytes, or raises."""


class Header(NamedTuple):
    key_class: str
    value_class: str
    codec_class: str | None
    has_blocks: bool
    marker: bytes

    @property
    def sync(self) -> bytes:
        """What stands between records, wherever a reader may start."""
        return _ESCAPE + self.marker

    def to_bytes(self) -> bytes:
        classes = text(self.key_class) + text(self.value_class)
        flags = bytes([self.codec_class is not None, self.has_blocks])
        codec = text(self.codec_class) if self.codec_class else b""
        return MAGIC + bytes([VERSION]) + classes + flags + codec + bytes(4) + self.marker

    @classmethod
    def parse(cls, take: Take) -> Header:
        """From just after the magic and the version."""
        key_class, value_class = _class_name(take), _class_name(take)
        is_compressed, has_blocks = take(2)
        if not has_blocks <= is_compressed <= 1:
            raise Damage("its header has impossible flags")
        codec_class = _class_name(take) if is_compressed else None
        for _ in range(2 * int.from_bytes(take(4))):  # Metadata: names and values.
            take(vint_from(take))
        return cls(key_class, value_class, codec_class, bool(has_blocks), take(MARKER_BYTES))


def _class_name(take: Take) -> str:
    size = vint_from(take)
    name = take(size).decode(errors="replace") if size <= _MAX_NAME_BYTES else ""
    if not name or not name.isprintable():
        raise Damage("its header does not name a class")
    return name
