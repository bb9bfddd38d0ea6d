"""Hadoop's SequenceFile, in and out. docs/binary-formats.md describes it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from howdah.conf import Configuration
from howdah.errors import UsageError, did_you_mean
from howdah.formats import codecs
from howdah.formats.base import (
    Batch,
    FrameBatch,
    InputFile,
    InputFormat,
    OutputFormat,
    ReadContext,
    Split,
    Writer,
)
from howdah.formats.sequencefile import writables
from howdah.formats.sequencefile.layout import KEY_CLASS, RAW, VALUE_CLASS
from howdah.formats.sequencefile.reader import read_columns
from howdah.formats.sequencefile.writer import SequenceWriter
from howdah.lazy import pl

__all__ = ["SequenceFile"]

_COMPRESSION_TYPE = "mapreduce.output.fileoutputformat.compress.type"
_BLOCK_BYTES = "io.seqfile.compress.blocksize"
_BATCH_RECORDS = 2048


class SequenceFile(InputFormat, OutputFormat):
    """Keys and values that are Hadoop's common Writables, as str, bytes, int, float, bool, dict and None."""

    def __init__(self, key_class: str | None = None, value_class: str | None = None, *, raw: bool = False) -> None:
        """The classes are for output, such as "IntWritable". With `raw`, input of any other class is given as bytes."""
        self._classes = {KEY_CLASS: key_class, VALUE_CLASS: value_class}
        self._raw = raw

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        for keys, values, place in read_columns(split, context, self._raw or context.conf.flag(RAW)):
            for start in range(0, len(keys), _BATCH_RECORDS):
                sides = (column.slice(start, _BATCH_RECORDS).to_list() for column in (keys, values))
                yield Batch(next(sides), next(sides), lambda at, start=start, place=place: place(start + at))  # type: ignore[misc]

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for keys, values, place in read_columns(split, context, self._raw or context.conf.flag(RAW)):
            yield FrameBatch(pl.DataFrame({"key": keys, "value": values}), place)

    def suffix(self, conf: Configuration) -> str:
        self._writables(conf)
        _compression(conf)
        return ""

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        return SequenceWriter(stream, self._writables(conf), *_compression(conf))

    def _writables(self, conf: Configuration) -> list[writables.Writable | None]:
        names = [given or conf.get(key, "").strip() for key, given in self._classes.items()]
        for name in names:
            if name and not writables.named(name):
                known = [writable.name for writable in writables.ALL]
                raise UsageError(
                    f"Howdah cannot write the class {name} to a SequenceFile.{did_you_mean(name, known)} "
                    f"It can write {', '.join(known)}."
                )
        return list(map(writables.named, names))


def _compression(conf: Configuration) -> tuple[codecs.Codec | None, int]:
    """The codec, and the size of a block, or 0 to compress each value alone."""
    codec, kind = codecs.for_output(conf), conf.get(_COMPRESSION_TYPE, "RECORD").strip().upper()
    if kind not in ("NONE", "RECORD", "BLOCK"):
        raise UsageError(f"{conf.describe(_COMPRESSION_TYPE)} must be NONE, RECORD or BLOCK.")
    if codec is None or kind == "NONE":
        return None, 0
    return codec, conf.integer(_BLOCK_BYTES, 1_000_000, minimum=1) if kind == "BLOCK" else 0
