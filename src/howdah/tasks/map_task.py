"""A map task: read splits, call the job on each record, and spill or write what it yields."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from howdah import counters
from howdah.columns import Pairs
from howdah.errors import DataError
from howdah.formats import Batch, InputFile, ReadContext, Split
from howdah.lazy import np
from howdah.plan import MapTask, Step, TaskResult
from howdah.shuffle import partition
from howdah.shuffle.buffer import MapOutputBuffer
from howdah.tasks.attempt import Attempt, run_attempt
from howdah.tasks.bad_records import BadRecords
from howdah.tasks.capture import Capture
from howdah.tasks.combiner import combine_block
from howdah.tasks.context import TaskContext, as_generator
from howdah.tasks.key_rules import KeyRules
from howdah.tasks.position import Position, RecordPosition

_SAMPLE_PAIRS = 1_000_000
_SAMPLE_KEYS_PER_CHUNK = 4096


def run_map_task(step: Step, task: MapTask, attempt: Attempt) -> TaskResult:
    return run_attempt(step, task, attempt, partial(_map, task))


def _map(task: MapTask, context: TaskContext) -> None:
    step, total_bytes = context.step, max(1, task.input_bytes)
    context.progress = lambda: min(1.0, context.counters.value(counters.BYTES_READ) / total_bytes)
    context.counters.add(counters.MAP_INPUT_RECORDS, 0)
    with contextlib.closing(BadRecords(context)) as bad_records:
        calls = _calls(context, task, bad_records)
        if not step.reducers:
            chunks = context.yielded("map", calls, Capture())
            context.outputs.write_part(chunks, context.doing, counters.MAP_OUTPUT_RECORDS)
            return
        rules = KeyRules(context.job)
        chunks = context.yielded("map", calls, Capture(rules.check, _capture_limit(step, task)))
        if task.is_sample:
            _find_boundaries(context, chunks)
        else:
            _spill(context, chunks, rules)


def _capture_limit(step: Step, task: MapTask) -> int:
    """A sample must not depend on the memory limit."""
    return 1 << 62 if task.is_sample else step.buffer_bytes


def _calls(context: TaskContext, task: MapTask, bad_records: BadRecords) -> Iterator[Iterable[Iterable[Any]]]:
    reading = ReadContext(context.storage, bad_records.unreadable)
    for split in task.splits:
        format, method = context.step.spec.sources[split.file.input_name]
        mapper = context.method(method) if isinstance(method, str) else method and as_generator(method, "map")
        mapper = mapper and bad_records.guarded(mapper)
        context.position = Position("reading the input")
        for batch in _sampled(format.read(split, reading), split):
            context.counters.add(counters.MAP_INPUT_RECORDS, len(batch.keys))
            position = context.position = RecordPosition(split, batch)
            yield (
                map(mapper, position.keys, batch.values) if mapper else [zip(position.keys, batch.values, strict=True)]
            )
            context.position = Position("reading the input")
        _check_unchanged(context, split.file)


def _sampled(batches: Iterator[Batch], split: Split) -> Iterator[Batch]:
    """The records that the split's `skip` and `limit` select."""
    if split.limit is None:
        yield from batches
        return
    start, stop = split.skip, split.skip + split.limit
    for keys, values, place in batches:
        if start < len(keys):
            yield Batch(keys[start:stop], values[start:stop], lambda at, first=start, place=place: place(first + at))  # type: ignore[misc]
        start, stop = max(0, start - len(keys)), stop - len(keys)
        if stop <= 0:
            return


def _check_unchanged(context: TaskContext, file: InputFile) -> None:
    status = context.storage.status(file.uri)
    if status is None or (status.size, status.modified_ns) != (file.size, file.modified_ns):
        raise DataError(f"{file.name} changed while the job was running. Run it again on a file that is complete.")


def _spill(context: TaskContext, chunks: Iterator[Pairs], rules: KeyRules) -> None:
    step, combine = context.step, context.method("combine")
    buffer = MapOutputBuffer(
        context.scratch(),
        step.buffer_bytes,
        context.key_order(),
        partitions=step.reducers,
        partitioner=_partitioner(context),
        combiner=combine and partial(combine_block, context, combine),
        inspect_keys=rules.check_distinct,
    )
    for name in (counters.MAP_OUTPUT_RECORDS, counters.COMBINE_INPUT_RECORDS, counters.COMBINE_OUTPUT_RECORDS):
        context.counters.add(name, 0)
    for pairs in chunks:
        context.counters.add(counters.MAP_OUTPUT_RECORDS, len(pairs.keys))
        context.counters.add(counters.MAP_OUTPUT_BYTES, pairs.total_bytes())
        with context.doing("sorting map output"):
            buffer.add(pairs)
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
