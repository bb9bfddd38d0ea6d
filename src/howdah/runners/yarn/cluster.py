"""Submitting any Streaming job to a cluster, following it, and stopping it."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from howdah.conf import Configuration, keys
from howdah.errors import HowdahError, UsageError
from howdah.fs import Storage, Uri
from howdah.runners.runner import LeftRunning
from howdah.runners.yarn import rest_submission
from howdah.runners.yarn.java_client import JavaClient
from howdah.runners.yarn.rest import NotFound, Refused, Report, TaskAttempt, Unreachable, YarnApi
from howdah.runners.yarn.streaming import StreamingJob, job_settings

ROUTE = "howdah.yarn.submit"
PATIENCE = "howdah.yarn.reconnect.seconds"
_ROUTES = "auto", "rest", "java"
_POLL_SECONDS = 0.2, 5.0
_SECONDS_BEFORE_EXCUSE = 10
_SECONDS_TO_DIE = 60
# A NodeManager hears of a kill at its next heartbeat. Until then, a task could make a deleted folder again.
_SECONDS_FOR_TASKS_TO_DIE = 1.5
_HISTORY_LAG_SECONDS = 10


def cluster_filesystem(conf: Configuration) -> Uri:
    for key in (keys.CLUSTER_FS, keys.DEFAULT_FS):
        if key in conf and not (root := Storage(conf.with_values({keys.DEFAULT_FS: conf[key]})).resolve("/")).is_local:
            return root
    setting = conf.setting(keys.DEFAULT_FS)
    advice = f" -fs hides the site's own, so add -D {keys.CLUSTER_FS}=hdfs://HOST:PORT." if setting else ""
    raise UsageError(f"No setting names the cluster's HDFS. Use --cluster NAME, or set HADOOP_CONF_DIR.{advice}")


class Cluster:
    """Making one checks that its ResourceManager is there."""

    def __init__(self, storage: Storage, notice: Callable[[str], None]) -> None:
        self._storage, self._conf, self._notice = storage, storage.conf, notice
        self._route = self._conf.get(ROUTE, "auto")
        if self._route not in _ROUTES:
            raise UsageError(f"{self._conf.describe(ROUTE)} must be one of {', '.join(_ROUTES)}.")
        self.api = YarnApi(self._conf)
        self._control: YarnApi | JavaClient = self.api
        self.metrics: dict[str, Any] = {}
        """The ResourceManager's, at the start. Empty if it gives none."""
        try:
            self.metrics = self.api.metrics()
        except Refused as refusal:
            self._control = self._java_client(refusal)
            self._route = "java"
        except (Unreachable, NotFound) as error:
            raise HowdahError(f"{error} {self._advice()}") from None
        self.filesystem = cluster_filesystem(self._conf)

    def submit(self, job: StreamingJob) -> str:
        """Returns the application's id."""
        settings = job_settings(job, self._conf, self.filesystem)
        refusal = None
        if self._route != "java":
            try:
                return self._submit_by_rest(job, settings)
            except Refused as error:
                refusal = error
        client = self._java_client(refusal)
        self._notice("Submitting through Hadoop's own client.")
        return client.submit(job, settings)

    def report(self, application: str) -> Report:
        return self._control.report(application)

    def follow(self, application: str, is_nearly_done: Callable[[], bool] = bool) -> Iterator[Report]:
        """Reports, of which the last has an outcome. The longer a job takes, the less often it is asked after."""
        started, excuse = time.monotonic(), ""
        while True:
            asked = time.monotonic()
            yield (report := self._patient_report(application))
            if report.outcome:
                return
            now = time.monotonic()
            if report.state != "RUNNING" and now - started > _SECONDS_BEFORE_EXCUSE and excuse != _excuse(report):
                excuse = _excuse(report)
                self._notice(f"Waiting for YARN to start the job in the queue {report.queue}. {excuse} {self.room()}")
            least, most = _POLL_SECONDS
            pause = max(least, (now - started) / 100, 3 * (now - asked))
            time.sleep(least / 4 if is_nearly_done() else min(most, pause))

    def room(self) -> str:
        """A sentence on what is free now, if the cluster will say."""
        try:
            found = self.api.metrics()
        except HowdahError:
            return ""
        if not found["activeNodes"]:
            return f"The cluster has no working node ({found['unhealthyNodes']} unhealthy, {found['lostNodes']} lost)."
        return f"The cluster has {found['availableMB']:,} of {found['totalMB']:,} MB free."

    def stop(self, application: str, reason: str = "", *, wait_for_tasks: bool = False) -> None:
        """Kill the job if it is running, and remove its staging folder, which a killed job leaves."""
        with contextlib.suppress(NotFound):
            deadline = time.monotonic() + _SECONDS_TO_DIE
            if not self.report(application).outcome:
                self._control.kill(application, reason)
                while not self.report(application).outcome and time.monotonic() < deadline:
                    time.sleep(_POLL_SECONDS[0])
        time.sleep(_SECONDS_FOR_TASKS_TO_DIE if wait_for_tasks else 0)
        folder = self._staging_folder(application)
        self._storage.filesystem(folder).delete(folder)

    def failed_attempt(self, application: str) -> tuple[TaskAttempt, Callable[[str], str]] | None:
        """The last failed attempt of a task that has not succeeded, and a way to read its logs by name."""

        def log(name: str) -> str:
            try:
                return self.api.log(attempt, name)
            except HowdahError:
                return ""

        deadline = time.monotonic() + _HISTORY_LAG_SECONDS
        while True:
            try:
                tasks = [task for task in self.api.tasks(application) if task["state"] not in ("SUCCEEDED", "NEW")]
                for task in sorted(tasks, key=lambda task: task["state"] != "FAILED")[:3]:
                    for attempt in reversed(self.api.attempts(application, task["id"])):
                        if attempt.state == "FAILED":
                            return attempt, log
                return None
            except HowdahError as error:
                if not isinstance(error, NotFound) or time.monotonic() >= deadline:
                    return None
                time.sleep(0.5)

    def _submit_by_rest(self, job: StreamingJob, settings: dict[str, str]) -> str:
        application = self.api.new_application()
        folder = self._staging_folder(application)
        try:
            rest_submission.submit(self.api, self._storage, application, folder, job, settings)
            if (user := self.api.report(application).user) != self.api.user:
                raise Refused(f"{self.api.url} takes every caller for {user}.")
        except BaseException:
            with contextlib.suppress(HowdahError, OSError):
                self.stop(application)
            raise
        return application

    def _staging_folder(self, application: str) -> Uri:
        return rest_submission.staging_folder(self._conf, self.filesystem, self.api.user, application)

    def _patient_report(self, application: str) -> Report:
        """A network or a ResourceManager may be away for a while, and the job runs on."""
        deadline = None
        while True:
            try:
                return self.report(application)
            except Unreachable as error:
                if deadline is None:
                    deadline = time.monotonic() + self._conf.integer(PATIENCE, 300)
                    self._notice(f"{error} Trying again.")
                if time.monotonic() >= deadline:
                    raise LeftRunning(f"{error} {application} may still be running.") from None
                time.sleep(1)

    def _java_client(self, refusal: Refused | None) -> JavaClient:
        if self._route == "rest" and refusal:
            raise refusal
        if client := JavaClient.find(self.api.user):
            return client
        why = f"The cluster takes no jobs by REST: {refusal}" if refusal else f"{self._conf.describe(ROUTE)}."
        raise HowdahError(
            f"{why} Submitting needs Hadoop's own client, and there is none here. Set HADOOP_HOME or put `hadoop` on "
            "the PATH; or copy the file that `howdah package` makes to an edge node, and run it there."
        )

    def _advice(self) -> str:
        if self._conf.get(keys.JOB_TRACKER, "local") == "local":
            return "Check that YARN is running. `howdah doctor` tests each link."
        return (
            f"If {self._conf.describe('mapred.job.tracker')} is a Hadoop 1 JobTracker, Howdah cannot use it: it needs "
            "YARN, from Hadoop 2 on. Otherwise, set yarn.resourcemanager.webapp.address."
        )


def _excuse(report: Report) -> str:
    """The scheduler's own account, without its time and its table of figures."""
    said = re.sub(r"^\[[^]]*\]\s*|\s*Details :.*", "", report.diagnostics, flags=re.DOTALL)
    return " ".join(said.split()).rstrip(".") + "." if said else f"Its state is {report.state}."
