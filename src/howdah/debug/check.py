"""Finding out whether a job is only right by luck.

Each step runs on a sample in the plainest way, and then again with one thing changed. So the first result that differs
also names its cause.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from howdah.conf import keys
from howdah.counters import Counters
from howdah.debug import compare
from howdah.debug.bench import Bench, Method, Outcome, Pair, Tasks
from howdah.driver.excerpt import counted
from howdah.errors import brief
from howdah.formats import InputFile, Split
from howdah.formats.base import evenly_spread
from howdah.plan import JobFailed, JobSpec
from howdah.tasks.context import as_generator
from howdah.tasks.expressions import ColumnNames
from howdah.tasks.vectorised import block_combiner, built_in

SAMPLE_RECORDS = 20_000
_SAMPLE_FILES = 8
# Uneven, because an average of averages is right when the pieces are equal.
_CUTS = (0.0, 0.07, 0.2, 0.26, 0.5, 0.61, 0.9, 1.0)
_SEVERAL_REDUCERS = 3

_TWO_ANSWERS = (
    "The job gives two answers on two runs of the same input. It uses random numbers, the clock, or a global variable "
    "that outlives a task. Derive random choices from the record, and keep state on self."
)
_SPLITS = (
    "The result depends on how the input is divided between map tasks: the mapper carries state from one record to "
    "the next, such as a flag for the first record, and each task starts afresh. To skip a header, test for offset 0 "
    "or use --skip-lines 1. Move other state into reduce."
)
_COMBINER = (
    "The result depends on the combiner, which may run any number of times, on any part of a key's values and on its "
    "own output. An average of averages is not the average: carry (total, count), and divide in reduce. To count, "
    "yield 1 and use sum(values), not len(values). Or remove the combiner."
)
_REDUCERS = (
    "The result depends on the number of reducers: reduce keeps state from one key to the next, or reduce_setup or "
    "reduce_cleanup yields, and each reducer sees only its own keys. Set `reducers = 1` on the job."
)


class Trial(NamedTuple):
    name: str
    cause: str
    bench: Bench
    tasks: Tasks
    is_advisory: bool = False
    """The job does not run this way unless someone asks it to."""


def sample(spec: JobSpec, files: Sequence[InputFile]) -> list[Split]:
    """The start of a few files of each input, since that is where headers are."""
    chosen: list[Split] = []
    for name, source in spec.sources.items():
        own = [file for file in files if file.input_name == name]
        if len(own) > _SAMPLE_FILES:
            own = [own[number] for number, _ in evenly_spread([1] * len(own), _SAMPLE_FILES)]
        for file in own:
            chosen += counted(source.format, [Split.whole(file)], SAMPLE_RECORDS // len(own), spec.conf)
    return chosen


def check(specs: Sequence[JobSpec], splits: Sequence[Split], scratch: str, say: Callable[[str], None]) -> bool:
    """Whether every step gave one answer. Raises JobFailed if the job fails however it is run."""
    totals = Counters()
    for number, spec in enumerate(specs, 1):
        bench = Bench.of(spec, scratch, number, totals)
        if spec.conf.integer(keys.MAX_BAD_RECORDS):  # Several tasks read past the same unreadable record.
            bench = bench.with_step(conf=bench.step.conf.with_values({keys.MAX_BAD_RECORDS: sys.maxsize}))
        splits = [
            piece
            for split in splits
            for piece in counted(spec.sources[split.file.input_name].format, [split], sys.maxsize, spec.conf)
        ]
        say(f"Checking {spec.name} on {sum(split.limit or 0 for split in splits):,} records.")
        outcome = _check_step(bench, splits, say)
        if outcome is None:
            return False
        totals.merge(outcome.counters)
        splits = [Split.whole(file) for file in outcome.files.get("part", ())]
    return True


def _check_step(bench: Bench, splits: Sequence[Split], say: Callable[[str], None]) -> Outcome | None:
    files = dict.fromkeys(split.file for split in splits)
    by_file = [[split for split in splits if split.file == file] for file in files]
    plain = Trial(
        f"one task for each file{', no combiner' * _has_combiner(bench)}", "", bench.with_combiner(None), by_file
    )
    try:
        expected = plain.bench.run(plain.tasks)
    except JobFailed as error:
        if not _has_combiner(bench):
            raise
        bench.run(by_file)
        say(f"  FAILED   without the combiner\n\n{error}\n\nCause: {_COMBINER}")
        return None
    for trial in _trials(bench, plain, splits):
        finding = _finding(plain, expected, trial)
        say(f"  {'same' if not finding else 'note' if trial.is_advisory else 'DIFFERS':9}{trial.name}")
        if finding and trial.is_advisory:
            say("           The job needs one reducer. That is the default; `reducers = 1` also guards it from -D.")
        elif finding:
            say(f"\n{finding}\n\nCause: {trial.cause}")
            return None
    return expected


def _trials(bench: Bench, plain: Trial, splits: Sequence[Split]) -> Iterator[Trial]:
    pieces = _divided(splits)
    yield plain._replace(name="a second run", cause=_TWO_ANSWERS)
    yield Trial(f"the input in {len(pieces)} splits", _SPLITS, plain.bench, pieces)
    if len(plain.tasks) > 1:
        yield Trial("all files in one task", _SPLITS, plain.bench, [splits])
    if _has_combiner(bench):
        yield Trial("one combiner pass", _COMBINER, bench, [splits])
        yield Trial(f"a combiner pass in each of {len(pieces)} splits", _COMBINER, bench, pieces)
        yield Trial("several combiner passes", _COMBINER, _combining_often(bench), [splits])
    spec = bench.step.spec
    job = spec.state.job
    has_own_parts = isinstance(job.reducers, int) and getattr(job, "partition", None) is not None
    if spec.reducers and job.reducers != 1 and not has_own_parts:
        count = _SEVERAL_REDUCERS if bench.step.reducers == 1 else 1
        name = "one reducer" if count == 1 else f"{count} reducers"
        yield Trial(name, _REDUCERS, plain.bench.with_reducers(count), plain.tasks, is_advisory=spec.reducers == 1)


def _has_combiner(bench: Bench) -> bool:
    """A one-word reducer combines by itself, and exactly."""
    job = bench.step.spec.state.job
    is_declared = getattr(job, "combine", None) is not None
    return bool(bench.step.reducers) and is_declared and not built_in(getattr(job, "reduce", None))


def _divided(splits: Sequence[Split]) -> list[list[Split]]:
    """The first record has a task of its own, so that even a tiny input is divided."""
    total = sum(split.limit or 0 for split in splits)
    tasks = []
    for start, stop in pairwise(sorted({min(1, total), *(round(total * cut) for cut in _CUTS)})):
        task = []
        for split in splits:
            size = split.limit or 0
            if (first := max(0, start)) < (last := min(size, stop)):
                task.append(split._replace(skip=first, limit=last - first))
            start, stop = start - size, stop - size
        tasks.append(task)
    return tasks


def _combining_often(bench: Bench) -> Bench:
    """As a full buffer makes it: on a key's first values, and later on that result and the values that came since."""
    if block_combiner(bench.step.spec.state.job, ColumnNames()):
        return bench.with_step(buffer_bytes=16_384)

    def often(job: Any) -> Method:
        once = as_generator(job.combine, "combine")

        def combine(key: Any, values: Sequence[Any]) -> Iterator[Pair]:
            pairs: list[Pair] = []
            for start, stop in pairwise(sorted({0, 2, max(2, len(values) * 2 // 3), len(values)})):
                pairs += [(key, value) for value in values[start:stop]]
                if len(pairs) > 1:
                    pairs = list(once(key, tuple(value for _, value in pairs)))
            yield from pairs

        return combine

    return bench.with_combiner(often)


def _finding(plain: Trial, expected: Outcome, trial: Trial) -> str | None:
    try:
        finding = _difference(plain, expected, trial, trial.bench.run(trial.tasks))
    except JobFailed as error:
        return str(error)
    return None if finding and trial.cause != _TWO_ANSWERS and _is_rounding(plain, trial) else finding


def _is_rounding(plain: Trial, trial: Trial) -> bool:
    """Rounding can flip a last printed digit, or be all that is left of a sum. Floats of few bits add exactly."""

    def shortened(job: Any, mapper: Method) -> Method:
        def map_short(key: Any, value: Any) -> Iterator[Pair]:
            for key_out, value_out in mapper(key, value):
                yield key_out, _with_short_floats(value_out)

        return map_short

    try:
        first, second = (each.bench.wrapping_map(shortened).run(each.tasks) for each in (plain, trial))
    except JobFailed:
        return False
    return _difference(plain, first, trial, second) is None


def _with_short_floats(value: Any) -> Any:
    if type(value) is float and math.isfinite(value):
        fraction, exponent = math.frexp(value)
        return math.ldexp(math.trunc(fraction * 2**24), exponent - 24)
    return type(value)(map(_with_short_floats, value)) if type(value) in (tuple, list) else value


def _difference(plain: Trial, expected: Outcome, trial: Trial, found: Outcome) -> str | None:
    is_ordered = plain.bench.step.reducers == trial.bench.step.reducers
    width = max(len(plain.name), len(trial.name)) + 2

    def both(heading: str, first: str, second: str) -> str:
        return f"{heading}\n  {plain.name + ':':{width}}{first}\n  {trial.name + ':':{width}}{second}"

    for name in dict.fromkeys([*expected.files, *found.files]):
        first, second = list(expected.pairs(name)), list(found.pairs(name))
        where = "" if name == "part" else f" in the output {name}"
        for key, *sides in compare.differences(first, second, values_ordered=is_ordered):
            return both(f"The first key that differs{where} is {brief(key)}.", *_shown(*sides))
        is_sequence = is_ordered and plain.bench.step.reducers <= 1
        if is_sequence and (at := compare.first_out_of_order(first, second)) is not None:
            return both(
                f"The pairs{where} are in another order, from pair {at + 1}.", *map(brief, (first[at], second[at]))
            )
    return None


def _shown(first: list[Any], second: list[Any]) -> list[str]:
    """Of many values, those from the first that differs."""
    pairs = enumerate(zip(first, second, strict=False))
    start = next((at for at, pair in pairs if not compare.same(*pair)), min(len(first), len(second)))
    start = max(0, start - 1) if max(len(first), len(second)) > 5 else 0
    return [
        "... " * bool(start)
        + (", ".join(map(brief, side[start : start + 5])) or "nothing")
        + (f" ... ({len(side):,} values)" if len(side) > 5 else "")
        for side in (first, second)
    ]
