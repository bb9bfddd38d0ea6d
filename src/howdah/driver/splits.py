"""Dividing a step's input between map tasks, and its keys between reducers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.formats import InputFile, ReadContext, Split
from howdah.plan import JobSpec, MapTask, Step
from howdah.runners import Capacity
from howdah.units import GIB, MIB

MAX_TASKS = 100_000
"""Part files have five digits, and must sort by name."""

_SMALLEST_SPLIT = MIB
_LARGEST_SPLIT = 128 * MIB
# As in Hadoop, a task may run a tenth over its size rather than leave a sliver.
_SLOP = 1.1
_LEAST_INPUT_PER_REDUCER = 8 * MIB
_MOST_INPUT_PER_REDUCER = 2 * GIB
_SAMPLE_RECORDS = 16


def step_tasks(
    step: Step, files: Sequence[InputFile], capacity: Capacity, context: ReadContext, notice: Callable[[str], None]
) -> list[MapTask]:
    """`--limit` and `--sample` choose from the run's input, so later steps read all that they are given."""
    if step.number > 1 or not asks_for_excerpt(step.conf):
        return map_tasks(step.spec, files, capacity, context)
    from howdah.driver.excerpt import excerpt

    chosen = excerpt(step.spec, files, context, notice)
    count = 1 if keys.LIMIT in step.conf else max(1, min(len(chosen), capacity.slots))
    cuts = [len(chosen) * number // count for number in range(count + 1)]
    return [MapTask(number, tuple(chosen[start:stop])) for number, (start, stop) in enumerate(pairwise(cuts))]


def asks_for_excerpt(conf: Configuration) -> bool:
    return keys.LIMIT in conf or keys.SAMPLE in conf


def map_tasks(spec: JobSpec, files: Sequence[InputFile], capacity: Capacity, context: ReadContext) -> list[MapTask]:
    """Tasks of about equal size that cover the files in order. Small files share a task. There is always one."""
    if plan := getattr(spec.state.job, "_own_splits", None):  # Streaming cuts and numbers its tasks as Hadoop does.
        own = plan(files, context)
        _check_task_count(len(own), "map", "Give each task more of the input.")
        return [MapTask(number, (split,)) for number, split in enumerate(own)] or [MapTask(0, ())]
    total = sum(file.size for file in files)
    size = _split_bytes(total, capacity, context.conf)
    _check_task_count(total // size, "map", f"Raise {keys.SPLIT_MAX}.")
    tasks: list[list[Split]] = []
    room = 0
    for file in files:
        format = spec.sources[file.input_name].format
        if (fixed := format.splits(file, context)) is not None:
            tasks += [[split] for split in fixed]
            room = 0
            continue
        start, can_cut = 0, format.splittable(file, context.conf)
        while True:
            left = file.size - start
            fits = left <= room + size * (_SLOP - 1)
            if not tasks or not (fits or (can_cut and room > size * (_SLOP - 1) and not capacity.split_bytes)):
                tasks.append([])
                room, fits = size, left <= size * _SLOP
            length = left if fits or not can_cut else room
            tasks[-1].append(Split(file, start, length))
            start, room = start + length, room - length
            if start == file.size:
                break
    _check_task_count(len(tasks), "map", "Give each task more of the input.")
    return [MapTask(number, tuple(splits)) for number, splits in enumerate(tasks or [[]])]


def sample_task(spec: JobSpec, files: Sequence[InputFile], reducers: int, context: ReadContext) -> MapTask:
    windows, total = min(max(128, 16 * reducers), 8192), max(1, sum(file.size for file in files))
    splits: list[Split] = []
    for name, source in spec.sources.items():
        own = [file for file in files if file.input_name == name]
        share = math.ceil(windows * sum(file.size for file in own) / total)
        splits += source.format.sample(own, share, _SAMPLE_RECORDS, context)
    return MapTask(0, tuple(splits), is_sample=True)


def reducer_count(spec: JobSpec, files: Sequence[InputFile], capacity: Capacity) -> int:
    if spec.reducers != "auto":
        _check_task_count(spec.reducers, "reduce", "Ask for fewer.")
        return spec.reducers
    total = sum(file.size for file in files)
    waves = math.ceil(total / (capacity.slots * _MOST_INPUT_PER_REDUCER))
    return max(1, min(total // _LEAST_INPUT_PER_REDUCER, capacity.slots * waves, MAX_TASKS))


def _split_bytes(total: int, capacity: Capacity, conf: Configuration) -> int:
    """Whole waves of equal tasks, so that no core waits for another at the end."""
    waves = max(1, math.ceil(total / (capacity.slots * _LARGEST_SPLIT)))
    size = capacity.split_bytes or max(_SMALLEST_SPLIT, math.ceil(total / min(capacity.slots * waves, MAX_TASKS // 2)))
    return max(1, conf.size(keys.SPLIT_MIN), min(size, conf.size(keys.SPLIT_MAX) or size))


def _check_task_count(count: int, phase: str, advice: str) -> None:
    if count > MAX_TASKS:
        raise UsageError(f"The job would have {count:,} {phase} tasks, and the limit is {MAX_TASKS:,}. {advice}")
