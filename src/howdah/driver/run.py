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
from howdah.driver import manifest, splits
from howdah.driver.choice import choose_runner
from howdah.driver.console import Console
from howdah.driver.inputs import find_inputs, fixed_files
from howdah.driver.interrupts import uninterrupted
from howdah.driver.observers import Broadcast, RunObserver, StepRules
from howdah.driver.output import Output
from howdah.driver.recorder import Recorder
from howdah.driver.replay_keeper import ReplayKeeper
from howdah.driver.request import STANDARD_STREAM, RunInfo, RunnerChoice, RunRequest, RunState
from howdah.driver.result import Result
from howdah.driver.scratch import scratch_folder
from howdah.driver.standard_output import check_printable, print_parts, standard_output_kept_clean
from howdah.errors import JobError, UsageError
from howdah.formats import InputFile, ReadContext, Records
from howdah.fs import Storage, Uri
from howdah.plan import MapTask, Step, TaskResult
from howdah.runners import ClusterRunner, Runner, RunSetup, runner_class
from howdah.runners.runner import LeftRunning


def run(request: RunRequest, observers: Sequence[RunObserver] = ()) -> Result:
    if request.output not in (None, STANDARD_STREAM):
        return Run(request, observers).to(Storage(request.conf).resolve(request.output or ""))
    if request.conf.flag(keys.DETACH):
        raise UsageError("A detached run needs an output folder, since it outlasts this process.")
    folder = tempfile.mkdtemp(prefix="howdah-output-")
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        with standard_output_kept_clean() if request.output else nullcontext():
            result = Run(request, observers).to(Uri.of_local(folder) / "output")
        if request.output is None:
            result.is_private = True
            weakref.finalize(result, cleanup.pop_all().close)
        else:
            print_parts(result)
    return result


class Run:
    def __init__(self, request: RunRequest, observers: Sequence[RunObserver] = (), run_id: str = "") -> None:
        self._request = request
        self._id = run_id or f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self._storage = Storage(request.conf)
        self._rules = StepRules()
        console = Console(request.conf)
        self._observer = Broadcast([console, Recorder(console.notice), ReplayKeeper(), *observers, self._rules])
        self._state = RunState()

    def to(self, uri: Uri) -> Result:
        request, storage, observer = self._request, self._storage, self._observer
        choice = choose_runner(request.conf)
        output = Output(storage, uri, self._id, overwrite=request.overwrite)
        output.recover(observer.notice)
        found = find_inputs(request.inputs, storage, observer.notice)
        side_files = [file.uri for spec in request.steps for file in spec.side_files]
        output.check([status.uri for _, status in found if status] + side_files)
        with scratch_folder(storage) as scratch, ExitStack() as stack:
            runner = self._runner(choice, output, scratch)
            stack.callback(self._stop, runner, output)
            output.claim()
            self._state.files = fixed_files(found, storage, scratch)
            return self._finish(RunInfo(self._id, request, choice, uri, self._state.files), runner, output, stack)

    def resume(self, run: RunInfo, state: RunState) -> Result:
        """Take over a run from the process that submitted its current step."""
        self._state = state
        output = Output(self._storage, run.output, self._id, overwrite=self._request.overwrite)
        with scratch_folder(self._storage) as scratch, ExitStack() as stack:
            runner = self._runner(run.runner, output, scratch)
            stack.callback(self._stop, runner, output)
            return self._finish(run, runner, output, stack)

    def _runner(self, choice: RunnerChoice, output: Output, scratch: str) -> Runner:
        may_share_process = not self._request.owns_process
        setup = RunSetup(self._id, self._storage, output.run_folder, scratch, self._observer, may_share_process)
        return runner_class(choice.name)(setup)

    def _finish(self, run: RunInfo, runner: Runner, output: Output, cleanup: ExitStack) -> Result:
        state, steps = self._state, self._request.steps
        if run.runner.name == "yarn":
            from howdah.driver.handover import Handover

            Handover(run, state, self._storage, output.run_folder, self._observer).attach(runner)
        folder = runner.folder if isinstance(runner, ClusterRunner) else output.run_folder
        self._observer.run_started(run)
        try:
            while len(state.step_counters) < len(steps):
                self._run_step(runner, folder)
            result = Result(self._id, run.output, list(state.committed), state.step_counters, steps[-1])
            if self._request.output == STANDARD_STREAM:
                check_printable(result)
            output.publish(state.committed)
        except BaseException as error:
            if isinstance(error, LeftRunning):
                cleanup.pop_all()
                error.add_note(f"To finish it: howdah job wait {self._id}")
            cleanup.close()
            self._observer.run_finished(self._totals(), error)
            raise
        cleanup.close()
        self._observer.run_finished(self._totals(), None)
        return result

    def _stop(self, runner: Runner, output: Output) -> None:
        with uninterrupted():
            try:
                runner.close()
            finally:
                output.discard(self._observer.notice)

    def _run_step(self, runner: Runner, folder: Uri) -> None:
        state = self._state
        if isinstance(runner, ClusterRunner):
            runner.prepare(self._request.steps, state.files)
        if state.submitted:
            step, maps = state.submitted
            self._observer.step_started(step, maps)
        else:
            step, maps = self._plan_step(runner, folder)
        results = runner.run_step(step, maps)
        totals = Counters.total([self._rules.counters, *(result.counters for result in results)])
        state.step_counters.append(totals)
        self._observer.step_finished(step, totals)
        if step.number > 1:
            for file in state.files:
                self._storage.filesystem(file.uri).delete(file.uri)
        state.files, state.submitted = self._commit(step, results, step.number == len(self._request.steps)), None

    def _plan_step(self, runner: Runner, folder: Uri) -> tuple[Step, Sequence[MapTask]]:
        specs, files, number = self._request.steps, self._state.files, len(self._state.step_counters) + 1
        spec = specs[number - 1]
        reducers = splits.reducer_count(spec, files, runner.capacity)
        conf = spec.conf.with_values({keys.REDUCES: reducers, keys.JOB_NAME: spec.name}, "the run", Layer.CALLER)
        step = Step(
            spec,
            self._id,
            number,
            conf,
            reducers,
            part_format=spec.output_format if number == len(specs) else Records(compressible=False),
            folder=folder,
            buffer_bytes=runner.capacity.buffer_bytes,
            previous=self._totals(),
            companions=tuple(type(other.state.job) for other in specs if other is not spec),
        )
        reading = ReadContext(Storage(conf))
        maps = splits.step_tasks(step, files, runner.capacity, reading, self._observer.notice)
        self._observer.step_started(step, maps)
        if spec.total_order and reducers > 1:
            sample = runner.sample(step, splits.sample_task(spec, files, reducers, reading))
            step = dataclasses.replace(step, boundaries=tuple(map(bytes.fromhex, sample.boundaries)))
        return step, maps

    def _commit(self, step: Step, results: Sequence[TaskResult], is_last: bool) -> list[InputFile]:
        """An earlier step's parts go to the next step. All other files go to the output."""
        parts = []
        for result in results:
            for name in result.files:
                uri = step.folder / result.attempt_id / name
                if not is_last and name == f"part-{result.phase[0]}-{result.number:05}":
                    status = manifest.written(self._storage, uri)
                    parts.append(InputFile.of(status)._replace(name=f"{name} of {step.spec.name}"))
                elif self._state.committed.setdefault(name, uri) != uri:
                    raise JobError(f"Two steps wrote {name}. Give each step's named outputs their own names.")
        return parts

    def _totals(self) -> Counters:
        return Counters.total(self._state.step_counters)
