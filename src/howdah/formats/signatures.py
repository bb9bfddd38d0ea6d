"""The first bytes of files that are not text, so that none is read as text by mistake."""

from __future__ import annotations

import re

from howdah.errors import DataError

HEAD_BYTES = 4096
# A name that text could start with counts only if a control character follows it.
_SIGNATURES = re.compile(
    rb"(?P<records>\x89HOWDAH)|(?P<sequencefile>SEQ[\x01-\x06])|(?P<parquet>PAR1[\x00-\x08\x0e-\x1f])"
    rb"|(?P<gz>\x1f\x8b\x08)|(?P<zst>\x28\xb5\x2f\xfd)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<zip>PK\x03\x04)|(?P<avro>Obj\x01)"
)
FORMATS = ("records", "sequencefile", "parquet")
SUFFIXES = ("gz", "zst", "bz2")
_UNREADABLE = {
    "zip": "is a zip archive or a spreadsheet, not text. Unpack it, or save it as CSV.",
    "avro": "is in the Avro format, not text. Read it with a subclass of howdah.InputFormat.",
}


class NotTextError(DataError):
    def __init__(self, name: str, kind: str) -> None:
        if kind in FORMATS:
            problem = f"is in the {kind} format, not text. Read it with --input-format {kind}."
        else:
            problem = _UNREADABLE.get(kind, f"is compressed, but its name does not say so. Add .{kind} to the name.")
        super().__init__(f"{name} {problem}")
        self.kind = kind


def recognise(head: bytes) -> str | None:
    """A format's name, or a codec's suffix."""
    found = _SIGNATURES.match(head)
    return found.lastgroup if found else None
