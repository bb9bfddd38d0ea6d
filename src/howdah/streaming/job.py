"""Streaming's tasks on Howdah's engine. A key is bytes, led by what a comparator sorts it by."""

from __future__ import annotations

import contextlib
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from howdah import counters
from howdah.columns import Items, Pairs
from howdah.columns.frames import from_columns
from howdah.columns.items import Numbers
from howdah.conf.keys import MAX_RECORD_BYTES
from howdah.formats import InputFile, Place, ReadContext, Split, codecs
from howdah.formats.lines import LineReader
from howdah.formats.textual import TextSettings
from howdah.job import Job
from howdah.lazy import np, pl
from howdah.plan import Failure, MapTask, Step, TaskResult
from howdah.shuffle.block import Block
from howdah.shuffle.buffer import Combiner, MapOutputBuffer
from howdah.shuffle.groups import LargeGroup
from howdah.shuffle.sorting import stable_order
from howdah.streaming import aggregate
from howdah.streaming.environment import callers_variables, output_folder, task_environment
from howdah.streaming.key_fields import text_hashes
from howdah.streaming.lines import Cut, Lines, count_lines, joined, with_line_feeds
from howdah.streaming.program import CHUNK_BYTES, Program
from howdah.streaming.settings import AGGREGATE, Settings
from howdah.streaming.splits import as_read, hadoop_splits
from howdah.tasks.context import TaskContext
from howdah.tasks.mapper import check_unchanged
from howdah.tasks.position import Position
from howdah.tasks.streams import StreamJob

if TYPE_CHECKING:
    from howdah.runners.yarn.runner import YarnRunner


class Streaming(Job, StreamJob):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._variables = {**callers_variables(), **settings.options.environment}

    def _own_splits(self, files: Sequence[InputFile], context: ReadContext) -> list[Split]:
        return hadoop_splits(files, context.conf)

    def stream_map(self, context: TaskContext, splits: Sequence[Split]) -> None:
        for split in splits:  # There is one, unless there is no input at all.
            with self._task(context, split) as task:
                task.map(split)

    def stream_reduce(self, context: TaskContext, groups: Iterator[Block | LargeGroup]) -> None:
        with self._task(context, None) as task:
            task.reduce(groups)

    def _run_on_cluster(self, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        from howdah.streaming.cluster import run_on_cluster

        return run_on_cluster(self._settings, runner, step, maps)

    def _task(self, context: TaskContext, split: Split | None) -> _Task:
        return _Task(self._settings, context, task_environment(context, split, self._variables))


class _SplitPosition(Position):
    def __init__(self, split: Split) -> None:
        super().__init__("map")
        self._split = split

    def describe(self, failure: Failure) -> None:
        file, start = self._split.file, self._split.start
        failure.place = Place(file.name, offset=start or None)


class _Task(contextlib.ExitStack):
    """Leaving it stops any program that is still running."""

    def __init__(self, settings: Settings, context: TaskContext, environment: Mapping[str, str]) -> None:
        super().__init__()
        self._settings = settings
        self._context = context
        self._environment = environment
        self._folder = output_folder(context)
        context.storage.filesystem(self._folder).make_folder(self._folder)

    def map(self, split: Split) -> None:
        settings, context = self._settings, self._context
        context.position = _SplitPosition(split)
        output = self._run("mapper", settings.options.mapper, self._read(split))
        if settings.reducers:
            self._spill(output)
        else:
            self._write(self._as_output(output, settings.map_cut), counters.MAP_OUTPUT_RECORDS)
        self._keep_side_effects()

    def reduce(self, groups: Iterator[Block | LargeGroup]) -> None:
        settings = self._settings
        output: Iterator[bytes]
        first = next(groups, None)
        groups = itertools.chain([first], groups) if first is not None else groups
        if settings.reducer == AGGREGATE:
            output = (joined(_aggregated(group), settings.output_separator) for group in groups)
        elif settings.reducer is None or first is None:  # Hadoop discards what a reducer with no input writes.
            output = _as_lines(groups, settings.output_separator)
        else:
            lines = self._run("reducer", settings.reducer, _as_lines(groups, settings.reduce_input_separator))
            output = self._as_output(lines, settings.reduce_cut)
        try:
            self._write(output, counters.REDUCE_OUTPUT_RECORDS)
        finally:
            self.close()  # Until the program's feeder has stopped, the merge moves the position.
            self._context.position = Position("reduce")
        self._keep_side_effects()

    def _run(self, role: str, command: str, chunks: Iterable[bytes]) -> Iterator[Lines]:
        return self.enter_context(
            contextlib.closing(Program(role, command, self._environment, self._context).run(chunks))
        )

    def _read(self, split: Split) -> Iterator[bytes]:
        context, cut = self._context, self._settings.input_cut
        context.counters.add(counters.MAP_INPUT_RECORDS, 0)
        raw = TextSettings(max_bytes=context.step.conf.size(MAX_RECORD_BYTES), is_raw=True)
        for offset, chunk in LineReader(as_read(split), ReadContext(context.storage), raw).chunks(CHUNK_BYTES):
            if chunk := with_line_feeds(chunk if offset else chunk.removeprefix(BOM_UTF8)):
                context.counters.add(counters.MAP_INPUT_RECORDS, count_lines(chunk))
                yield Lines(chunk).rejoined(cut, self._settings.map_input_separator) if cut else chunk
        check_unchanged(split.file, context.storage)

    def _spill(self, output: Iterator[Lines]) -> None:
        context, reducers = self._context, self._settings.reducers
        buffer = MapOutputBuffer(
            context.scratch(),
            context.step.buffer_bytes,
            context.key_order(),
            partitions=reducers,
            partitioner=self._partitions if reducers > 1 else None,
            combiner=self._combiner(),
        )
        context.counters.add(counters.MAP_OUTPUT_RECORDS, 0)
        for lines in output:
            context.counters.add(counters.MAP_OUTPUT_RECORDS, len(lines))
            context.counters.add(counters.MAP_OUTPUT_BYTES, len(lines.data))
            buffer.add(self._pairs(lines, self._settings.map_cut))
        context.result.spills = buffer.finish()
        context.counters.merge(buffer.counters)

    def _pairs(self, lines: Lines, cut: Cut) -> Pairs:
        keys, values = lines.pairs(cut)
        return Pairs(
            from_columns(self._settings.order.sort_columns(keys), len(keys)), from_columns([values], len(keys))
        )

    def _partitions(self, distinct: Items) -> Numbers:
        keys, fields = distinct.columns[-1], self._settings.partition_by
        found = fields.hashes(keys) if fields else text_hashes(keys)
        return (found & np.uint32(0x7FFFFFFF)) % np.uint32(self._settings.reducers)

    def _combiner(self) -> Combiner | None:
        if self._settings.reducer == AGGREGATE:
            return Combiner(lambda block: [_combined(block)])
        command = self._settings.options.combiner
        return Combiner(partial(self._combine, command)) if command else None

    def _combine(self, command: str, block: Block) -> Iterator[Block]:
        """As in Hadoop, the combiner sees every key, in order, and has the reducer's separators."""
        block = block.take(stable_order(*self._context.key_order().columns(block.keys)))
        chunks = _as_lines([block], self._settings.reduce_input_separator)
        for lines in self._run("combiner", command, chunks):
            yield Block.one_each(*self._pairs(lines, self._settings.reduce_cut))

    def _as_output(self, output: Iterator[Lines], cut: Cut) -> Iterator[bytes]:
        return (lines.rejoined(cut, self._settings.output_separator) for lines in output)

    def _write(self, chunks: Iterator[bytes], counter: counters.Name) -> None:
        context = self._context
        context.counters.add(counter, 0)
        first = next(chunks, b"")
        if first or not self._settings.options.is_lazy:
            codec = codecs.for_output(context.step.conf)
            stream = context.outputs.create("part", codec.suffix if codec else "")
            with codec.writer(stream) if codec else stream as part:
                for chunk in itertools.chain([first], chunks):
                    part.write(chunk)
                    context.counters.add(counter, count_lines(chunk))

    def _keep_side_effects(self) -> None:
        files = self._context.result.files
        found = (status.uri.path for status in self._context.storage.walk(self._folder) if not status.is_folder)
        files[:] = dict.fromkeys([*files, *(path.removeprefix(f"{self._folder.path}/") for path in found)])


def _blocks(group: Block | LargeGroup) -> Iterator[Block]:
    if isinstance(group, Block):
        yield group
    else:
        yield from (Block.of_one_key(group.key, piece) for piece in group.spool.pieces())


def _as_lines(groups: Iterable[Block | LargeGroup], separator: bytes) -> Iterator[bytes]:
    """A key is repeated with each value, so a long one makes a block's lines far larger than the block."""
    for block in itertools.chain.from_iterable(map(_blocks, groups)):
        keys, values, rows = block.keys.columns[-1], block.values.columns[0], _groups(block)
        at_once = max(1, 8 * CHUNK_BYTES // (int(keys.bin.size().to_numpy().max()) + 1))
        for start in range(0, len(rows), at_once):
            yield joined([keys.gather(rows.slice(start, at_once)), values.slice(start, at_once)], separator)


def _groups(block: Block) -> pl.Series:
    """For each value, the row of its key."""
    return pl.Series("group", np.repeat(np.arange(len(block), dtype=np.uint32), block.counts))


def _rows(block: Block) -> pl.DataFrame:
    return pl.DataFrame([_groups(block), block.values.columns[0].alias("value")])


def _combined(block: Block) -> Block:
    rows = aggregate.combine(block.keys.columns[-1], _rows(block))
    counts = np.bincount(rows["group"].to_numpy()).astype(np.int32)
    return Block(block.keys, counts, from_columns([rows["value"].cast(pl.Binary)], rows.height))


def _aggregated(group: Block | LargeGroup) -> list[pl.Series]:
    if isinstance(group, LargeGroup):
        group = Block.of_one_key(group.key, Items.concat([_combined(block).values for block in _blocks(group)]))
    return aggregate.report(group.keys.columns[-1], _rows(group))
