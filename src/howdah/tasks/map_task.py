"""A map task: read splits, call the job on each record, and spill or write what it yields."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial

from howdah import counters
from howdah.columns import Pairs
from howdah.lazy import np
from howdah.plan import MapTask, Step, TaskResult
from howdah.shuffle import partition
from howdah.shuffle.buffer import MapOutputBuffer
from howdah.tasks.attempt import Attempt, run_attempt
from howdah.tasks.capture import Capture
from howdah.tasks.combiner import combiner
from howdah.tasks.context import TaskContext
from howdah.tasks.key_rules import KeyRules
from howdah.tasks.mapper import Mapper
from howdah.tasks.streams import StreamJob
from howdah.tasks.vectorised import built_in

_SAMPLE_PAIRS = 1_000_000
_SAMPLE_KEYS_PER_CHUNK = 4096


def run_map_task(step: Step, task: MapTask, attempt: Attempt) -> TaskResult:
    return run_attempt(step, task, attempt, partial(_map, task))


def _map(task: MapTask, context: TaskContext) -> None:
    step, total_bytes = context.step, max(1, task.input_bytes)
    context.progress = lambda: min(1.0, context.counters.value(counters.BYTES_READ) / total_bytes)
    if isinstance(context.job, StreamJob):
        context.job.stream_map(context, task.splits)
        return
    with contextlib.closing(Mapper(context, task.splits)) as mapper:
        if not step.reducers:
            context.outputs.write_part(mapper.chunks(Capture()), context.doing, counters.MAP_OUTPUT_RECORDS)
            return
        rules = KeyRules(context.job)
        if task.is_sample:  # A sample must not depend on the memory limit.
            _find_boundaries(context, mapper.chunks(Capture(rules.check)))
        else:
            _spill(context, mapper, rules)


def _spill(context: TaskContext, mapper: Mapper, rules: KeyRules) -> None:
    step = context.step
    buffer = MapOutputBuffer(
        context.scratch(),
        step.buffer_bytes,
        context.key_order(),
        partitions=step.reducers,
        partitioner=_partitioner(context),
        combiner=combiner(context, mapper.names),
        inspect_keys=rules.check_distinct,
        label=lambda: mapper.names.label,
    )
    for name in (counters.MAP_OUTPUT_RECORDS, counters.COMBINE_INPUT_RECORDS, counters.COMBINE_OUTPUT_RECORDS):
        context.counters.add(name, 0)
    lifter = built_in(getattr(context.job, "reduce", None)) or built_in(getattr(context.job, "combine", None))
    for pairs in mapper.chunks(Capture(rules.check, step.buffer_bytes)):
        context.counters.add(counters.MAP_OUTPUT_RECORDS, len(pairs.keys))
        context.counters.add(counters.MAP_OUTPUT_BYTES, pairs.total_bytes())
        with context.doing("sorting map output"):
            buffer.add(lifter.lift(pairs) if lifter else pairs, mapper.frame_bytes)
    with context.doing("sorting map output"):
        context.result.spills = buffer.finish()
    context.result.key_types = rules.types.seen
    context.counters.merge(buffer.counters)


def _partitioner(context: TaskContext) -> partition.Partitioner | None:
    step = context.step
    if function := context.key_function("partition"):
        return partition.by_function(step.reducers, function)
    if step.reducers == 1:
        return None
    if step.spec.total_order:
        return partition.by_range(context.key_order(), step.boundaries)
    return partition.by_hash(step.reducers, context.key_function("partition_key"))


def _find_boundaries(context: TaskContext, chunks: Iterator[Pairs]) -> None:
    """Any boundaries give a right result, so a record that fails here is left for its own task to report."""
    order, reducers = context.key_order(), context.step.reducers
    sample: list[bytes] = []
    seen = 0
    try:
        for keys, _ in chunks:
            rows = np.arange(0, len(keys), -(-len(keys) // _SAMPLE_KEYS_PER_CHUNK))
            sample += map(order.encode, keys.take(rows).to_list())
            if (seen := seen + len(keys)) > _SAMPLE_PAIRS:
                break
    finally:
        sample.sort()
        cuts = [len(sample) * number // reducers for number in range(1, reducers)] if sample else []
        context.result.boundaries = [sample[cut].hex() for cut in cuts]
