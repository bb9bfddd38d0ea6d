"""The files that an attempt writes in its own folder: its part, and named outputs."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO

from howdah import counters
from howdah.columns import Pairs
from howdah.columns.pickling import frozen
from howdah.errors import JobError, brief
from howdah.formats import OutputFormat, Writer
from howdah.fs import Storage
from howdah.plan import Step, Task, TaskResult
from howdah.shuffle.buffer import MapOutputBuffer
from howdah.shuffle.merge import Merger
from howdah.shuffle.order import KeyOrder
from howdah.shuffle.runs import runs_of_partition
from howdah.tasks.capture import Capture
from howdah.tasks.streams import StreamJob
from howdah.units import MIB

# What some filesystem refuses, and the first characters that would hide a file from the next job.
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\\:*?"<>|%]|(?<![^/])[._]')
_PENDING_PAIRS = 1024


class Outputs:
    """Named pairs are sorted by name like map output, so any number of names needs only one open file."""

    def __init__(
        self, step: Step, task: Task, storage: Storage, result: TaskResult, scratch: Callable[[], str]
    ) -> None:
        self.pending: list[tuple[str, tuple[Any, Any]]] = []
        self.holds_pending = False
        """Set while a record may still be skipped, and what it wrote taken back."""
        self._step = step
        phase = "" if isinstance(step.spec.state.job, StreamJob) else f"-{task.phase[0]}"
        self._ending = f"{phase}-{task.number:05}"
        self._storage = storage
        self._result = result
        self._scratch = scratch
        self._buffer_bytes = max(1, step.buffer_bytes // 4)
        self._named: MapOutputBuffer | None = None
        self._last_name: object = None

    def create(self, name: str, suffix: str = "") -> BinaryIO:
        """The file `name-r-00000`, which is published with the task."""
        relative = name + self._ending + suffix
        uri = self._step.folder / self._result.attempt_id / relative
        self._storage.filesystem(uri).make_folder(uri.parent)
        stream = self._storage.create(uri, counters.BYTES_WRITTEN)
        self._result.files.append(relative)
        return stream

    def write_part(self, chunks: Iterator[Pairs], doing: Callable[[str], Any], counter: counters.Name) -> None:
        self._result.counters.add(counter, 0)
        with self._writer("part", self._step.part_format) as writer:
            for pairs in chunks:
                with doing("writing the output"):
                    writer.write(pairs)
                self._result.counters.add(counter, len(pairs.keys))

    def write_named(self, name: str, key: object, value: object) -> None:
        if name != self._last_name:
            _check_name(name)
            self._last_name = name
        self.pending.append((name, frozen((key, value))))
        if not self.holds_pending:
            self.flush_if_full()

    def flush_if_full(self) -> None:
        if len(self.pending) >= _PENDING_PAIRS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if self._named is None:
            return
        runs = runs_of_partition(self._named.finish(), 0)
        blocks = Merger(KeyOrder(), self._scratch(), self._buffer_bytes).blocks(runs)
        groups = (
            group
            for block in blocks
            for piece in block.pieces(MIB)
            for group in zip(piece.keys.to_list(), piece.value_tuples(), strict=True)
        )
        for name, parts in groupby(groups, itemgetter(0)):
            escaped = _NEEDS_ESCAPE.sub(lambda match: f"%{ord(match[0]):02X}", name)
            with self._writer(escaped, self._step.spec.output_format) as writer:
                for pairs in Capture().chunks(pair for _, part in parts for pair in part):
                    writer.write(pairs)

    def _flush(self) -> None:
        if self.pending and self._named is None:
            folder = os.path.join(self._scratch(), "named")
            os.mkdir(folder)
            self._named = MapOutputBuffer(folder, self._buffer_bytes, KeyOrder())
        for pairs in Capture().chunks(self.pending):
            assert self._named is not None
            self._named.add(pairs)
        self.pending.clear()

    @contextlib.contextmanager
    def _writer(self, name: str, format: OutputFormat) -> Iterator[Writer]:
        stream = self.create(name, format.suffix(self._step.conf))
        try:
            writer = format.writer(stream, self._step.conf)
            yield writer
            writer.close()
        except BaseException:
            with contextlib.suppress(OSError):  # On a full disk, closing fails too, and would hide the first error.
                stream.close()
            raise


def _check_name(name: object) -> None:
    if not isinstance(name, str):
        raise JobError(f"self.write takes the output's name first, as a string: not {brief(name)}.")
    if name == "part":
        raise JobError('"part" is the name of the main output. Yield to write there, or choose another name.')
    if {"", ".", ".."}.intersection(name.split("/")):
        raise JobError(
            f"The output name {brief(name)} does not stay inside the output folder: it is empty, starts or ends "
            'with "/", or holds "//", "." or "..". Clean the key first, for example with key.replace("/", "_").'
        )
