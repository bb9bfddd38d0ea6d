"""Running the part of a run that failed, in this process and with today's code."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from howdah import counters
from howdah.conf import keys
from howdah.counters import Counters
from howdah.debug import reloading
from howdah.debug.bench import BATCH_MAPPER, Bench, Method, Pair, Tasks, run_steps
from howdah.driver import recipe
from howdah.errors import UsageError, did_you_mean
from howdah.formats import InputFile, Records
from howdah.fs import Storage
from howdah.history import History
from howdah.job import Job
from howdah.job.launch import Launch
from howdah.plan import Failure, JobSpec, MapTask
from howdah.units import MIB, format_size

_WHOLE_UNASKED_BYTES = 256 * MIB


class _Passed(KeyboardInterrupt):
    """Ends a map task after the record. An attempt lets only an interrupt through."""


@dataclass(frozen=True)
class FailedRun:
    id: str
    failure: Failure
    kept: Mapping[str, Any]

    @classmethod
    def find(cls, run_id: str | None) -> FailedRun:
        with History() as history:
            run = history.find(run_id, "failed")
            kept = history.attachment(run.id, recipe.NAME)
        if not (run.failure and kept):
            reason = f"\n{run.failure.error}" if run.failure else ""
            raise UsageError(f"Run {run.id} failed in no task of a Python job, so there is nothing to replay.{reason}")
        if kept["version"] > recipe.VERSION:
            raise UsageError(f"Run {run.id} was kept by a newer Howdah. Upgrade to replay it.")
        return cls(run.id, run.failure, kept)

    @property
    def evidence(self) -> Mapping[str, Any]:
        return self.failure.evidence or {}

    @property
    def subject(self) -> str:
        activity = self.failure.activity
        if "earlier" in self.evidence:
            return f"the record at {self.failure.place}"
        if self.evidence:
            return f"{activity} of the key {self.failure.key}"
        return f"the task that failed {'in' if activity.isidentifier() else 'while'} {activity}"

    @property
    def has_all_values(self) -> bool:
        return bool(self.evidence.get("packed")) and self.evidence.get("kept") == self.evidence.get("values")

    def is_code_unchanged(self) -> bool:
        job = self.kept["jobs"][-1]
        return (
            bool(job["file"] and os.path.isfile(job["file"])) and recipe.fingerprint(job["file"]) == job["fingerprint"]
        )


class Replay:
    def __init__(
        self,
        run: FailedRun,
        launch: Launch,
        say: Callable[[str], None],
        options: Mapping[str, str] | None = None,
        kind: type[Job] | None = None,
    ) -> None:
        """`kind` stands in for the failed step's class."""
        self.run = run
        self._launch, self._say, self._options = launch, say, options or {}
        self.step_number = len(run.kept["jobs"])
        self.job = self._job(self.step_number, kind)
        self._check_options()
        self.spec = self._spec(self.job, self.step_number)
        self.input_name = self._input_name()

    def kept_pair(self) -> Pair:
        """The record's key and value, or the key and its values."""
        key, value = reloading.unpack(self.run.evidence["packed"], type(self.job).__module__)
        return key, value

    def perform(self, scratch: str, *, debug: bool = False, whole: bool = False) -> str:
        """Returns what has passed. Raises JobFailed if it still fails, and UsageError if there is no telling."""
        bench = self._bench(scratch, debug)
        kept, evidence, activity = self.run.kept, self.run.evidence, self.run.failure.activity
        if whole:
            return self._whole(bench, scratch)
        if "earlier" in evidence:
            return self._record(bench, scratch)
        if evidence.get("packed"):
            self._group(bench)
            if self.run.has_all_values:
                return self.run.subject
            self._say(
                f"The first {evidence['kept']:,} of the key's {evidence['values']:,} values pass. No more were kept."
            )
        elif activity == "map_setup":
            bench.without("map_cleanup").map(MapTask(kept["task"], ()))
            return activity
        elif activity == "reduce_setup":
            bench.without("reduce_cleanup").reduce([], 0, kept["task"])
            return activity
        elif activity != "map" and (tasks := self._unchanged(kept["task_splits"])):
            _one_part(bench).map(MapTask(kept["task"], tuple(tasks[0])))
            return f"map task {kept['task']}"
        return self._whole(bench, scratch, _WHOLE_UNASKED_BYTES)

    def _record(self, bench: Bench, scratch: str) -> str:
        kept, evidence, place = self.run.kept, self.run.evidence, self.run.failure.place
        if self.spec.sources[self.input_name].mapper == BATCH_MAPPER:  # The job has been vectorised since.
            return self._whole(bench, scratch, _WHOLE_UNASKED_BYTES)
        if tasks := self._unchanged(kept["task_splits"]):
            earlier, splits = evidence["earlier"], tasks[0]
            if earlier:
                before = "record" if earlier == 1 else f"{earlier:,} records"
                self._say(f"First its task maps the {before} before it, with breakpoints off.")
        elif evidence["packed"]:
            self._say("Replaying the kept record alone, so state from earlier records is missing.")
            name = place.file if place else "the kept record"
            earlier, (bench, splits) = 0, bench.fed([self.kept_pair()], name, self.input_name)
        else:
            self._say("The record was too large to keep.")
            return self._whole(bench, scratch, _WHOLE_UNASKED_BYTES)
        with contextlib.suppress(_Passed), contextlib.ExitStack() as quiet:
            _one_part(bench).wrapping_map(self._stopping_after(earlier, quiet)).map(
                MapTask(kept["task"], tuple(splits))
            )
            raise UsageError("The task ended before that record: the job now reads its input in another way.")
        return self.run.subject

    def _stopping_after(self, earlier: int, quiet: contextlib.ExitStack) -> Callable[[Any, Method], Method]:
        numbers, place = count(), self.run.failure.place

        def around(job: Any, mapper: Method) -> Method:
            def counting(key: Any, value: Any) -> Iterator[Pair]:
                number = next(numbers)
                if number == 0 < earlier:
                    quiet.enter_context(_breakpoints_off())
                if number == earlier:
                    quiet.close()
                    # The record must not be skipped, nor a huge file be read again only to number its line.
                    job._context.counters.add(counters.MAP_SKIPPED_RECORDS, job.conf.integer(keys.MAX_BAD_RECORDS))
                    position = job._context.position
                    position.batch = position.batch._replace(place=lambda index: place)
                yield from mapper(key, value)
                if number == earlier:
                    raise _Passed

            return counting

        return around

    def _group(self, bench: Bench) -> None:
        key, values = self.kept_pair()
        if not bench.step.reducers:
            raise UsageError(f"{self.spec.name} no longer has a reduce. Run the job again.")
        feeding, splits = bench.with_reducers(1).fed([(key, value) for value in values], "the kept values")
        feeding = feeding.without("map_cleanup", "partition", BATCH_MAPPER)
        if self.run.failure.activity == "combine":
            feeding.map(MapTask(self.run.kept["task"], tuple(splits)))
        else:
            spills = feeding.without("map_setup").with_combiner(None).map(MapTask(0, tuple(splits))).spills
            bench.without("reduce_cleanup").reduce(spills, 0, self.run.kept["task"])

    def _whole(self, bench: Bench, scratch: str, most_bytes: int | None = None) -> str:
        tasks: Tasks | None = self._unchanged(self.run.kept["all_splits"])
        if tasks is None:
            raise UsageError(
                "This failure can only be replayed from the run's input, which is not as it was, or was in too many "
                "pieces to keep. Run the job again with --pdb."
            )
        size = sum(split.length for splits in tasks for split in splits)
        if most_bytes and size > most_bytes:
            raise UsageError(
                f"This failure can only be replayed from all {format_size(size)} of the run's input. "
                f"To do that here, on one core: howdah replay {self.run.id} --whole"
            )
        self._say("Running the job again from its input, up to the step that failed.")
        earlier = [self._spec(self._job(number), number) for number in range(1, self.step_number)]
        for _, _, outcome in run_steps(earlier, tasks, scratch):
            tasks = outcome.as_input()
        bench.run(tasks)
        return f"the whole of {self.spec.name}"

    def _bench(self, scratch: str, debug: bool) -> Bench:
        kept, spec = self.run.kept, self.spec
        bench = Bench.of(spec, scratch, self.step_number, Counters(kept["previous"]))
        bench = bench.with_reducers((kept["reducers"] or 1) if spec.reducers else 0)
        return bench.with_spec(output_format=spec.output_format).with_step(
            run_id=self.run.id,
            conf=bench.step.conf.with_values({keys.PDB: debug}),
            part_format=spec.output_format if self.step_number == kept["steps"] else Records(compressible=False),
        )

    def _job(self, number: int, kind: type[Job] | None = None) -> Job:
        kept = self.run.kept["jobs"][number - 1]
        return reloading.job_of(kind or reloading.job_class(kept), kept, self._options)

    def _check_options(self) -> None:
        *earlier, last = self.run.kept["jobs"]
        own = reloading.settable(type(self.job), last)
        for name in self._options.keys() - own:
            if not any(name in reloading.settable(reloading.job_class(kept), kept) for kept in earlier):
                raise UsageError(f"{type(self.job).__name__} has no option {name}.{did_you_mean(name, own)}")

    def _spec(self, job: Job, number: int) -> JobSpec:
        kept = self.run.kept["jobs"][number - 1]
        is_last = number == self.run.kept["steps"]
        spec = reloading.spec_of(job, kept, self._launch, is_first=number == 1, is_last=is_last)
        for name in kept["withheld"]:
            if name.startswith("-D ") and name[3:] not in spec.conf:
                self._say(f"A secret was not kept. If the job needs it, give {name}=VALUE.")
            elif name.startswith("self.") and name[5:] not in self._options:
                self._say(
                    f"{name} was secret or too large to keep. If the job needs it, give --option {name[5:]}=VALUE."
                )
            elif name.isidentifier() and name not in vars(sys.modules[type(job).__module__]):
                self._say(f"The script's variable {name} was secret or too large to keep.")
        return spec

    def _input_name(self) -> str:
        name: str = self.run.evidence.get("input", next(iter(self.spec.sources)))
        if name not in self.spec.sources:
            raise UsageError(f"{self.spec.name} no longer has the input that failed. Run the job again.")
        return name

    def _unchanged(self, kept_tasks: Sequence[Any] | None) -> Tasks | None:
        if kept_tasks is None:
            return None
        tasks, storage = recipe.read_splits(kept_tasks), Storage(self.spec.conf)
        for file in dict.fromkeys(split.file for splits in tasks for split in splits):
            if problem := _change_in(file, storage):
                self._say(f"The input {file.name} {problem}.")
                return None
        return tasks


def _one_part(bench: Bench) -> Bench:
    """A total order's boundaries are not kept, and one map task does not need them."""
    return bench.with_spec(total_order=False)


def _change_in(file: InputFile, storage: Storage) -> str | None:
    try:
        status = storage.status(file.uri)
    except OSError as error:
        return f"cannot be reached: {str(error).rstrip('.')}"
    if status is None:
        return "is no longer there"
    return None if (status.size, status.modified_ns) == (file.size, file.modified_ns) else "has changed since the run"


@contextlib.contextmanager
def _breakpoints_off() -> Iterator[None]:
    """Or a breakpoint in `map` would stop at each of the records before the one that matters."""
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, sys, "breakpointhook", sys.breakpointhook)
        sys.breakpointhook = lambda *arguments, **options: None
        if ide := getattr(sys.modules.get("pydevd"), "get_global_debugger", lambda: None)():
            stack.callback(ide.enable_tracing)
            ide.disable_tracing()
        else:
            stack.callback(sys.settrace, sys.gettrace())
            sys.settrace(None)
        yield
