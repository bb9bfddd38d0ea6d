"""What a successful run returns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from howdah.counters import Counters
from howdah.errors import DataError
from howdah.formats import InputFile, ReadContext
from howdah.fs import Storage, Uri
from howdah.plan import JobSpec


class Result:
    """Iterating reads the output's pairs: strings from text, and the job's own types from records."""

    def __init__(
        self, run_id: str, output: Uri, files: Sequence[str], step_counters: Sequence[Counters], last: JobSpec
    ) -> None:
        self.run_id = run_id
        self.output = output.display
        self.files = sorted(files)
        """Names within the output."""
        self.step_counters = list(step_counters)
        self.counters = Counters.total(step_counters)
        """Summed over the steps."""
        self.is_private = False
        """Whether it is records in a temporary folder, which only this user can have written."""
        self._uri = output
        self._format = last.output_format
        self._conf = last.conf

    def __iter__(self) -> Iterator[Any]:
        return self.named("part")

    def named(self, name: str) -> Iterator[Any]:
        """The pairs that the job wrote with `self.write(name, ...)`."""
        context = ReadContext(Storage(self._conf))
        for file in self.file_uris(name):
            status = context.storage.status(file)
            if status is None:
                raise DataError(f"{file.display} has been removed since the run.")
            yield from self._format.read_back(InputFile.of(status), context)

    def file_uris(self, name: str = "part") -> list[Uri]:
        from urllib.parse import unquote

        pattern = re.compile(re.escape(name) + r"(-[mr])?-\d{5}(\.[\w.]+)?")
        return [self._uri / file for file in self.files if pattern.fullmatch(unquote(file))]

    def __fspath__(self) -> str:
        """So that a result can be the next run's input."""
        return str(self._uri)

    def __repr__(self) -> str:
        return f"<Result of run {self.run_id}: {len(self.files)} files in {self.output}>"
