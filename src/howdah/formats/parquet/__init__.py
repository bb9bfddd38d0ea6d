"""Parquet, in and out, a row group at a time. docs/binary-formats.md describes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, BinaryIO

from howdah.conf import Configuration
from howdah.errors import UsageError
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
    places_after,
)
from howdah.formats.parquet.reader import as_dicts, read_slices
from howdah.formats.parquet.writer import ParquetWriter
from howdah.units import MIB

COLUMNS = "howdah.parquet.columns"
ROW_GROUP_BYTES = "parquet.block.size"

_DEFAULT_ROW_GROUP_BYTES = 16 * MIB
_COMPRESSIONS = {"gzip": "gzip", "deflate": "gzip", "zstd": "zstd", "snappy": "snappy", "lz4": "lz4"}


class Parquet(InputFormat, OutputFormat):
    """In: a row's number in its file, from 0, and the row as a dict. Out: the fields of the key and the value."""

    def __init__(
        self,
        columns: Sequence[str] | None = None,
        *,
        names: Mapping[str, str] | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> None:
        """`columns` are the only ones to read. For output, `names` renames columns and `schema` gives Polars types."""
        if isinstance(columns, str):
            raise UsageError(f"Parquet takes a list of columns, such as Parquet(columns={columns.split(',')}).")
        self._columns = None if columns is None else list(columns)
        self._names = dict(names or {})
        self._schema = dict(schema or {})

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        return True

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return as_dicts(read_slices(split, context, self._wanted(context.conf)), split.file.name)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        for first, frame in read_slices(split, context, self._wanted(context.conf)):
            yield FrameBatch(frame, places_after(split.file.name, first))

    def suffix(self, conf: Configuration) -> str:
        _compression(conf)
        return ".parquet"

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        group_bytes = max(1, conf.size(ROW_GROUP_BYTES, _DEFAULT_ROW_GROUP_BYTES))
        return ParquetWriter(stream, self._names, self._schema, _compression(conf), group_bytes)

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[dict[str, Any]]:
        for batch in as_dicts(read_slices(Split.whole(file), context, None), file.name):
            yield from batch.values

    def _wanted(self, conf: Configuration) -> list[str] | None:
        named = [name.strip() for name in conf.get(COLUMNS, "").split(",") if name.strip()]
        return list(dict.fromkeys(self._columns or named)) or None


def _compression(conf: Configuration) -> str:
    """Snappy unless the settings say otherwise, as in Spark."""
    codec = codecs.for_output(conf, "snappy")
    if codec is None:
        return "uncompressed" if codecs.SHORT_KEY in conf else "snappy"
    if codec.name not in _COMPRESSIONS:
        raise UsageError(f"Parquet cannot be compressed with {codec.name}. Use snappy, zstd, gzip, lz4 or none.")
    return _COMPRESSIONS[codec.name]
