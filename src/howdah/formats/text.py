"""Lines of text: the default format, in and out, and the formats that differ from it only a little."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.formats.base import Batch, FrameBatch, InputFile, ReadContext, Split, Writer
from howdah.formats.encodings import UTF_8
from howdah.formats.endings import LINE_ENDS, Delimiter, Endings
from howdah.formats.lines import LineReader, Lines
from howdah.formats.text_writer import TextWriter
from howdah.formats.textual import TextSettings, Textual, TextualInAndOut
from howdah.lazy import pl

RECORD_DELIMITER = "textinputformat.record.delimiter"
KEY_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
LINES_PER_TASK = "mapreduce.input.lineinputformat.linespermap"
_MAX_GROUPS = 100_000


@dataclass(frozen=True, kw_only=True)
class Text(TextualInAndOut):
    """In: a line's byte offset, and the line without its ending. Out: key, tab, value."""

    delimiter: str | None = None
    """Ends each record, in place of a line end."""
    separator: str | None = None
    """Between the fields of a line."""
    raw: bool = False
    """Give lines as bytes."""

    streams_values = True
    has_joinable_parts = True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        for lines in LineReader(split, context, self.settings(context.conf)).runs():
            yield from _batches(lines)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for lines in LineReader(split, context, self.settings(context.conf)).runs(context.frame_bytes):
            if not self.raw and (frame := lines.as_frame()) is not None:
                yield FrameBatch(frame, lines.place)
            else:
                for offsets, values, place in _batches(lines):
                    yield FrameBatch(pl.DataFrame({"offset": list(offsets), "line": values}), place)

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return TextWriter(self._encoded(stream, conf), self._output_separator(conf), self.delimiter or "\n")

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[tuple[Any, Any]]:
        settings = self._output_settings(context.conf)._replace(endings=_endings(self.delimiter), is_raw=self.raw)
        separator = self._as_read(self._output_separator(context.conf))
        for lines in LineReader(Split.whole(file), context, settings).runs():
            for batch in _batches(lines):
                for line in batch.values:
                    key, found, value = line.partition(separator) if separator else (line, "", "")
                    yield key, value if found else None

    def _settings(self, conf: Configuration) -> TextSettings:
        settings = super()._settings(conf)._replace(endings=_endings(self.delimiter or conf.get(RECORD_DELIMITER)))
        return settings._replace(is_raw=True, encoding=UTF_8) if self.raw else settings

    def _output_separator(self, conf: Configuration) -> str:
        return conf[keys.OUTPUT_SEPARATOR] if self.separator is None else self.separator

    def _as_read(self, text: str) -> str | bytes:
        return text.encode() if self.raw else text


@dataclass(frozen=True, kw_only=True)
class RawText(Text):
    """Lines as bytes."""

    raw: bool = True


class KeyValueText(Text):
    """A line's text before its first tab, and the text after it, which is empty if there is no tab."""

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        separator = self._input_separator(context.conf)
        for _, lines, place in super().read(split, context):
            parts = [line.partition(separator) for line in lines]
            yield Batch([part[0] for part in parts], [part[2] for part in parts], place)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        separator = self._input_separator(context.conf)
        if isinstance(separator, bytes):
            yield from Textual.read_frames(self, split, context)
            return
        for frame, place in super().read_frames(split, context):
            fields = frame["line"].str.splitn(separator, 2).struct.rename_fields(["key", "value"])
            yield FrameBatch(fields.struct.unnest().fill_null(""), place)

    def _input_separator(self, conf: Configuration) -> str | bytes:
        return self._as_read(self.separator or conf.get(KEY_SEPARATOR) or "\t")


@dataclass(frozen=True)
class NLines(Text):
    """Text, with a map task for every `lines` lines: for a short list of long pieces of work."""

    lines: int | None = None

    def splits(self, file: InputFile, context: ReadContext) -> list[Split]:
        count = context.conf.integer(LINES_PER_TASK, 1, minimum=1) if self.lines is None else self.lines
        if count < 1:
            raise UsageError(f"NLines({count}) gives a task no lines. Give a number of 1 or more.")
        if not self.splittable(file, context.conf):
            raise UsageError(f"{file.name} cannot be divided by lines. Store it as UTF-8, without compression.")
        runs = LineReader(Split.whole(file), context, self.settings(context.conf)).runs()
        offsets = (offset for lines in runs for offset in lines.offsets)
        starts = list(islice(offsets, 0, count * _MAX_GROUPS + 1, count))
        if len(starts) > _MAX_GROUPS:
            raise UsageError(f"{file.name} would need more than {_MAX_GROUPS:,} tasks. Raise {LINES_PER_TASK}.")
        return [Split(file, start, end - start) for start, end in zip(starts, [*starts[1:], file.size], strict=False)]


def _batches(lines: Lines) -> Iterator[Batch]:
    values = lines.as_bytes() if lines.reader.settings.is_raw else lines.as_text()
    if values is None:
        yield from lines.sifted(enumerate(map(lines.decoded, lines.as_bytes())))
    else:
        yield lines.batch(values)


def _endings(delimiter: str | None) -> Endings:
    return Delimiter(delimiter) if delimiter else LINE_ENDS
