"""A reduce task: merge one partition's runs, call the job on each group, and write what it yields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from howdah import counters
from howdah.columns.items import Items, Numbers
from howdah.columns.streamed import Streamed
from howdah.errors import brief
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
from howdah.tasks.position import GroupPosition, Position

_LARGEST_GROUPS = 3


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
    grouper = Grouper(value_order, context.scratch(), step.buffer_bytes)
    context.progress = lambda: merger.progress
    chunks = context.yielded("reduce", _calls(context, grouper.groups(merger.blocks(runs))), Capture())
    context.outputs.write_part(chunks, context.doing, counters.REDUCE_OUTPUT_RECORDS)
    context.counters.merge(merger.counters)
    context.counters.merge(grouper.counters)


def _calls(context: TaskContext, groups: Iterator[Block | LargeGroup]) -> Iterator[Iterable[Iterable[Any]]]:
    reduce = context.method("reduce")
    assert reduce is not None
    context.counters.add(counters.REDUCE_INPUT_GROUPS, 0)
    context.counters.add(counters.REDUCE_INPUT_RECORDS, 0)
    context.position = Position("merging map output")
    for group in groups:
        if isinstance(group, Block):
            _count(context, group.keys, group.counts)
            position = context.position = GroupPosition("reduce", group.keys.to_list(), group.values_of)
            yield map(reduce, position.keys, group.value_tuples())
        else:
            _count(context, group.key, np.array([len(group.spool)]))
            key, values = group.key.item(0), SpooledValues(group.spool)
            context.position = GroupPosition("reduce", [key], [values].__getitem__)
            pairs = reduce(key, values)
            yield [_with_values_streamed(pairs) if context.step.part_format.streams_values else pairs]
        context.position = Position("merging map output")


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
