"""How files become records, and records become files."""

from typing import TYPE_CHECKING, Any

from howdah.formats import registry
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
from howdah.formats.previews import preview
from howdah.formats.registry import input_format, output_format

if TYPE_CHECKING:
    from howdah.formats.csv import Csv, Tsv
    from howdah.formats.json_lines import JsonLines
    from howdah.formats.parquet import Parquet
    from howdah.formats.records import Records
    from howdah.formats.sequencefile import SequenceFile
    from howdah.formats.text import KeyValueText, NLines, RawText, Text
    from howdah.formats.whole_files import WholeFiles
else:

    def __getattr__(name: str) -> Any:
        if name not in registry.MODULES:
            raise AttributeError(f"module 'howdah.formats' has no attribute {name!r}")
        return registry.built_in(name)


__all__ = [
    "Batch",
    "Csv",
    "FrameBatch",
    "InputFile",
    "InputFormat",
    "JsonLines",
    "KeyValueText",
    "NLines",
    "OutputFormat",
    "Parquet",
    "Place",
    "RawText",
    "ReadContext",
    "RecordError",
    "Records",
    "SequenceFile",
    "Split",
    "Text",
    "Tsv",
    "WholeFiles",
    "Writer",
    "input_format",
    "output_format",
    "preview",
]


def __dir__() -> list[str]:
    return __all__
