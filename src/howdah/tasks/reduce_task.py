"""A reduce task: merge one partition's runs, call the job on each group, and write what it yields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from howdah import counters
from howdah.columns import Pairs
from howdah.columns.items import Items, Numbers
from howdah.columns.streamed import Streamed
from howdah.errors import brief
from howdah.formats import Records
from howdah.lazy import np
from howdah.plan import ReduceTask, Step, TaskResult
from howdah.shuffle.block import Block
from howdah.shuffle.groups import Grouper, LargeGroup
from howdah.shuffle.merge import Merger
from howdah.shuffle.order import ValueOrder
from howdah.shuffle.runs import Run
from howdah.shuffle.spool import SpooledValues
from howdah.tasks.attempt import Attempt, run_attempt
from howdah.tasks.capture import Capture
from howdah.tasks.context import TaskContext
from howdah.tasks.expressions import ColumnNames
from howdah.tasks.looping import calls_of
from howdah.tasks.position import GroupPosition, Position
from howdah.tasks.streams import StreamJob
from howdah.tasks.vectorised import BlockPosition, BlockReducer, block_reducer
from howdah.units import KIB, MIB

_LARGEST_GROUPS = 3
# How much of the columns goes into one frame, or is turned into Python objects at once.
_FRAME_BYTES = 4 * MIB
_OBJECTS_BYTES = 512 * KIB


def run_reduce_task(step: Step, task: ReduceTask, attempt: Attempt, fetch: Callable[[], Sequence[Run]]) -> TaskResult:
    """`fetch` gives the partition's runs, in the order of the map tasks and then of each one's spills."""
    return run_attempt(step, task, attempt, partial(_reduce, fetch))


def _reduce(fetch: Callable[[], Sequence[Run]], context: TaskContext) -> None:
    step = context.step
    with context.doing("fetching map output"):
        runs = fetch()
    context.counters.add(counters.REDUCE_SHUFFLE_BYTES, sum(run.size for run in runs))
    descending = step.spec.values_descending
    value_order = None if descending is None else ValueOrder(descending, context.key_function("value_sort_key"))
    merger = Merger(context.key_order(), context.scratch(), step.buffer_bytes)
    reducer, is_stream = block_reducer(context.job, _column_names(context, runs)), isinstance(context.job, StreamJob)
    piece_bytes = _FRAME_BYTES if reducer or is_stream else _OBJECTS_BYTES
    grouper = Grouper(value_order, context.scratch(), step.buffer_bytes, piece_bytes)
    context.progress = lambda: merger.progress
    groups = _counted(context, grouper.groups(merger.blocks(runs)))
    if is_stream:
        context.job.stream_reduce(context, groups)
    else:
        context.outputs.write_part(_chunks(context, reducer, groups), context.doing, counters.REDUCE_OUTPUT_RECORDS)
    context.counters.merge(merger.counters)
    context.counters.merge(grouper.counters)


def _column_names(context: TaskContext, runs: Sequence[Run]) -> ColumnNames:
    labels = map(Run.label, runs) if getattr(context.job, "map_batch", None) else ()
    return ColumnNames(next(filter(None, labels), b""))


def _chunks(
    context: TaskContext, reducer: BlockReducer | None, groups: Iterator[Block | LargeGroup]
) -> Iterator[Pairs]:
    capture, step = Capture(), context.step
    chunks = (
        _block_chunks(context, reducer, groups)
        if reducer
        else capture.chunks_of_calls(_calls(context, groups, capture))
    )
    if reducer and isinstance(step.part_format, Records) and step.part_format is step.spec.output_format:
        # These chunks follow the memory limit, and an output's bytes must not.
        chunks = capture.chunks(pair for chunk in chunks for pair in chunk.to_list())
    return context.between_hooks("reduce", chunks, capture)


def _calls(
    context: TaskContext, groups: Iterator[Block | LargeGroup], capture: Capture
) -> Iterator[Iterable[Iterable[Any]]]:
    reduce = context.method("reduce")
    assert reduce is not None
    calls = calls_of(reduce, context.counters.value(counters.REDUCE_SHUFFLE_BYTES), capture, takes_keys=True)
    for group in groups:
        if isinstance(group, Block):
            position = context.position = GroupPosition("reduce", group.keys.to_list(), group.values_of)
            yield calls(position.keys, group.value_tuples())
        else:
            key, values = group.key.item(0), SpooledValues(group.spool)
            context.position = GroupPosition("reduce", [key], [values].__getitem__)
            pairs = reduce(key, values)
            yield [_with_values_streamed(pairs) if context.step.part_format.streams_values else pairs]


def _block_chunks(context: TaskContext, reducer: BlockReducer, groups: Iterator[Block | LargeGroup]) -> Iterator[Pairs]:
    activity = "reduce_batch" if getattr(context.job, "reduce_batch", None) else "reduce"
    for group in groups:
        if isinstance(group, Block):
            context.position = BlockPosition(activity, group.keys)
            pairs = reducer.finish(group)
        else:
            context.position = BlockPosition(activity, group.key)
            pairs = reducer.finish_large(group.key, group.spool, context.scratch(), context.step.buffer_bytes)
        if len(pairs.keys):
            yield pairs


def _counted(context: TaskContext, groups: Iterator[Block | LargeGroup]) -> Iterator[Block | LargeGroup]:
    context.counters.add(counters.REDUCE_INPUT_GROUPS, 0)
    context.counters.add(counters.REDUCE_INPUT_RECORDS, 0)
    merging = context.position = Position("merging map output")
    for group in groups:
        if isinstance(group, Block):
            _count(context, group.keys, group.counts)
        else:
            _count(context, group.key, np.array([len(group.spool)]))
        yield group
        context.position = merging


def _count(context: TaskContext, keys: Items, counts: Numbers) -> None:
    context.counters.add(counters.REDUCE_INPUT_GROUPS, len(counts))
    context.counters.add(counters.REDUCE_INPUT_RECORDS, int(counts.sum()))
    largest = context.result.largest_groups
    rows = np.flatnonzero(counts > (largest[-1][1] if len(largest) == _LARGEST_GROUPS else 1))
    for row in rows[np.argsort(-counts[rows], kind="stable")[:_LARGEST_GROUPS]].tolist():
        largest.append((brief(keys.item(row), 100), int(counts[row])))
    largest[:] = sorted(largest, key=lambda group: -group[1])[:_LARGEST_GROUPS]


def _with_values_streamed(pairs: Iterable[Any]) -> Iterator[Any]:
    for pair in pairs:
        if type(pair) is tuple and len(pair) == 2 and type(pair[1]) is SpooledValues:
            yield pair[0], Streamed(pair[1])
        else:
            yield pair
