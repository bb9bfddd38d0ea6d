"""A run from start to finish. Whatever can be refused is refused before any work."""

from __future__ import annotations

import dataclasses
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext

from howdah.conf import Layer, keys
from howdah.counters import Counters
from howdah.driver import splits
from howdah.driver.choice import choose_runner
from howdah.driver.console import Console
from howdah.driver.inputs import find_inputs, fixed_files
from howdah.driver.interrupts import uninterrupted
from howdah.driver.observers import Broadcast, RunObserver, StepRules
from howdah.driver.output import Output
from howdah.driver.recorder import Recorder
from howdah.driver.request import STANDARD_STREAM, RunInfo, RunRequest
from howdah.driver.result import Result
from howdah.driver.scratch import scratch_folder
from howdah.driver.standard_output import print_parts, standard_output_kept_clean
from howdah.errors import HowdahError, JobError
from howdah.formats import InputFile, ReadContext, Records
from howdah.fs import Storage, Uri
from howdah.plan import JobSpec, Step, TaskResult
from howdah.runners import Runner, RunSetup, runner_class


def run(request: RunRequest, observers: Sequence[RunObserver] = ()) -> Result:
    if request.output not in (None, STANDARD_STREAM):
        return _Run(request, observers).to(Storage(request.conf).resolve(request.output or ""))
    folder = tempfile.mkdtemp(prefix="howdah-output-")
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        with standard_output_kept_clean() if request.output else nullcontext():
            result = _Run(request, observers).to(Uri.of_local(folder) / "output")
        if request.output is None:
            weakref.finalize(result, cleanup.pop_all().close)
        else:
            print_parts(result)
    return result


class _Run:
    def __init__(self, request: RunRequest, observers: Sequence[RunObserver]) -> None:
        self._request = request
        self._id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self._storage = Storage(request.conf)
        self._rules = StepRules()
        console = Console(request.conf)
        self._observer = Broadcast([console, Recorder(console.notice), *observers, self._rules])
        self._step_counters: list[Counters] = []
        self._files: dict[str, Uri] = {}

    def to(self, uri: Uri) -> Result:
        request, storage, observer = self._request, self._storage, self._observer
        choice = choose_runner(request.conf)
        output = Output(storage, uri, self._id, overwrite=request.overwrite)
        output.recover(observer.notice)
        found = find_inputs(request.inputs, storage, observer.notice)
        side_files = [file.uri for spec in request.steps for file in spec.side_files]
        output.check([status.uri for _, status in found if status] + side_files)
        with scratch_folder(storage) as scratch, ExitStack() as stack:
            setup = RunSetup(self._id, storage, output.run_folder, scratch, observer, not request.owns_process)
            runner = runner_class(choice.name)(setup)
            stack.callback(self._stop, runner, output)
            output.claim()
            files = fixed_files(found, storage, scratch)
            observer.run_started(RunInfo(self._id, request, choice, uri, files))
            try:
                for number, spec in enumerate(request.steps, 1):
                    files = self._run_step(runner, spec, number, files, output.run_folder)
                output.publish(self._files)
            except BaseException as error:
                stack.close()
                observer.run_finished(self._totals(), error)
                raise
        observer.run_finished(self._totals(), None)
        return Result(self._id, uri, list(self._files), self._step_counters, request.steps[-1])

    def _stop(self, runner: Runner, output: Output) -> None:
        with uninterrupted():
            try:
                runner.close()
            finally:
                output.discard(self._observer.notice)

    def _run_step(
        self, runner: Runner, spec: JobSpec, number: int, files: list[InputFile], folder: Uri
    ) -> list[InputFile]:
        """Returns the next step's input."""
        is_last = number == len(self._request.steps)
        reducers = splits.reducer_count(spec, files, runner.capacity)
        conf = spec.conf.with_values({keys.REDUCES: reducers, keys.JOB_NAME: spec.name}, "the run", Layer.CALLER)
        step = Step(
            spec,
            self._id,
            number,
            conf,
            reducers,
            part_format=spec.output_format if is_last else Records(),
            folder=folder,
            buffer_bytes=runner.capacity.buffer_bytes,
            previous=self._totals(),
            companions=tuple(type(other.state.job) for other in self._request.steps if other is not spec),
        )
        reading = ReadContext(Storage(conf))
        maps = splits.map_tasks(spec, files, runner.capacity, reading)
        self._observer.step_started(step, maps)
        if spec.total_order and reducers > 1:
            sample = runner.sample(step, splits.sample_task(spec, files, reducers, reading))
            step = dataclasses.replace(step, boundaries=tuple(map(bytes.fromhex, sample.boundaries)))
        results = runner.run_step(step, maps)
        totals = Counters(self._rules.counters)
        for result in results:
            totals.merge(result.counters)
        self._step_counters.append(totals)
        self._observer.step_finished(step, totals)
        if number > 1:
            for file in files:
                self._storage.filesystem(file.uri).delete(file.uri)
        return self._commit(step, results, is_last)

    def _commit(self, step: Step, results: Sequence[TaskResult], is_last: bool) -> list[InputFile]:
        """An earlier step's parts go to the next step. All other files go to the output."""
        parts = []
        for result in results:
            for name in result.files:
                uri = step.folder / result.attempt_id / name
                if not is_last and name == f"part-{result.phase[0]}-{result.number:05}":
                    status = self._storage.status(uri)
                    if status is None:
                        raise HowdahError(f"{uri.display}, which a task wrote, has disappeared.")
                    parts.append(InputFile.of(status)._replace(name=f"{name} of {step.spec.name}"))
                elif self._files.setdefault(name, uri) != uri:
                    raise JobError(f"Two steps wrote {name}. Give each step's named outputs their own names.")
        return parts

    def _totals(self) -> Counters:
        totals = Counters()
        for counters in self._step_counters:
            totals.merge(counters)
        return totals
