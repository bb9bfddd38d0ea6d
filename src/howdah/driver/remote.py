"""Runs that are on a cluster, from a process other than the one that submitted them."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from collections.abc import Iterator

from howdah.driver.handover import Ticket, restore
from howdah.driver.output import Output
from howdah.driver.result import Result
from howdah.driver.run import Run
from howdah.errors import HowdahError, UsageError
from howdah.fs import Storage
from howdah.history import History
from howdah.runners.yarn.cluster import Cluster
from howdah.runners.yarn.rest import Report, YarnApi


def wait(run_id: str, *, owns_process: bool = True) -> Result:
    """Follow a detached or cut-off run, submit its other steps, and publish its output."""
    with History() as history:
        ticket = Ticket.of(history, run_id)
        if not history.take_over(run_id):
            raise UsageError(f"Run {run_id} is not detached: its state is {history.find(run_id).state}.")
    try:
        with _acting_as(ticket.user):
            run, state = restore(ticket)
            request = dataclasses.replace(run.request, owns_process=owns_process)
            return Run(request, run_id=run_id).resume(run._replace(request=request), state)
    finally:
        with History() as history:  # Has no effect on a run that has ended.
            history.detach(run_id)


def kill(run_id: str) -> None:
    """A process that is following the run sees its job end, and cleans up. If there is none, this does."""
    with History() as history:
        ticket = Ticket.of(history, run_id)
        is_ours = history.take_over(run_id)
        try:
            with _acting_as(ticket.user):
                storage = Storage(ticket.conf)
                Cluster(storage, _say).stop(ticket.application, "`howdah job kill` stopped it.", wait_for_tasks=is_ours)
                if is_ours:
                    Output(storage, ticket.uri(ticket.output), run_id, overwrite=False).discard(_say)
                    storage.filesystem(ticket.uri(ticket.folder)).delete(ticket.uri(ticket.folder))
                    history.finish(run_id, "killed")
        finally:
            if is_ours:
                history.detach(run_id)


def refresh(run_id: str) -> Report | None:
    """Bring a detached run's progress in the history up to date. None if the cluster cannot say."""
    with contextlib.suppress(HowdahError), History() as history:
        ticket, run = Ticket.of(history, run_id), history.find(run_id)
        api = YarnApi(ticket.conf, ticket.user)
        report = api.report(ticket.application)
        if run.state == "detached" and run.steps and (report.state == "RUNNING" or report.outcome == "succeeded"):
            progress = run.steps[-1].progress
            with contextlib.suppress(HowdahError):
                job = None if report.outcome else api.job(report.id)
                for phase in progress:  # Hadoop's own percentages are of the blocks that its JVMs have passed on.
                    progress[phase] = job[f"{phase}sCompleted"] / max(1, job[f"{phase}sTotal"]) if job else 1.0
                history.save_steps(run_id, run.steps)
        return report
    return None


@contextlib.contextmanager
def _acting_as(user: str) -> Iterator[None]:
    """The other terminal may not have the HADOOP_USER_NAME that the run had."""
    before = os.environ.get("HADOOP_USER_NAME")
    os.environ["HADOOP_USER_NAME"] = user
    try:
        yield
    finally:
        del os.environ["HADOOP_USER_NAME"]
        if before is not None:
            os.environ["HADOOP_USER_NAME"] = before


def _say(text: str) -> None:
    print(text, file=sys.stderr)
