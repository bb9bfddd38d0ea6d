"""A run as it is shown on standard error: a progress bar on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from howdah.conf import Configuration, keys
from howdah.counters import Counters
from howdah.driver.ledger import Ledger
from howdah.driver.request import STANDARD_STREAM, RunInfo
from howdah.errors import UsageError, printable
from howdah.history import StepRecord
from howdah.history.report import Report, percent
from howdah.plan import MapTask, Step, Task
from howdah.tasks import printing

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_LEVELS = ("debug", "info", "warning", "error")
_SECONDS_BETWEEN_LINES = 1.0
_SECONDS_BEFORE_BAR = 0.4
_SECONDS_BETWEEN_FRAMES = 0.1


class Console(Ledger):
    def __init__(self, conf: Configuration) -> None:
        super().__init__()
        level = conf[keys.LOG_LEVEL].lower()
        if level not in LOG_LEVELS:
            raise UsageError(f"{conf.describe(keys.LOG_LEVEL)} must be one of {', '.join(LOG_LEVELS)}.")
        self._is_verbose = level in ("debug", "info")
        self._shows_notices = level != "error"
        self._shows_progress = self._is_verbose
        self._bar: Progress | None = None

    def run_started(self, run: RunInfo) -> None:
        super().run_started(run)
        self._request = run.request
        output = "standard output" if run.request.output == STANDARD_STREAM else run.output
        self._say(
            [f"Running {run.request.name} on the {run.runner.name} runner ({run.runner.reason}); output: {output}"]
        )

    def step_started(self, step: Step, maps: Sequence[MapTask]) -> None:
        if step.number > 1 and not self.record.steps:  # Another process ran the earlier steps.
            self.record.steps.append(StepRecord(0, "", 0, 0, counters=step.previous))
        super().step_started(step, maps)
        steps = len(self._request.steps)
        if steps > 1:
            self._say([f"Step {step.number} of {steps}: {step.spec.name}"])
        self._line, self._shown_at = "", time.monotonic()

    def progressed(self, task: Task, fraction: float) -> None:
        super().progressed(task, fraction)
        if not self._shows_progress:
            return
        if not sys.stderr.isatty():
            self._print_line(_SECONDS_BETWEEN_LINES)
        elif self.record.runner != "inline" and not printing.is_overheard():  # A bar would draw over a debugger.
            self._draw_bar()

    def debugger_started(self) -> None:
        self._stop_bar()
        self._shows_progress = False

    def logged(self, attempt_id: str, text: str) -> None:
        self._write(text)

    def notice(self, text: str) -> None:
        if self._shows_notices:
            self._write(text + "\n")

    def step_finished(self, step: Step, totals: Counters) -> None:
        super().step_finished(step, totals)
        if self.record.steps[0].number == 0:
            self.record.steps[0].replicas = self.step.replicas
        if self._bar is not None:
            self._stop_bar()
        elif self._shows_progress and (self._line or self._request.owns_process):
            self._print_line(0)

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        self._stop_bar()
        if error is not None:
            return
        report = Report(self.record, list(self.attempts.values()), self.profile())
        if self._request.owns_process:
            self._say([*totals.lines(), *report.resource_lines()])
            if self.record.runner == "yarn" and report.resources.heap_bytes is None:
                self._say([f"\tWith what Hadoop's JVMs used too: howdah job report {self.record.id}"])
        if any(spec.conf.flag(keys.PROFILE) for spec in self._request.steps):
            self._write("\n".join(report.profile_lines()) or "The tasks were too short to profile.")
            self._write("\n")
        self._say(report.advice_lines())
        if self._request.owns_process:
            self._say([f"Run {self.record.id} succeeded in {self.record.seconds:.1f} s."])

    def _print_line(self, pause: float) -> None:
        line = " ".join(f"{phase} {percent(self.step.progress.get(phase, 0))}%" for phase in ("map", "reduce"))
        if line != self._line and time.monotonic() - self._shown_at >= pause:
            self._line, self._shown_at = line, time.monotonic()
            self._write(line + "\n")

    def _draw_bar(self) -> None:
        if time.monotonic() - self._shown_at < (_SECONDS_BETWEEN_FRAMES if self._bar else _SECONDS_BEFORE_BAR):
            return
        if self._bar is None:
            from rich.console import Console as Terminal
            from rich.progress import Progress

            self._bar = Progress(
                console=Terminal(stderr=True), auto_refresh=False, redirect_stdout=False, redirect_stderr=False
            )
            self._rows = {phase: self._bar.add_task(phase) for phase in self.step.progress}
            self._bar.start()
        self._refresh(self._bar)

    def _refresh(self, bar: Progress) -> None:
        for phase, row in self._rows.items():
            bar.update(row, completed=percent(self.step.progress[phase]))
        bar.refresh()
        self._shown_at = time.monotonic()

    def _stop_bar(self) -> None:
        if self._bar is not None:
            self._refresh(self._bar)
            self._bar.stop()
            self._bar = None

    def _say(self, lines: Iterable[str]) -> None:
        if self._is_verbose:
            self._write("".join(line + "\n" for line in lines))

    def _write(self, text: str) -> None:
        if self._bar is not None:
            self._bar.console.out(printable(text).removesuffix("\n"), highlight=False)
        elif text:
            sys.stderr.write(printable(text))
            sys.stderr.flush()
