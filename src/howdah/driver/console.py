"""A run as it is shown on standard error: a progress bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from howdah.conf import Configuration, keys
from howdah.counters import Counters
from howdah.driver.observers import RunObserver
from howdah.driver.request import STANDARD_STREAM, RunInfo
from howdah.errors import UsageError, printable
from howdah.plan import MapTask, Step, Task, TaskResult

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_LEVELS = ("debug", "info", "warning", "error")
_SECONDS_BETWEEN_LINES = 1.0
_SECONDS_BEFORE_BAR = 0.4


class Console(RunObserver):
    def __init__(self, conf: Configuration) -> None:
        level = conf[keys.LOG_LEVEL].lower()
        if level not in LOG_LEVELS:
            raise UsageError(f"{conf.describe(keys.LOG_LEVEL)} must be one of {', '.join(LOG_LEVELS)}.")
        self._is_verbose = level in ("debug", "info")
        self._shows_notices = level != "error"
        self._bar: Progress | None = None

    def run_started(self, run: RunInfo) -> None:
        self._run = run
        self._started = time.monotonic()
        # A bar would draw over a debugger's prompt.
        self._uses_bar = sys.stderr.isatty() and run.runner.name != "inline"
        output = "standard output" if run.request.output == STANDARD_STREAM else run.output
        self._say(f"Running {run.request.name} on the {run.runner.name} runner ({run.runner.reason}); output: {output}")

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        steps = len(self._run.request.steps)
        if steps > 1:
            self._say(f"Step {step.number} of {steps}: {step.spec.name}")
        self._weights = {"map": [max(1, task.input_bytes) for task in maps], "reduce": [1] * step.reducers}
        self._totals = {phase: sum(weights) for phase, weights in self._weights.items()}
        self._fractions: dict[tuple[str, int], float] = {}
        self._done = {"map": 0.0, "reduce": 0.0}
        self._line, self._shown_at = "", time.monotonic()

    def progressed(self, task: Task, fraction: float) -> None:
        if isinstance(task, MapTask) and task.is_sample:
            return
        earlier = self._fractions.get((task.phase, task.number), 0.0)
        if fraction > earlier:
            self._fractions[task.phase, task.number] = fraction
            self._done[task.phase] += (fraction - earlier) * self._weights[task.phase][task.number]
        if self._is_verbose:
            self._draw_bar() if self._uses_bar else self._print_line(_SECONDS_BETWEEN_LINES)

    def attempt_finished(self, task: Task, result: TaskResult) -> None:
        if not result.failure:
            self.progressed(task, 1.0)

    def logged(self, attempt_id: str, text: str) -> None:
        self._write(text)

    def notice(self, text: str) -> None:
        if self._shows_notices:
            self._write(text + "\n")

    def step_finished(self, step: Step, totals: Counters) -> None:
        self._stop_bar()
        if self._is_verbose and not self._uses_bar and (self._line or self._run.request.owns_process):
            self._print_line(0)

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        self._stop_bar()
        if error is None and self._run.request.owns_process:
            self._say("\n".join(totals.lines()))
            self._say(f"Run {self._run.id} succeeded in {time.monotonic() - self._started:.1f} s.")

    def _percent(self, phase: str) -> int:
        return int(100 * self._done[phase] / self._totals[phase] + 1e-6) if self._totals[phase] else 0

    def _print_line(self, pause: float) -> None:
        line = f"map {self._percent('map')}% reduce {self._percent('reduce')}%"
        if line != self._line and time.monotonic() - self._shown_at >= pause:
            self._line, self._shown_at = line, time.monotonic()
            self._write(line + "\n")

    def _draw_bar(self) -> None:
        if self._bar is None:
            if time.monotonic() - self._shown_at < _SECONDS_BEFORE_BAR:
                return
            from rich.console import Console as Terminal
            from rich.progress import Progress

            self._bar = Progress(console=Terminal(stderr=True), auto_refresh=False, redirect_stdout=False)
            self._rows = {phase: self._bar.add_task(phase) for phase, total in self._totals.items() if total}
            self._bar.start()
        for phase, row in self._rows.items():
            self._bar.update(row, completed=self._percent(phase))
        if time.monotonic() - self._shown_at > 0.1:
            self._shown_at = time.monotonic()
            self._bar.refresh()

    def _stop_bar(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def _say(self, text: str) -> None:
        if self._is_verbose:
            self._write(text + "\n")

    def _write(self, text: str) -> None:
        sys.stderr.write(printable(text))
        if self._bar is None:
            sys.stderr.flush()
