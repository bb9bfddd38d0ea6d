"""Making a failed run replayable. Until a run fails, this only holds references."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from howdah.counters import Counters
from howdah.driver.observers import RunObserver
from howdah.driver.request import RunInfo
from howdah.errors import HowdahError
from howdah.plan import JobFailed, MapTask, Step


class ReplayKeeper(RunObserver):
    def run_started(self, run: RunInfo) -> None:
        self._run = run
        self._first_maps: Sequence[MapTask] = ()
        self._step: Step | None = None

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        self._step = step
        if step.number == 1:
            self._first_maps = maps

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        if not (isinstance(error, JobFailed) and self._step):
            return
        from howdah.driver import recipe
        from howdah.history import History
        from howdah.tasks.streams import StreamJob

        if isinstance(self._step.spec.state.job, StreamJob):  # Its programs are no Python to step through.
            return
        # If the history cannot be written, the recorder has said so.
        with contextlib.suppress(OSError, HowdahError), History(patience=1) as history:
            kept = recipe.write(self._run, self._step, self._first_maps, error.failure)
            history.attach(self._run.id, recipe.NAME, kept)
            error.failure.command = f"howdah replay {self._run.id}"
            if kept["jobs"][-1]["file"] is None:
                error.add_note(recipe.NO_FILE.format(job=self._step.spec.name))
