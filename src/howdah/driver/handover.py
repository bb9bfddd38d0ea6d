"""Leaving enough behind, at each submission, for another process to finish the run or to kill it.

The run's state may hold secrets, so it goes in the run's private folder on the cluster. The history gets a ticket
that has none: how to reach the cluster, where that state is, and its hash, without which it is never unpickled.
"""

from __future__ import annotations

import dataclasses
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import howdah
from howdah.conf import Configuration, Layer, keys
from howdah.driver import owner
from howdah.driver.request import STANDARD_STREAM, RunInfo, RunState
from howdah.errors import HowdahError, UsageError
from howdah.fs import Storage, Uri
from howdah.history import Application, History
from howdah.plan import MapTask, Step, shipping
from howdah.runners import Observer, Runner
from howdah.runners.runner import Detached
from howdah.runners.yarn.runner import Submission, YarnRunner
from howdah.runners.yarn.streaming import public_settings

_NAME = "cluster"
_VERSION = 1
_CONNECTION_KEYS = re.compile(
    r"(fs|dfs|yarn|hadoop\.security|mapreduce\.job(history|tracker)|howdah\.(cluster|yarn))\b"
)


class Ticket(NamedTuple):
    version: int
    howdah_version: str
    user: str
    settings: dict[str, str]
    application: str
    output: str
    folder: str
    """The run's own, on the cluster."""
    state_hash: str
    """Empty if the output was temporary, so that there is nothing to finish."""

    @classmethod
    def of(cls, history: History, run_id: str) -> Ticket:
        fields = history.attachment(run_id, _NAME)
        if fields is None:
            raise UsageError(f"Run {run_id} has no job on a cluster.")
        if fields["version"] != _VERSION:
            raise UsageError(f"Howdah {fields['howdah_version']} submitted run {run_id}. Use that version for it.")
        return cls(**fields)

    @property
    def conf(self) -> Configuration:
        return Configuration().with_values(self.settings, "the run's history", Layer.SITE_FILE)

    def uri(self, text: str) -> Uri:
        uri = Uri.parse(text)
        assert uri
        return uri

    @property
    def state_file(self) -> Uri:
        return self.uri(self.folder) / f"state-{self.state_hash[:16]}"


class Handover:
    def __init__(self, run: RunInfo, state: RunState, storage: Storage, run_folder: Uri, observer: Observer) -> None:
        self._run, self._state, self._storage = run, state, storage
        self._run_folder, self._observer = run_folder, observer

    def attach(self, runner: Runner) -> None:
        assert isinstance(runner, YarnRunner)
        if isinstance(self._state.submission, Submission):
            runner.submission = self._state.submission
        runner.on_submitted = lambda step, maps: self._submitted(runner, step, maps)

    def _submitted(self, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> None:
        """This costs no time, since the cluster is busy starting the job."""
        run, application = self._run, runner.submission.application
        links, detaches = runner.cluster.api.links(application), run.request.conf.flag(keys.DETACH)
        if run.request.conf[keys.LOG_LEVEL].lower() in ("debug", "info"):
            self._observer.notice(f"Submitted {application}: {links['ResourceManager']}")
        try:
            ticket = self._save(runner, step, maps)
            with History() as history:
                history.attach(run.id, _NAME, ticket._asdict())
                history.add_application(run.id, Application(application, step.number, *links.values()))
        except (OSError, HowdahError) as error:
            if detaches:
                raise HowdahError(f"The run cannot be detached, since nothing could finish it later: {error}") from None
            self._observer.notice(f"If this process is cut off, `howdah job wait` cannot finish the run: {error}")
        if detaches:
            rest = "its other steps and its output wait" if step.number < len(run.request.steps) else "its output waits"
            raise Detached(f"Run {run.id} is on the cluster as {application}; {rest} for you.", run.id)

    def _save(self, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> Ticket:
        request = self._run.request
        ticket = Ticket(
            _VERSION,
            howdah.__version__,
            runner.cluster.api.user,
            public_settings(request.conf, _CONNECTION_KEYS),
            runner.submission.application,
            str(self._run.output),
            str(runner.private_folder),
            state_hash="",
        )
        if request.output in (None, STANDARD_STREAM):
            return ticket
        steps = [step if spec is step.spec else dataclasses.replace(step, spec=spec) for spec in request.steps]
        saved = {
            "search_path": list(map(os.path.abspath, sys.path)),
            "steps": list(map(shipping.pack, steps)),
            "maps": maps,
            "run": self._run._replace(request=dataclasses.replace(request, steps=())),
            "state": dataclasses.replace(self._state, submitted=None, submission=runner.submission),
        }
        data = pickle.dumps(saved)
        ticket = ticket._replace(state_hash=hashlib.sha256(data).hexdigest())
        self._storage.write_bytes(ticket.state_file, data, 0o600)
        owner.keep(self._storage, self._run_folder)
        return ticket


def restore(ticket: Ticket) -> tuple[RunInfo, RunState]:
    """This imports the job, as the process that submitted it did."""
    if not ticket.state_hash:
        raise UsageError("The run's output was temporary, and went with its process. End it with `howdah job kill`.")
    if ticket.howdah_version != howdah.__version__:
        raise UsageError(f"Howdah {ticket.howdah_version} submitted the run. Use that version to finish it.")
    try:
        data = Storage(ticket.conf).read_bytes(ticket.state_file)
    except FileNotFoundError:
        raise HowdahError(f"The run's folder {ticket.folder} is gone. End it with `howdah job kill`.") from None
    if hashlib.sha256(data).hexdigest() != ticket.state_hash:
        raise HowdahError(f"{ticket.state_file} is not what the run wrote. End the run with `howdah job kill`.")
    saved: dict[str, Any] = pickle.loads(data)
    sys.path += [folder for folder in saved["search_path"] if folder not in sys.path]
    steps = list(map(shipping.unpack, saved["steps"]))
    run: RunInfo = saved["run"]
    state: RunState = saved["state"]
    state.submitted = steps[len(state.step_counters)], saved["maps"]
    conf = run.request.conf.with_values({keys.DETACH: False})
    request = dataclasses.replace(run.request, steps=[step.spec for step in steps], conf=conf)
    return run._replace(request=request), state
