"""One step's tasks, run in this process with whatever is to be varied or watched. It records and publishes nothing."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from howdah.conf import keys
from howdah.counters import Counters
from howdah.driver.observers import StepRules
from howdah.formats import InputFile, ReadContext, Records, Split
from howdah.fs import Storage, Uri
from howdah.plan import JobFailed, JobSpec, MapTask, ReduceTask, Source, Step, TaskResult
from howdah.plan.job_state import JobState
from howdah.runners.memory import local_capacity
from howdah.runners.side_files import localise
from howdah.shuffle.runs import runs_of_partition
from howdah.tasks import Attempt, run_map_task, run_reduce_task
from howdah.tasks.capture import Capture
from howdah.tasks.context import as_generator

Pair: TypeAlias = tuple[Any, Any]
Method: TypeAlias = Callable[[Any, Any], Iterable[Any]]
Tasks: TypeAlias = Sequence[Sequence[Split]]
"""The splits of each map task."""
__tracebackhide__ = True  # pytest then shows a failing job's own frames alone.
BATCH_MAPPER = "map_batch"
_OUTPUT_FILE = re.compile(r"([^_].*)-[mr]-\d{5}")


class Outcome(NamedTuple):
    files: Mapping[str, Sequence[InputFile]]
    """By the output's name. The main one is "part"."""
    counters: Counters

    def pairs(self, name: str = "part") -> Iterator[Pair]:
        for file in self.files.get(name, ()):
            yield from Records().read_back(file, ReadContext(Storage()))

    def as_input(self) -> list[list[Split]]:
        return [[Split.whole(file)] for file in self.files.get("part", ())]


@dataclass(frozen=True)
class Bench:
    step: Step
    side_folder: str | None
    prepare: Callable[[Any], None] | None = None
    """Alters each task's own copy of the job."""
    around_map: Callable[[Any, Method], Method] | None = None
    """Given a task's job and a per-record mapper, gives the mapper to use."""

    @classmethod
    def of(cls, spec: JobSpec, scratch: str, number: int = 1, previous: Counters | None = None) -> Bench:
        """Outputs are written as records, so that pairs keep their types. "auto" means one reducer."""
        spec = dataclasses.replace(spec, output_format=Records(compressible=False))
        step = Step(
            spec,
            "debug",
            number,
            spec.conf.with_values({keys.JOB_NAME: spec.name}, "the run"),
            reducers=0,
            part_format=spec.output_format,
            folder=Uri.of_local(scratch),
            buffer_bytes=local_capacity(spec.conf, in_process=True).buffer_bytes,
            previous=Counters(previous),
        )
        bench = cls(step, localise(spec.side_files, Storage(spec.conf), scratch))
        return bench.with_reducers(1 if spec.reducers == "auto" else spec.reducers)

    def with_step(self, **changes: Any) -> Bench:
        return dataclasses.replace(self, step=dataclasses.replace(self.step, **changes))

    def with_spec(self, **changes: Any) -> Bench:
        return self.with_step(spec=dataclasses.replace(self.step.spec, **changes))

    def with_reducers(self, count: int) -> Bench:
        return self.with_step(reducers=count, conf=self.step.conf.with_values({keys.REDUCES: count}, "the run"))

    def without(self, *methods: str) -> Bench:
        return self.altering(lambda job: vars(job).update(dict.fromkeys(methods)))

    def with_combiner(self, replacement: Callable[[Any], Method] | None) -> Bench:
        """A task looks up its combiner before its setup. From then on, the job may call its own `self.combine`."""

        def alter(job: Any) -> None:
            own = {name: getattr(job, name, None) for name in ("combine", "map_setup", "reduce_setup")}

            def setup(name: str) -> Any:
                vars(job).update(own)
                return own[name] and own[name]()  # type: ignore[misc]

            job.combine = replacement and replacement(job)
            job.map_setup, job.reduce_setup = partial(setup, "map_setup"), partial(setup, "reduce_setup")

        return self.altering(alter)

    def altering(self, alter: Callable[[Any], None]) -> Bench:
        def prepare(job: Any) -> None:
            if self.prepare:
                self.prepare(job)
            alter(job)

        return dataclasses.replace(self, prepare=prepare)

    def wrapping_map(self, around: Callable[[Any, Method], Method]) -> Bench:
        return dataclasses.replace(self, around_map=around)

    def fed(self, pairs: Iterable[Pair], name: str, input_name: str | None = None) -> tuple[Bench, list[Split]]:
        """A bench that reads these pairs, and their splits. Without an `input_name`, they pass unmapped."""
        descriptor, path = tempfile.mkstemp(dir=self.step.folder.local_path)
        with open(descriptor, "wb") as stream:
            writer = Records().writer(stream, self.step.conf)
            for chunk in Capture().chunks(pairs):
                writer.write(chunk)
            writer.close()
        sources = self.step.spec.sources
        source = Source(Records(), None if input_name is None else sources[input_name].mapper)
        bench = self.with_spec(sources={**sources, input_name or "": source})
        return bench, [Split.whole(local_file(path, name, input_name or ""))]

    def run(self, tasks: Tasks, reduce_bench: Bench | None = None) -> Outcome:
        """The whole step. The reduce tasks may have a bench of their own."""
        bench, maps = self, [MapTask(number, tuple(splits)) for number, splits in enumerate(tasks or [[]])]
        if self.step.spec.total_order and self.step.reducers > 1:
            sample = self.map(MapTask(0, tuple(split for splits in tasks for split in splits), is_sample=True))
            bench = self.with_step(boundaries=tuple(map(bytes.fromhex, sample.boundaries)))
        rules, results = StepRules(), []
        rules.step_started(self.step, maps)
        for task in maps:
            results.append(bench.map(task))
            rules.attempt_finished(task, results[-1])
        spills = [spill for result in results for spill in result.spills]
        results += [(reduce_bench or bench).reduce(spills, number) for number in range(self.step.reducers)]
        for spill in spills:
            os.remove(spill)
        return outcome_of(results)

    def map(self, task: MapTask) -> TaskResult:
        return self._attempt(lambda step, attempt: run_map_task(step, task, attempt))

    def reduce(self, spills: Sequence[str], partition: int, number: int | None = None) -> TaskResult:
        task = ReduceTask(partition if number is None else number)
        fetch = partial(runs_of_partition, spills, partition)
        return self._attempt(lambda step, attempt: run_reduce_task(step, task, attempt, fetch))

    def _attempt(self, run: Callable[[Step, Attempt], TaskResult]) -> TaskResult:
        """The result's `attempt_id` becomes the folder of its files, since a bench runs the same task many times."""
        folder = tempfile.mkdtemp(dir=self.step.folder.local_path)
        attempt = Attempt(0, folder, self.side_folder)
        with self.step.spec.state.private_copy() as job:
            sources = {name: self._source(job, source) for name, source in self.step.spec.sources.items()}
            if self.prepare:
                self.prepare(job)
            own = self.with_spec(state=JobState(job, {}, is_disposable=True), sources=sources)
            output = Uri.of_local(folder) / "output"
            result = run(dataclasses.replace(own.step, folder=output), attempt)
            if result.failure and attempt.error and self.step.conf.flag(keys.PDB):
                from howdah.runners.debugger import post_mortem

                with contextlib.chdir(self.side_folder or "."):
                    post_mortem(result.failure, attempt.error)
        if result.failure:
            raise JobFailed(result.failure) from attempt.error
        result.attempt_id = (output / result.attempt_id).local_path
        return result

    def _source(self, job: Any, source: Source) -> Source:
        declared = source.mapper
        if self.around_map is None or declared == BATCH_MAPPER:
            return source
        mapper = getattr(job, declared) if isinstance(declared, str) else declared or _identity
        name = declared if isinstance(declared, str) else "map"
        return source._replace(mapper=self.around_map(job, as_generator(mapper, name)))


def outcome_of(results: Sequence[TaskResult]) -> Outcome:
    files: dict[str, list[InputFile]] = {}
    for result in results:
        for name in result.files:
            if found := _OUTPUT_FILE.fullmatch(name):
                files.setdefault(found[1], []).append(local_file(os.path.join(result.attempt_id, name), name))
    return Outcome(files, Counters.total(result.counters for result in results))


def run_steps(specs: Sequence[JobSpec], tasks: Tasks, scratch: str) -> Iterator[tuple[Bench, Tasks, Outcome]]:
    """Each step of a chain in turn, with its input and its outcome."""
    totals = Counters()
    for number, spec in enumerate(specs, 1):
        bench = Bench.of(spec, scratch, number, totals)
        outcome = bench.run(tasks)
        yield bench, tasks, outcome
        totals.merge(outcome.counters)
        tasks = outcome.as_input()


def local_file(path: str, name: str, input_name: str = "") -> InputFile:
    status = Storage().status(Uri.of_local(path))
    assert status is not None
    return InputFile.of(status, input_name)._replace(name=name)


def _identity(key: Any, value: Any) -> Iterator[Pair]:
    yield key, value
