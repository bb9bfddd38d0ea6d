"""How files become records, and records become files."""

from howdah.formats.base import (
    Batch,
    FrameBatch,
    InputFile,
    InputFormat,
    OutputFormat,
    Place,
    ReadContext,
    RecordError,
    Split,
    Writer,
)
from howdah.formats.records import Records
from howdah.formats.registry import input_format, output_format
from howdah.formats.text import Text

__all__ = [
    "Batch",
    "FrameBatch",
    "InputFile",
    "InputFormat",
    "OutputFormat",
    "Place",
    "ReadContext",
    "RecordError",
    "Records",
    "Split",
    "Text",
    "Writer",
    "input_format",
    "output_format",
]
