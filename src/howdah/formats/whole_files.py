"""Each file as one record."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from howdah.conf import Configuration
from howdah.formats import encodings
from howdah.formats.base import Batch, InputFile, Place, ReadContext, RecordError, Split, too_large
from howdah.formats.endings import LINE_ENDS
from howdah.formats.lines import CHUNK_BYTES, checked_head
from howdah.formats.textual import TextSettings, Textual


@dataclass(frozen=True, kw_only=True)
class WholeFiles(Textual):
    """A file's name, and all its text with the line ends as they are."""

    raw: bool = False
    """Give the content as bytes."""

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return False

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        file, settings = split.file, self.settings(context.conf)._replace(is_raw=self.raw)
        content = _content(file, context, settings)
        if settings.skip_lines:
            content = b"".join(content.splitlines(keepends=True)[settings.skip_lines :])
        try:
            value = content if self.raw else content.decode()
        except UnicodeDecodeError as error:
            place = Place(file.name, settings.skip_lines + len(LINE_ENDS.all(content[: error.start])) + 1)
            context.bad_record(RecordError(place, encodings.undecodable(error, settings.encoding), content))
        else:
            yield Batch([file.name], [value], lambda _: Place(file.name))


def _content(file: InputFile, context: ReadContext, settings: TextSettings) -> bytes:
    """As UTF-8, unless it is raw."""
    with context.open_decompressed(file) as stream:
        head = checked_head(stream, settings, file.name)
        read: Callable[[int], bytes] = stream.read
        if not settings.is_raw and settings.encoding != encodings.UTF_8:
            head, read = b"", encodings.Utf8Reader(stream, head, settings.encoding, file.name).read
        data = bytearray(head)
        while len(data) <= settings.max_bytes and (piece := read(CHUNK_BYTES)):
            data += piece
    if len(data) > settings.max_bytes:
        raise too_large(f"{file.name}, which is one record,", settings.max_bytes)
    return bytes(data if settings.is_raw else data.removeprefix(BOM_UTF8))
