"""Looking at runs, and stopping them, from outside the process that started them."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from functools import cached_property
from typing import TYPE_CHECKING

from howdah.conf import Configuration
from howdah.errors import HowdahError, UsageError
from howdah.history import History, LogEntry, RunRecord, UnknownRun
from howdah.history.advice import JAVA
from howdah.history.report import Report
from howdah.history.resources import HEAP_BYTES

if TYPE_CHECKING:
    from howdah.runners.yarn.rest import YarnApi

_HADOOP_ID = re.compile(r"(application|job)_\d+_\d+")
_SECONDS_TO_STOP = 60
# A cluster that is out of reach is slow to say so, and must not hold up every page.
_UNANSWERED = "unanswered"
_SECONDS_BEFORE_ASKING_AGAIN = 600


class Control:
    """A name is a run's id or a part of one, a Hadoop id, or None for the latest run."""

    def __init__(self, history: History, conf: Configuration) -> None:
        """`conf` says where the cluster is, for a job that the history does not have."""
        self.history = history
        self._conf = conf

    @cached_property
    def api(self) -> YarnApi:
        from howdah.runners.yarn.rest import YarnApi

        return YarnApi(self._conf)

    def report(self, name: str | None) -> Report:
        try:
            run = self.history.find(name)
        except UnknownRun:
            if not (name and _HADOOP_ID.fullmatch(name)):
                raise
            from howdah.driver import hadoop_jobs

            return hadoop_jobs.report(self.api, name)
        if run.state != "detached":
            return Report.of(self.history, run)
        from howdah.driver import remote

        try:
            application = remote.refresh(run.id)
            note = f"The cluster says: {application.outcome or application.state.lower()}." if application else ""
        except (HowdahError, OSError) as error:
            note = f"Its progress may be out of date. {error}"
        return Report.of(self.history, self.history.find(run.id), note)

    def full_report(self, name: str | None) -> Report:
        """A run does not wait for Hadoop to count what its JVMs used, so that is fetched when it is first wanted."""
        report = self.report(name)
        run = report.run
        applications = {application.step: application.id for application in run.applications}
        steps = [step for step in run.steps if step.number in applications and not step.counters.value(HEAP_BYTES)]
        if run.state != "succeeded" or run.runner == JAVA or not steps:
            return report
        if time.time() - (self.history.attachment(run.id, _UNANSWERED) or 0) > _SECONDS_BEFORE_ASKING_AGAIN:
            from howdah.driver import hadoop_jobs, handover
            from howdah.runners.yarn import rest

            try:
                ticket = handover.Ticket.of(self.history, run.id)
                for step in steps:
                    hadoop_jobs.add_jvm_share(step, rest.YarnApi(ticket.conf, ticket.user), applications[step.number])
                    self.history.save_steps(run.id, run.steps)
            except rest.NotFound:
                pass
            except HowdahError:
                self.history.attach(run.id, _UNANSWERED, time.time())
        is_whole = all(step.counters.value(HEAP_BYTES) for step in steps)
        return Report.of(self.history, run, "" if is_whole else "The cluster has not told what its JVMs used.")

    def cluster_runs(self, limit: int, state: str | None = None) -> list[RunRecord]:
        """Everyone's, the latest first."""
        from howdah.driver import hadoop_jobs

        applications = self.api.applications(sys.maxsize if state else limit)
        runs = [hadoop_jobs.run_of(application, self.api, "yarn") for application in applications]
        return [run for run in runs if state in (None, run.state)][:limit]

    def logs(self, run: RunRecord, after: int = 0) -> list[LogEntry]:
        if run.runner != JAVA:
            return self.history.logs(run.id, after)
        from howdah.driver import hadoop_jobs

        return list(hadoop_jobs.logs(self.api, run.id))

    def wait(self, run: RunRecord, seconds: float = float("inf")) -> RunRecord:
        """Until it is no longer "running", or the time is up."""
        deadline = time.monotonic() + seconds
        while run.state == "running" and time.monotonic() < deadline:
            if run.runner == JAVA:
                from howdah.driver import hadoop_jobs

                time.sleep(1)
                run = hadoop_jobs.run_of(self.api.report(run.id), self.api)
            else:
                time.sleep(0.2)
                run = self.history.find(run.id)
        return run

    def kill(self, run: RunRecord) -> RunRecord:
        """Returns the run once it has ended, which it may have done by itself first."""
        if run.is_finished:
            raise HowdahError(f"Run {run.id} has already ended: its state is {run.state}.")
        if run.runner == JAVA:
            self.api.kill(run.id)
        elif run.state == "running" and run.owner.is_here and run.stop_signal and not self._is_abrupt(run):
            _signal(run)
        elif run.applications:
            from howdah.driver import remote

            remote.kill(run.id)
            run = self.history.find(run.id)
        elif not run.owner.is_here:
            raise UsageError(f"Run {run.id} is on {run.owner.host.split()[0]}. Kill it from there.")
        else:
            raise UsageError(
                f"Run {run.id} is part of a program (process {run.owner.pid}) in which no signal would stop only "
                "the run. Stop it from that program."
            )
        run = self.wait(run, _SECONDS_TO_STOP)
        if run.state == "lost":
            self.history.finish(run.id, "killed")
            return self.history.find(run.id)
        if not run.is_finished:
            raise HowdahError(f"Run {run.id} was told to stop, and has not in {_SECONDS_TO_STOP} seconds.")
        return run

    @staticmethod
    def _is_abrupt(run: RunRecord) -> bool:
        """Windows ends a process at once, before it can stop its job on a cluster."""
        return sys.platform == "win32" and bool(run.applications)


def _signal(run: RunRecord) -> None:
    """The driver stops its own workers, or its job on the cluster, and cleans up."""
    if run.owner.is_running():
        with contextlib.suppress(ProcessLookupError):
            os.kill(run.owner.pid, run.stop_signal)
