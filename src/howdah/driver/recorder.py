"""Writing a run into the history. A history that cannot be written never fails a job."""

from __future__ import annotations

import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from howdah.conf.secrets import MASK, is_secret, mask_text
from howdah.counters import Counters
from howdah.driver.observers import RunObserver
from howdah.driver.request import RunInfo
from howdah.errors import HowdahError, brief
from howdah.history import History, RunRecord
from howdah.plan import Failure, JobFailed, JobSpec


class Recorder(RunObserver):
    def __init__(self, notice: Callable[[str], None]) -> None:
        self._notice = notice
        self._is_broken = False

    def run_started(self, run: RunInfo) -> None:
        request = run.request
        plan = {
            "inputs": {name: list(map(mask_text, paths)) for name, paths in request.inputs.items()},
            "input_files": len(run.files),
            "input_bytes": sum(file.size for file in run.files),
            "runner_reason": run.runner.reason,
            "steps": list(map(_describe, request.steps)),
        }
        output = mask_text(str(run.output))
        self._record = RunRecord(run.id, request.name, run.runner.name, output, time.time(), plan=plan)
        with History() as history:
            history.start(self._record)

    def run_finished(self, totals: Counters, error: BaseException | None) -> None:
        state, failure = "succeeded", None
        if isinstance(error, JobFailed):
            state, failure = "failed", error.failure
        elif isinstance(error, Exception):
            state, failure = "failed", Failure(self._record.name, "", "running the job", str(error))
        elif error is not None:
            state = "killed"
        with History() as history:
            history.finish(self._record.id, state, failure)


def _describe(spec: JobSpec) -> dict[str, Any]:
    kind = type(spec.state.job)
    return {
        "name": spec.name,
        "class": f"{kind.__module__}:{kind.__qualname__}",
        "file": getattr(sys.modules.get(kind.__module__), "__file__", None),
        "reducers": spec.reducers,
        "options": {name: MASK if is_secret(name) else mask_text(brief(value)) for name, value in spec.options.items()},
        "conf": {key: spec.conf.masked(key) for key in spec.conf},
    }
