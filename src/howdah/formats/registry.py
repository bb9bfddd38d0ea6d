"""Formats by name, and the input format of a job that names none."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from howdah.errors import UsageError, did_you_mean
from howdah.formats import signatures
from howdah.formats.base import Batch, FrameBatch, InputFormat, OutputFormat, ReadContext, Split
from howdah.formats.text import Text

F = TypeVar("F", InputFormat, OutputFormat)
T = TypeVar("T")

MODULES = {
    "Csv": "csv",
    "JsonLines": "json_lines",
    "KeyValueText": "text",
    "NLines": "text",
    "Parquet": "parquet",
    "RawText": "text",
    "Records": "records",
    "SequenceFile": "sequencefile",
    "Text": "text",
    "Tsv": "csv",
    "WholeFiles": "whole_files",
}
"""Each class is imported at first use."""
_OUTPUTS = {
    "text": "Text",
    "raw-text": "RawText",
    "key-value": "KeyValueText",
    "csv": "Csv",
    "tsv": "Tsv",
    "jsonl": "JsonLines",
    "records": "Records",
    "sequencefile": "SequenceFile",
    "parquet": "Parquet",
}
_INPUTS = {**_OUTPUTS, "nlines": "NLines", "whole-files": "WholeFiles"}


class TextOrRecognised(Text):
    """Text, but for the files that start as one of the binary formats does."""

    def read(self, split: Split, context: ReadContext) -> Iterator[Batch]:
        return _or_else(super().read(split, context), lambda format: format.read(split, context))

    def read_frames(self, split: Split, context: ReadContext) -> Iterator[FrameBatch]:
        return _or_else(super().read_frames(split, context), lambda format: format.read_frames(split, context))


def _or_else(text: Iterator[T], read: Callable[[InputFormat], Iterator[T]]) -> Iterator[T]:
    try:
        yield from text
        return
    except signatures.NotTextError as refusal:  # Raised before the first record.
        if refusal.kind not in signatures.FORMATS:
            raise
        kind = refusal.kind
    yield from read(recognised(kind))


def recognised(name: str) -> InputFormat:
    """The format of a file that nobody has vouched for."""
    return built_in("Records")(trusted=False) if name == "records" else input_format(name)


def built_in(class_name: str) -> Any:
    return getattr(importlib.import_module(f"howdah.formats.{MODULES[class_name]}"), class_name)


def input_format(choice: object) -> InputFormat:
    """`choice` is a name, a class, an instance, or None for the default."""
    return TextOrRecognised() if choice is None else _resolve(choice, InputFormat, _INPUTS, "input")


def output_format(choice: object) -> OutputFormat:
    return Text() if choice is None else _resolve(choice, OutputFormat, _OUTPUTS, "output")


def _resolve(choice: object, kind: type[F], names: dict[str, str], direction: str) -> F:
    found = built_in(names[choice.lower()]) if isinstance(choice, str) and choice.lower() in names else choice
    instance = found() if isinstance(found, type) and issubclass(found, kind) else found
    if not isinstance(instance, kind):
        raise UsageError(
            f"{choice!r} is not an {direction} format.{did_you_mean(str(choice), names)} "
            f"Use one of {', '.join(names)}, or a subclass of howdah.{kind.__name__}."
        )
    return instance
