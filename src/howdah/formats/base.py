"""What the driver and the tasks need of a format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, NamedTuple, NoReturn, Protocol

from howdah import counters
from howdah.columns import Items, Pairs
from howdah.columns.frames import to_series
from howdah.conf import Configuration
from howdah.errors import DataError, UsageError
from howdah.formats import codecs
from howdah.fs import FileStatus, Storage, Uri
from howdah.lazy import pl
from howdah.units import MIB, format_size

FRAME_BYTES = 4 * MIB


class InputFile(NamedTuple):
    uri: Uri
    name: str
    """What the user calls it, which differs from the URI for standard input and for an uploaded copy."""
    size: int
    modified_ns: int
    input_name: str = ""
    """Which of the job's `inputs` it belongs to."""

    @classmethod
    def of(cls, status: FileStatus, input_name: str = "") -> InputFile:
        return cls(status.uri, status.uri.display, status.size, status.modified_ns, input_name)


class Split(NamedTuple):
    """A range of a file's bytes. Ranges that cover a file give each of its records exactly once, however it is cut."""

    file: InputFile
    start: int
    length: int
    skip: int = 0
    limit: int | None = None
    """For samples: of the range's records, the task takes at most `limit`, after the first `skip`."""

    @classmethod
    def whole(cls, file: InputFile) -> Split:
        return cls(file, 0, file.size)

    @property
    def end(self) -> int:
        return self.start + self.length


class Place(NamedTuple):
    """Where a record is. Lines and records count from 1; a format gives what it knows."""

    file: str
    line: int | None = None
    offset: int | None = None
    record: int | None = None

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.file}:{self.line}"
        if self.record is not None:
            return f"{self.file}, record {self.record}"
        return self.file if self.offset is None else f"{self.file}, byte {self.offset}"


def places_after(file: str, records: int) -> Callable[[int], Place]:
    """For a batch that has so many of the file's records before it."""
    return lambda at: Place(file, record=records + at + 1)


class Batch(NamedTuple):
    """Consecutive records, small enough to stay in the processor's cache."""

    keys: Sequence[Any]
    values: Sequence[Any]
    place: Callable[[int], Place]
    """Of the record at an index. Only failures call it, so it may be slow."""


class FrameBatch(NamedTuple):
    """Consecutive records as the rows of a frame of a few megabytes, for `map_batch`."""

    frame: pl.DataFrame
    place: Callable[[int], Place]


class RecordError(DataError):
    """One record does not decode or parse; the rest of the file can still be read."""

    def __init__(self, place: Place, problem: str, record: str | bytes = b"") -> None:
        super().__init__(f"{place}: {problem}")
        self.place = place
        self.problem = problem
        self.record = record


def too_large(what: str, limit: int) -> DataError:
    """Not a `RecordError`: such a record cannot be saved, and is more often a sign of the wrong format."""
    return DataError(
        f"{what} is longer than {format_size(limit)}. If the format is right and records are that long, "
        "raise --max-record-size."
    )


def _refuse(error: RecordError) -> NoReturn:
    raise error


@dataclass(frozen=True)
class ReadContext:
    storage: Storage
    bad_record: Callable[[RecordError], None] = _refuse
    """Raises, or returns if the reader should leave the record out and go on."""
    frame_bytes: int = FRAME_BYTES
    """How much text to read for each frame."""

    @property
    def conf(self) -> Configuration:
        return self.storage.conf

    def open(self, file: InputFile) -> BinaryIO:
        """The file's bytes as stored."""
        return self.storage.open(file.uri, counters.BYTES_READ)

    def open_decompressed(self, file: InputFile) -> BinaryIO:
        """Seekable only if the file's name shows no codec."""
        codec = codecs.for_file(file.uri.name)
        return codec.reader(self.open(file), file.name) if codec else self.open(file)

    def uncounted(self) -> ReadContext:
        """For looking outside a split: the bytes count as no task's input."""
        return _Uncounted(self.storage, self.bad_record)


class _Uncounted(ReadContext):
    def open(self, file: InputFile) -> BinaryIO:
        return self.storage.filesystem(file.uri).open(file.uri)


class InputFormat:
    """A format of your own needs only `records`."""

    def records(self, stream: BinaryIO) -> Iterable[tuple[Any, Any] | Exception]:
        """Yield a key and a value for each record of a decompressed file, or an exception for a bad record."""
        raise UsageError(f"{type(self).__name__} needs a method records(self, stream) that yields keys and values.")

    def splittable(self, file: InputFile, conf: Configuration) -> bool:
        """Whether `read` honours a split's range. If not, it is only given whole files."""
        return False

    def splits(self, file: InputFile, context: ReadContext) -> list[Split] | None:
        """Splits that each need a task of their own, or None to let the driver cut and pack by size."""
        return None

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        """May run again after a failure, in another process."""
        from howdah.formats import custom

        return custom.read(self, split.file, context)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        """The same records as `read`. A format with columns of its own gives those, in place of `key` and `value`."""
        from howdah.formats import custom

        is_custom = type(self).read is InputFormat.read
        batches = custom.read(self, split.file, context, copies=True) if is_custom else self.read(split, context)
        for keys, values, place in batches:
            columns = to_series(Items.from_list(keys), "key"), to_series(Items.from_list(values), "value")
            yield FrameBatch(pl.DataFrame(columns), place)

    def sample(self, files: Sequence[InputFile], windows: int, records: int, context: ReadContext) -> list[Split]:
        """Evenly spread runs of records. They depend on the files alone, so every runner draws the same ones."""
        splits: dict[tuple[int, int], Split] = {}
        for number, start in evenly_spread([file.size for file in files], windows):
            file = files[number]
            start = start if self.splittable(file, context.conf) else 0
            earlier = splits.get((number, start))
            limit = records + (earlier.limit or 0 if earlier else 0)
            splits[number, start] = Split(file, start, file.size - start, limit=limit)
        return list(splits.values())


class Writer(Protocol):
    def write(self, pairs: Pairs) -> None:
        """The file's bytes must not depend on how its pairs were divided between calls."""

    def close(self) -> None:
        """Finish the file, and close its stream."""


class OutputFormat:
    """A format of your own needs only `write`."""

    streams_values = False
    """Whether its writer takes a `Streamed` value in place of a tuple."""

    has_joinable_parts = False
    """Whether its files, laid end to end, are one file of the format."""

    def write(self, stream: BinaryIO, key: Any, value: Any) -> None:
        """Write one pair. The stream compresses if the run asks for that."""
        raise UsageError(f"{type(self).__name__} needs a method write(self, stream, key, value).")

    def suffix(self, conf: Configuration) -> str:
        """Of its files' names. Also called before any work, so it is the place to refuse settings."""
        codec = codecs.for_output(conf)
        return codec.suffix if codec else ""

    def writer(self, stream: BinaryIO, conf: Configuration) -> Writer:
        from howdah.formats import custom

        return custom.PairWriter(self, stream, conf)

    def read_back(self, file: InputFile, context: ReadContext) -> Iterator[Any]:
        """What iterating over a result gives for one of its files."""
        if not isinstance(self, InputFormat):
            raise UsageError(f"{type(self).__name__} only writes. To read a result, make it an InputFormat too.")
        for keys, values, _ in self.read(Split.whole(file), context):
            yield from zip(keys, values, strict=True)


def evenly_spread(sizes: Sequence[int], count: int) -> Iterator[tuple[int, int]]:
    """Up to `count` distinct points along things laid end to end, each as a thing's number and a place in it."""
    total = sum(sizes)
    number = passed = 0
    for point in sorted({total * step // count for step in range(count)} if total else ()):
        while point >= passed + sizes[number]:
            passed += sizes[number]
            number += 1
        yield number, point - passed
