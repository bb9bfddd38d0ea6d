"""What the text formats share: their options, and how those combine with a run's settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, cast

from howdah.conf import Configuration, keys
from howdah.formats import codecs, encodings
from howdah.formats.base import InputFile, InputFormat, OutputFormat
from howdah.formats.encodings import UTF_8
from howdah.formats.endings import LINE_ENDS, Delimiter, Endings

NO_LIMIT = 1 << 62


class TextSettings(NamedTuple):
    encoding: str = UTF_8
    endings: Endings = LINE_ENDS
    skip_lines: int = 0
    max_bytes: int = NO_LIMIT
    is_raw: bool = False

    @property
    def is_converted_first(self) -> bool:
        """Whether records can only be found once the stream is UTF-8. A delimiter's byte may be half a character."""
        if self.encoding == UTF_8:
            return False
        return self.endings is not LINE_ENDS or not encodings.decodes_by_line(self.encoding)

    def can_split(self, file: InputFile) -> bool:
        overlaps = isinstance(self.endings, Delimiter) and self.endings.overlaps_itself
        return not (overlaps or self.is_converted_first or codecs.for_file(file.uri.name))


@dataclass(frozen=True, kw_only=True)
class Textual(InputFormat):
    """An option given here stands. The run's settings give the others."""

    encoding: str | None = None
    skip_lines: int | None = None

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return self.settings(conf).can_split(file)

    def settings(self, conf: Configuration) -> TextSettings:
        """Worked out once for a task, which may have thousands of files."""
        global _latest
        latest = _latest
        if latest is None or latest[0] is not self or latest[1] is not conf:
            latest = _latest = self, conf, self._settings(conf)
        return latest[2]

    def _settings(self, conf: Configuration) -> TextSettings:
        return TextSettings(
            _for_reading(encodings.canonical(self.encoding or conf[keys.ENCODING], "--encoding")),
            skip_lines=conf.integer(keys.SKIP_LINES) if self.skip_lines is None else max(0, self.skip_lines),
            max_bytes=conf.size(keys.MAX_RECORD_BYTES),
        )


class TextualInAndOut(Textual, OutputFormat):
    def suffix(self, conf: Configuration) -> str:
        self._output_encoding(conf)
        return super().suffix(conf)

    def _output_encoding(self, conf: Configuration) -> str:
        return encodings.canonical(self.encoding or conf[keys.OUTPUT_ENCODING], "--output-encoding")

    def _output_settings(self, conf: Configuration) -> TextSettings:
        """For reading what this format wrote, to which the settings of the input do not apply."""
        return TextSettings(_for_reading(self._output_encoding(conf)))

    def _encoded(self, stream: BinaryIO, conf: Configuration) -> BinaryIO:
        """A stream that takes UTF-8, and stores it in the output's encoding and codec."""
        codec, encoding = codecs.for_output(conf), self._output_encoding(conf)
        stream = codec.writer(stream) if codec else stream
        return stream if encoding == UTF_8 else cast(BinaryIO, encodings.EncodingWriter(stream, encoding))


_latest: tuple[Textual, Configuration, TextSettings] | None = None


def _for_reading(encoding: str) -> str:
    """A byte order mark is always dropped."""
    return UTF_8 if encoding == "utf-8-sig" else encoding
