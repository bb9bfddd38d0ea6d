"""Tests of a mapper, a reducer or a whole job on records in memory.

    assert run_map(WordCount, ["a b"]) == [("a", 1), ("b", 1)]
    assert run_reduce(WordCount, "a", [1, 1]) == [("a", 2)]
    run_job(WordCount, ["a b", "a"]).expect({"a": 2, "b": 1})

These run the engine's own tasks, in this process. They read no site files and leave no history.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from howdah.conf import Configuration
from howdah.counters import Counters
from howdah.debug import compare, reloading
from howdah.debug.bench import Bench, Outcome, Pair, local_file, outcome_of
from howdah.errors import UsageError, brief
from howdah.formats import Split
from howdah.job import Chain, Job, chain
from howdah.job.compiler import compile_job, side_file
from howdah.job.launch import Launch, as_paths
from howdah.job.runnable import Paths
from howdah.plan import JobFailed, MapTask
from howdah.shuffle.runs import runs_of_partition
from howdah.tasks import evidence

__all__ = ["Output", "load", "replay", "run_combine", "run_job", "run_map", "run_reduce", "unpack"]

Subject: TypeAlias = type[Job] | Job | Chain
Records: TypeAlias = str | Iterable[Any] | Mapping[str, Any]
"""Lines, which the job's input format reads; or (key, value) tuples; or either by the names of the job's `inputs`."""
Groups: TypeAlias = Mapping[str, Mapping[str, int]]
_DIFFERENCES_SHOWN = 10
__tracebackhide__ = True


class Setting(TypedDict, total=False):
    conf: Mapping[str, object]
    files: Paths
    """Side files, besides the job's own."""
    previous: Groups
    """For a step of a chain on its own: the earlier steps' counters."""


class Output(list[Pair]):
    """The pairs, with their types, in the order in which they were written."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.pairs())
        self.counters = outcome.counters
        self.named = {name: list(outcome.pairs(name)) for name in outcome.files if name != "part"}
        """What the job wrote with `self.write`."""

    def expect(self, pairs: Iterable[Pair] | Mapping[Any, Any] | None = None, counters: Groups | None = None) -> None:
        """Assert these pairs, and these counters among others. A dict's order is free, and floats may be rounded."""
        problems = [] if pairs is None else list(self._differences(pairs))
        for group, amounts in (counters or {}).items():
            found = self.counters[group]
            problems += [
                f"counter {group} / {name}: expected {amount}, got {found[name]}"
                for name, amount in amounts.items()
                if found[name] != amount
            ]
        if len(problems) > _DIFFERENCES_SHOWN:
            problems[_DIFFERENCES_SHOWN:] = [f"and {len(problems) - _DIFFERENCES_SHOWN:,} more"]
        if problems:
            raise AssertionError("\n  ".join(["The output is not as expected.", *problems]))

    def _differences(self, pairs: Iterable[Pair] | Mapping[Any, Any]) -> Iterator[str]:
        expected = [(key, value) for key, value in (pairs.items() if isinstance(pairs, Mapping) else pairs)]
        found = list(compare.differences(expected, self))
        for key, *sides in found:
            wanted, got = (", ".join(map(brief, side)) or "nothing" for side in sides)
            yield f"key {brief(key)}: expected {wanted}, got {got}"
        if not (found or isinstance(pairs, Mapping)) and (at := compare.first_out_of_order(expected, self)) is not None:
            yield f"the order differs: pair {at + 1} is {brief(self[at])}, not {brief(expected[at])}"


def run_map(job: Subject, records: Records, **setting: Unpack[Setting]) -> Output:
    """What one map task yields, with its setup and cleanup, before any combining or sorting."""
    with _benches(job, **setting) as benches:
        bench, splits = _reading(benches[0], records)
        return Output(bench.with_reducers(0).run([splits]))


def run_combine(job: Subject, key: Any, values: Iterable[Any], **setting: Unpack[Setting]) -> Output:
    """What one pass of the combiner leaves of a key's values. As in a run, a lone value is left as it is."""
    with _benches(job, **setting) as benches:
        bench, splits = _holding(benches[0], "combine", key, values)
        result = bench.without("map_cleanup").map(MapTask(0, tuple(splits)))
        output = Output(outcome_of([result]))
        blocks = (block for run in runs_of_partition(result.spills, 0) for block, _ in run.blocks())
        output += [pair for block in blocks for pair in block.to_pairs().to_list()]
        return output


def run_reduce(job: Subject, key: Any, values: Iterable[Any], **setting: Unpack[Setting]) -> Output:
    """What one reduce task yields for a key, with its setup and cleanup. The job's `sort_values` applies."""
    with _benches(job, **setting) as benches:
        bench, splits = _holding(benches[0], "reduce", key, values)
        spills = bench.without("map_setup", "map_cleanup").with_combiner(None).map(MapTask(0, tuple(splits))).spills
        return Output(outcome_of([bench.reduce(spills, 0)]))


def run_job(job: Subject, records: Records, **setting: Unpack[Setting]) -> Output:
    """A whole job or chain. Counters are summed over the steps."""
    with _benches(job, **setting) as (first, *later):
        bench, splits = _reading(first, records)
        outcome = bench.run([splits])
        for bench in later:
            following = bench.with_step(previous=Counters(outcome.counters)).run(outcome.as_input())
            following.counters.merge(outcome.counters)
            outcome = Outcome({**outcome.files, **following.files}, following.counters)
        return Output(outcome)


def replay(job: type[Job] | Job, run_id: str | None = None, *, pdb: bool = False) -> None:
    """`howdah replay` for a job that only this process has, such as a notebook's. Raises if it still fails."""
    from howdah.debug.replay import FailedRun, Replay

    again = Replay(FailedRun.find(run_id), Launch(), print, kind=job if isinstance(job, type) else type(job))
    with tempfile.TemporaryDirectory(prefix="howdah-test-") as scratch:
        print(f"It passes now: {again.perform(scratch, debug=pdb)}.")


def load(file: str | os.PathLike[str], name: str) -> Any:
    """A job from its file. No run starts, even if the file is a script with no `__main__` guard."""
    return reduce(getattr, name.split("."), reloading.load_script(os.path.abspath(file)))


def unpack(packed: str, job: type[Job]) -> Any:
    """A record that `howdah replay --as-test` could not write as a literal."""
    return evidence.unpack(packed, job.__module__)


@contextlib.contextmanager
def _benches(
    job: Subject, conf: Mapping[str, object] | None = None, files: Paths = (), previous: Groups | None = None
) -> Iterator[list[Bench]]:
    steps, settings = chain(job).steps, Configuration().with_values(conf or {})
    extra = [side_file(path, Path.cwd()) for path in as_paths(files)]
    specs = [compile_job(step, settings, extra, is_first=at == 0) for at, step in enumerate(steps)]
    with tempfile.TemporaryDirectory(prefix="howdah-test-") as scratch:
        try:
            yield [Bench.of(spec, scratch, number, Counters(previous)) for number, spec in enumerate(specs, 1)]
        except JobFailed as error:
            from howdah.runners.debugger import own_traceback

            cause = error.__cause__ and error.__cause__.with_traceback(own_traceback(error.__cause__))
            raise error from cause


def _reading(bench: Bench, records: Records) -> tuple[Bench, list[Split]]:
    sources, splits = bench.step.spec.sources, list[Split]()
    named = records if isinstance(records, Mapping) else {"": records}
    if not named.keys() <= sources.keys():
        form = "a list" if "" in sources else "a dict of lists, with the keys " + ", ".join(sources)
        raise UsageError(f"Give the records of {bench.step.spec.name} as {form}.")
    for name in filter(named.__contains__, sources):
        given = named[name]
        items = [given] if given and isinstance(given, str) else list(given)
        label = f"<{name or 'records'}>"
        if items and all(isinstance(item, str) for item in items):
            path = os.path.join(tempfile.mkdtemp(dir=bench.step.folder.local_path), "lines")
            Path(path).write_bytes("".join(line.removesuffix("\n") + "\n" for line in items).encode())
            splits.append(Split.whole(local_file(path, label, name)))
        else:
            pairs = (item if isinstance(item, tuple) else (number, item) for number, item in enumerate(items))
            bench, fed = bench.fed(pairs, label, name)
            splits += fed
    return bench, splits


def _holding(bench: Bench, method: str, key: Any, values: Iterable[Any]) -> tuple[Bench, Sequence[Split]]:
    job = bench.step.spec.state.job
    if not bench.step.reducers or (method == "combine" and getattr(job, method, None) is None):
        raise UsageError(f"{bench.step.spec.name} has no {method} to test.")
    return bench.with_reducers(1).without("partition").fed([(key, value) for value in values], "<values>")
