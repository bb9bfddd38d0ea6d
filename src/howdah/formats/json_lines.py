"""JSON Lines: one JSON value on each line."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec

from howdah.columns import Pairs
from howdah.conf import Configuration
from howdah.formats.base import Batch, FrameBatch, InputFile, ReadContext, Split, Writer
from howdah.formats.json_frames import to_frame
from howdah.formats.lines import CHUNK_BYTES, Bad, LineReader, Lines
from howdah.formats.rendering import to_json
from howdah.formats.textual import TextSettings, TextualInAndOut

_decode = msgspec.json.Decoder().decode


@dataclass(frozen=True, kw_only=True)
class JsonLines(TextualInAndOut):
    """In: a line's byte offset, and its value. Out: the value, or {"key": ..., "value": ...} if there is a key."""

    has_joinable_parts = True

    schema: Mapping[str, Any] | None = None
    """For frames: the fields to take, and the Polars type of each."""

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return _read(split, context, self.settings(context.conf), CHUNK_BYTES)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for batch in _read(split, context, self.settings(context.conf), context.frame_bytes // 4):
            yield FrameBatch(to_frame(batch, self.schema), batch.place)

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return _JsonWriter(self._encoded(stream, conf))

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[Any]:
        """Each line's value."""
        for batch in _read(Split.whole(file), context, self._output_settings(context.conf), CHUNK_BYTES):
            yield from batch.values


def _read(split: Split, context: ReadContext, settings: TextSettings, size: int) -> Iterator[Batch]:
    for lines in LineReader(split, context, settings).runs(size):
        raw = lines.as_bytes()
        try:
            values = list(map(_decode, raw))
        except (ValueError, RecursionError):
            yield from lines.sifted((at, _parsed(lines, line)) for at, line in enumerate(raw) if line.strip())
        else:
            yield lines.batch(values)


def _parsed(lines: Lines, line: bytes) -> Any:
    """Python's parser is the slower, but takes all that Python writes: NaN, infinities and lone surrogates."""
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        text = lines.decoded(line)
    if isinstance(text, Bad):
        return text
    try:
        return json.loads(text.removeprefix("\ufeff"))  # Joined files keep their byte order marks.
    except json.JSONDecodeError as error:
        return Bad(
            f"not JSON at column {error.colno}: {error.msg}. Each line must hold one whole value. For a file that "
            "is one document, use --input-format whole-files; for lines above the data, --skip-lines.",
            text,
        )
    except RecursionError:
        return Bad("the JSON is nested too deeply.", text)
    except ValueError as error:
        return Bad(f"{error}.", text)


class _JsonWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, pairs: Pairs) -> None:
        lines = [
            to_json(value if key is None else key if value is None else {"key": key, "value": value}) + "\n"
            for key, value in pairs.to_list()
        ]
        # Only a lone surrogate does not encode, and its Python escape is its JSON escape.
        self._stream.write("".join(lines).encode(errors="backslashreplace"))

    def close(self) -> None:
        self._stream.close()
