"""Following one key back to the input lines that produced it, through every step of a chain.

A step runs twice: once whole, to see which groups gave the key, and then its maps alone, to see which records gave
those groups. Those records are what the step before is asked about.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from howdah import counters
from howdah.columns.pickling import frozen
from howdah.counters import Counters
from howdah.debug.bench import BATCH_MAPPER, Bench, Method, Outcome, Pair, Tasks, run_steps
from howdah.debug.compare import identity
from howdah.errors import HowdahError, brief, did_you_mean
from howdah.formats import Place
from howdah.formats.rendering import to_text
from howdah.plan import JobSpec, MapTask
from howdah.tasks.capture import check_pair
from howdah.tasks.context import as_generator
from howdah.tasks.expressions import ColumnNames
from howdah.tasks.vectorised import block_reducer

Wanted: TypeAlias = Callable[[Any, Any], bool]
_MOST_FOLLOWED = 100_000


class Origin(NamedTuple):
    place: Place
    record: str
    pairs: list[Pair]


class Group(NamedTuple):
    key: Any
    values: str | None
    """None if reduce works on columns, and never sees them."""
    pairs: list[Pair]


@dataclass
class Trace:
    """One step's part in the answer. Lists hold at most `shown` things, and counts cover all."""

    bench: Bench
    shown: int
    groups: list[Group] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    origins: list[Origin] = field(default_factory=list)
    origin_count: int = 0
    records: set[str] = field(default_factory=set)
    is_partial: bool = False


def why(specs: Sequence[JobSpec], tasks: Tasks, text: str, shown: int, scratch: str) -> Iterator[str]:
    """The lines of the answer."""
    steps, totals = [], Counters()
    for bench, given, outcome in run_steps(specs[:-1], tasks, scratch):
        steps.append((bench, given))
        totals.merge(outcome.counters)
        tasks = outcome.as_input()
    last = Trace(Bench.of(specs[-1], scratch, len(specs), totals), shown)
    is_key = _key_matcher(text)
    outcome = _follow(last, tasks, lambda key, _: is_key(key), is_key)
    if not (last.keys or last.origin_count):
        known = [_spellings(key)[0] for key, _ in islice(outcome.pairs(), 10_000)]
        read = outcome.counters.value(counters.MAP_INPUT_RECORDS)
        raise HowdahError(f"{specs[-1].name} made no key {text!r} from {read:,} records.{did_you_mean(text, known)}")
    traces = [last]
    for bench, given in reversed(steps):
        traces.insert(0, Trace(bench, shown, is_partial=traces[0].is_partial))
        _follow(traces[0], given, lambda *pair: identity(pair) in traces[1].records, lambda key: False)
    for trace in traces:
        if len(traces) > 1:
            yield f"Step {trace.bench.step.number} of {len(traces)}: {trace.bench.step.spec.name}"
        yield from _told(trace)


def _key_matcher(text: str) -> Callable[[Any], bool]:
    literal: object = text
    with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        literal = ast.literal_eval(text)
    return lambda key: key in (text, literal) if type(key) is str else text in _spellings(key) or key == literal


def _spellings(key: Any) -> list[str]:
    """As text output writes it, or with commas between a tuple's fields."""
    fields = key if isinstance(key, tuple) else (key,)
    with contextlib.suppress(HowdahError):
        texts = [field.decode(errors="replace") if isinstance(field, bytes) else to_text(field) for field in fields]
        return [",".join(texts), "\t".join(texts)]
    return [repr(key)]


def _follow(trace: Trace, tasks: Tasks, wanted: Wanted, is_key: Callable[[Any], bool]) -> Outcome:
    bench = trace.bench
    if not bench.step.reducers:
        return _watching_maps(trace, wanted).run(tasks)
    if block_reducer(bench.step.spec.state.job, ColumnNames()):
        outcome = bench.run(tasks)
        for key, value in outcome.pairs():
            if wanted(key, value):
                _note_group(trace, Group(key, None, [(key, value)]))
    else:
        outcome = bench.run(tasks, bench.altering(lambda job: _watch_reduce(job, trace, wanted, is_key)))
    if trace.keys:
        watching = _watching_maps(trace, lambda key, _: identity(key) in trace.keys).with_combiner(None)
        for number, splits in enumerate(tasks):
            watching.map(MapTask(number, tuple(splits)))
    return outcome


def _note_group(trace: Trace, group: Group) -> None:
    if len(trace.keys) < _MOST_FOLLOWED:
        trace.keys.add(identity(group.key))
    else:
        trace.is_partial = True
    if len(trace.groups) < trace.shown:
        trace.groups.append(group)


def _watch_reduce(job: Any, trace: Trace, wanted: Wanted, is_key: Callable[[Any], bool]) -> None:
    inner = as_generator(job.reduce, "reduce")

    def reduce(key: Any, values: Sequence[Any]) -> Iterator[Pair]:
        is_asked, found = is_key(key), list[Pair]()
        before = list(map(frozen, values[: trace.shown]))  # The job may change them.
        for pair in inner(key, values):
            check_pair(pair)
            if len(found) <= trace.shown and (is_asked or wanted(*pair)):
                found.append(frozen(tuple(pair)))
            yield pair
        if found or is_asked:
            _note_group(trace, Group(key, _listed(before, len(values)), found))

    job.reduce = reduce


def _watching_maps(trace: Trace, wanted: Wanted) -> Bench:
    """Nothing goes on to the shuffle."""
    passes_on = not trace.bench.step.reducers

    def around(job: Any, mapper: Method) -> Method:
        def watched(key: Any, value: Any) -> Iterator[Pair]:
            found, record = [], frozen((key, value))
            for pair in mapper(key, value):
                check_pair(pair)
                if wanted(*pair):
                    found.append(frozen(tuple(pair)))
                if passes_on:
                    yield pair
            if found:
                position = job._context.position
                _note_origin(trace, lambda: position.batch.place(position.index), record, found)

        return watched

    return trace.bench.wrapping_map(around).altering(lambda job: _watch_batches(job, trace, wanted))


def _watch_batches(job: Any, trace: Trace, wanted: Wanted) -> None:
    """A frame does not say which row gave which pair, so frames that give the key are halved until one row does."""
    inner = getattr(job, BATCH_MAPPER, None)
    if inner is None:
        return

    def search(frame: Any, first: int) -> None:
        chunks = ColumnNames().pairs_of(inner(frame), BATCH_MAPPER)
        found = [pair for chunk in chunks for pair in chunk.to_list() if wanted(*pair)]
        if found and trace.origin_count == trace.shown:
            trace.is_partial = True
        elif found and frame.height == 1:
            row, place = frame.row(0), job._context.position.batch.place
            is_pair = frame.columns in (["offset", "line"], ["key", "value"])
            _note_origin(trace, lambda: place(first), row if is_pair else (None, frame.row(0, named=True)), found)
        elif found:
            half = frame.height // 2
            search(frame[:half], first)
            search(frame[half:], first + half)

    def map_batch(frame: Any) -> Any:
        if not (trace.is_partial and trace.origin_count == trace.shown):
            search(frame, 0)
        return inner(frame)

    job.map_batch = map_batch


def _note_origin(trace: Trace, place: Callable[[], Place], record: Pair, pairs: list[Pair]) -> None:
    trace.origin_count += 1
    is_first_step = trace.bench.step.number == 1
    if len(trace.origins) < trace.shown:
        where = place()
        is_line = is_first_step and record[0] in (None, where.offset)
        trace.origins.append(Origin(where, brief(record[1] if is_line else record, 200), pairs))
    if len(trace.records) == _MOST_FOLLOWED:
        trace.is_partial = True
    elif not is_first_step:
        trace.records.add(identity(record))


def _told(trace: Trace) -> Iterator[str]:
    count, job = trace.origin_count, trace.bench.step.spec.state.job
    yield f"Input: {'at least ' * trace.is_partial}{count:,} record{'s' * (count != 1)}"
    if not count:
        yield "  No one record gave it: it came from a setup or cleanup method, or from a whole frame."
    for place, record, pairs in trace.origins:
        yield f"  {place}: {record}"
        yield f"      -> {_listed(pairs[: trace.shown], len(pairs))}"
    if count > len(trace.origins) or trace.is_partial:
        yield "  ... --lines N shows more."
    combined = ", after the combiner" * (getattr(job, "combine", None) is not None)
    for key, values, pairs in trace.groups:
        yield f"Key {brief(key)}"
        yield f"  reached reduce{combined}: {values}" if values else "  was reduced as columns, from the values above"
        yield f"  came out: {_listed(pairs[: trace.shown], min(len(pairs), trace.shown)) or 'nothing'}" + (
            " ..." * (len(pairs) > trace.shown)
        )
    if len(trace.keys) > len(trace.groups):
        yield f"... and {len(trace.keys) - len(trace.groups):,} more keys."


def _listed(items: Sequence[Any], count: int) -> str:
    return ", ".join(brief(item, 200) for item in items) + (f" ... ({count:,} in all)" if count > len(items) else "")
