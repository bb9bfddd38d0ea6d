"""Any file that Howdah can read, as lines for a person to look at."""

from __future__ import annotations

import io
from collections.abc import Generator, Iterator
from typing import BinaryIO

from howdah.conf import keys
from howdah.errors import DataError, JobError, brief
from howdah.formats import codecs, encodings, registry, signatures
from howdah.formats.base import InputFile, ReadContext, Split
from howdah.formats.custom import Budgeted
from howdah.formats.rendering import to_text


def preview(file: InputFile, context: ReadContext) -> Generator[str, None, None]:
    """Lines without their endings. A binary format gives key, tab, value; a byte that does not decode, its escape."""
    with context.uncounted().open(file) as stream:
        kind = signatures.recognise(stream.read(16))
    if kind in signatures.FORMATS:
        for batch in registry.recognised(kind).read(Split.whole(file), context):
            for pair in zip(batch.keys, batch.values, strict=True):
                yield "\t".join(_shown(side) for side in pair if side is not None)
        return
    codec = codecs.for_file(f".{kind}" if kind in signatures.SUFFIXES else file.uri.name)
    with codec.reader(context.open(file), file.name) if codec else context.open(file) as stream:
        yield from _lines(stream, file, context)


def _lines(stream: BinaryIO, file: InputFile, context: ReadContext) -> Iterator[str]:
    encoding = encodings.canonical(context.conf[keys.ENCODING], "--encoding")
    budgeted = Budgeted(stream, file.name, context.conf.size(keys.MAX_RECORD_BYTES))
    encoding = "utf-8-sig" if encoding == encodings.UTF_8 else encoding
    text = io.TextIOWrapper(io.BufferedReader(budgeted), encoding, "backslashreplace")
    try:
        for line in text:
            budgeted.record_end = budgeted.offset
            yield line.removesuffix("\n")
    except UnicodeError as error:
        raise DataError(f"{file.name} is not {encoding}: {error}.") from None


def _shown(item: object) -> str:
    if isinstance(item, tuple):
        return "\t".join(map(_shown, item))
    if isinstance(item, bytes):
        return item.decode(errors="backslashreplace")
    try:
        return to_text(item)
    except JobError:
        return brief(item)
