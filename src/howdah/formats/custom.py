"""Running a user's own format, which has one method, as a whole reader or writer."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from howdah.columns import Pairs
from howdah.columns.pickling import frozen
from howdah.columns.shapes import PICKLED, shape_of
from howdah.conf import Configuration, keys
from howdah.errors import HowdahError, JobError, brief
from howdah.formats import codecs
from howdah.formats.base import (
    Batch,
    InputFile,
    InputFormat,
    OutputFormat,
    Place,
    ReadContext,
    RecordError,
    places_after,
    too_large,
)
from howdah.units import KIB, MIB

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BUFFER_BYTES = 64 * KIB
_BATCH_RECORDS = 4096


class Budgeted(io.RawIOBase):
    """A stream that refuses to go far past the last record, so that one record cannot fill memory."""

    def __init__(self, stream: BinaryIO, name: str, limit: int) -> None:
        self.offset = self.record_end = 0
        self._stream, self._name, self._limit = stream, name, limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._stream.read(min(len(view), MIB))
        self.offset += len(data)
        if self.offset - self.record_end > self._limit + _BUFFER_BYTES:
            raise too_large(f"{self._name}: the record near byte {self.record_end}", self._limit)
        view[: len(data)] = data
        return len(data)


def read(format: InputFormat, file: InputFile, context: ReadContext, *, copies: bool = False) -> Iterator[Batch]:
    """A reader may reuse one object for every record. So a batch ends at anything mutable, unless it is copied."""
    with context.open_decompressed(file) as stored:
        stream = Budgeted(stored, file.name, context.conf.size(keys.MAX_RECORD_BYTES))
        pairs: list[tuple[Any, Any]] = []
        number = batch_start = 0
        for number, record in enumerate(_records(format, stream, file), 1):
            stream.record_end = stream.offset
            if isinstance(record, Exception):
                yield from _batch(pairs, file, number - 1)
                context.bad_record(RecordError(Place(file.name, record=number), str(record) or repr(record)))
                continue
            pairs.append(frozen(record) if copies else record)
            is_full = len(pairs) == _BATCH_RECORDS or stream.offset - batch_start > MIB
            if is_full or (not copies and shape_of(record) == PICKLED):
                batch_start = stream.offset
                yield from _batch(pairs, file, number)
        yield from _batch(pairs, file, number)


def _records(format: InputFormat, stream: Budgeted, file: InputFile) -> Iterator[tuple[Any, Any] | Exception]:
    count = 0
    try:
        for record in format.records(io.BufferedReader(stream, _BUFFER_BYTES)):
            if not (isinstance(record, Exception) or (isinstance(record, tuple) and len(record) == 2)):
                raise JobError(f"{type(format).__name__}.records must yield a key and a value, not {brief(record)}.")
            yield record
            count += 1
    except HowdahError:
        raise
    except Exception as error:
        error.add_note(f"{type(format).__name__} was reading {Place(file.name, record=count + 1)}.")
        raise


def _batch(pairs: list[tuple[Any, Any]], file: InputFile, last: int) -> Iterator[Batch]:
    """Takes the pairs out of the list."""
    if pairs:
        record_keys, values = zip(*pairs, strict=True)
        pairs.clear()
        yield Batch(record_keys, values, places_after(file.name, last - len(values)))


class PairWriter:
    def __init__(self, format: OutputFormat, stream: BinaryIO, conf: Configuration) -> None:
        codec = codecs.for_output(conf)
        self._format = format
        self._stream = codec.writer(stream) if codec else stream

    def write(self, pairs: Pairs) -> None:
        written = io.BytesIO()
        for key, value in pairs.to_list():
            try:
                self._format.write(written, key, value)
            except Exception as error:
                error.add_note(f"{type(self._format).__name__} was writing the key {brief(key)}.")
                raise
        self._stream.write(written.getvalue())

    def close(self) -> None:
        self._stream.close()
