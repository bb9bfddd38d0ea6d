"""Formats by name, and the input format of a job that names none."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from howdah.errors import UsageError, did_you_mean
from howdah.formats import records
from howdah.formats.base import Batch, FrameBatch, InputFormat, OutputFormat, ReadContext, Split
from howdah.formats.records import Records
from howdah.formats.text import Text

F = TypeVar("F", InputFormat, OutputFormat)
_BY_NAME: dict[str, type] = {"text": Text, "records": Records}


class TextOrRecords(Text):
    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return self._format(split, context).read(split, context)

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        return self._format(split, context).read_frames(split, context)

    def _format(self, split: Split, context: ReadContext) -> InputFormat:
        uri = split.file.uri
        with context.storage.filesystem(uri).open(uri) as stream:
            return Records() if stream.read(len(records.MAGIC)) == records.MAGIC else Text()


def input_format(choice: object) -> InputFormat:
    """`choice` is a name, a class, an instance, or None for the default."""
    return TextOrRecords() if choice is None else _resolve(choice, InputFormat, "input")


def output_format(choice: object) -> OutputFormat:
    return Text() if choice is None else _resolve(choice, OutputFormat, "output")


def _resolve(choice: object, kind: type[F], direction: str) -> F:
    named = {name: found for name, found in _BY_NAME.items() if issubclass(found, kind)}
    found = named.get(choice.lower()) if isinstance(choice, str) else choice
    instance = found() if isinstance(found, type) and issubclass(found, kind) else found
    if not isinstance(instance, kind):
        raise UsageError(
            f"{choice!r} is not an {direction} format.{did_you_mean(str(choice), named)} "
            f"Use one of {', '.join(named)}, or a subclass of howdah.{kind.__name__}."
        )
    return instance
