"""The yarn runner: each step is one Streaming job, in which Hadoop schedules, shuffles and retries Howdah's tasks."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from howdah import packaging
from howdah.errors import HowdahError
from howdah.formats import InputFile
from howdah.fs import FileStatus, Uri
from howdah.fs.locations import BlockLocations
from howdah.plan import JobFailed, JobSpec, MapTask, Step, TaskResult
from howdah.runners import staging
from howdah.runners.remote import transport
from howdah.runners.remote.attempts import Attempts
from howdah.runners.remote.client import UnfitNode, sample_here
from howdah.runners.remote.mailbox import Mailbox
from howdah.runners.remote.task import ENVIRONMENT, Plan, manifest_line
from howdah.runners.runner import ClusterRunner, JobKilled, RunSetup
from howdah.runners.yarn import containers, diagnosis, task
from howdah.runners.yarn.cluster import Cluster
from howdah.runners.yarn.rest import NotFound, Report, resource_manager_urls
from howdah.runners.yarn.streaming import MAPRED, FileSplit, StreamingJob, public_settings

# What a job may tell Hadoop. Keys about formats, sorting and compression are for Howdah's tasks alone.
_PASSED_ON = re.compile(
    r"mapreduce\.(am\.|task\.timeout|task\.files\.|reduce\.shuffle\.|map\.output\.compress"
    r"|(map|reduce)\.(maxattempts|speculative|cpu\.|env|log\.level|node-label|resource\.)"
    r"|job\.(priority|tags|acl-|(am\.)?node-label|running\.|reduce\.slowstart|speculative\.|maxtaskfailures))"
)
# Whatever the nodes' own site files say.
_FIXED = {
    "mapreduce.map.failures.maxpercent": 0,
    "mapreduce.reduce.failures.maxpercent": 0,
    "mapreduce.job.ubertask.enable": False,
    "mapreduce.input.lineinputformat.linespermap": 1,
    "stream.jobconf.truncate.limit": 20_000,
}
_SECONDS_BEFORE_EXCUSE = 15


@dataclass
class Submission:
    """All that another process needs to take over. It can be pickled."""

    bundle: packaging.Bundle | None = None
    archives: dict[str, FileStatus] = field(default_factory=dict)
    application: str = ""
    """Empty unless a step is on the cluster."""
    mailbox: Uri | None = None


@runtime_checkable
class SubmitsItself(Protocol):
    """A job that needs no Python on the nodes, as those of `howdah streaming` do not."""

    def _run_on_cluster(self, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]: ...


class YarnRunner(ClusterRunner):
    def __init__(self, setup: RunSetup) -> None:
        self._setup, self._storage, self.observer = setup, setup.storage, setup.observer
        self.cluster = Cluster(setup.storage, setup.observer.notice)
        self.capacity = containers.capacity(setup.storage.conf, self.cluster.metrics, 0, 0)
        self._name = resource_manager_urls(setup.storage.conf)[0]
        self.submission = Submission()
        self.on_submitted: Callable[[Step, Sequence[MapTask]], None] = lambda step, maps: None
        home = staging.home_folder(setup.storage, self.cluster.filesystem)
        self.private_folder = staging.new_run_folder(setup.storage, home, setup.run_id)
        """For what Hadoop reads. Its client cannot take every name that an output may have."""
        self.folder = setup.folder if self.cluster.filesystem.contains(setup.folder) else self.private_folder
        self.staging = staging.Staging(setup.storage, home, self.private_folder, setup.observer.notice)
        self._specs: Sequence[JobSpec] = ()
        self._attempts: Attempts | None = None
        self._reason = "Its client stopped it."
        self._is_first_process = False

    def prepare(self, specs: Sequence[JobSpec], files: Sequence[InputFile]) -> None:
        self._specs = specs
        largest = self._storage.status(max(files, key=lambda file: file.size).uri) if files else None
        total, block = sum(file.size for file in files), largest.block_size if largest else 0
        self.capacity = containers.capacity(self._storage.conf, self.cluster.metrics, total, block)

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        return sample_here(self._setup, step, task)

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        """Follows the submission that it was given, if there is one."""
        if isinstance(job := step.spec.state.job, SubmitsItself):
            return job._run_on_cluster(self, step, maps)
        try:
            return self._run(step, maps)
        except UnfitNode as unfit:
            assert self.submission.bundle
            self._stop()
            target = packaging.corrected(unfit.node, self.submission.bundle.target, step.conf, self._name)
            if not self._is_first_process:
                raise HowdahError(f"{unfit} Run the job again: Howdah now knows what the nodes need.") from None
        self.observer.notice(f"The nodes have {target}. Submitting again, with libraries for that.")
        self.submission = Submission()
        return self._run(step, maps)

    def close(self) -> None:
        try:
            self._stop()
        except (HowdahError, OSError) as error:
            application = self.submission.application
            self.observer.notice(
                f"{application} may still be running: {error} Use: yarn application -kill {application}"
            )
        with contextlib.suppress(OSError):  # A later run will.
            self._storage.filesystem(self.private_folder).delete(self.private_folder)

    def _run(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        if not self.submission.application:
            self.submission.application = self.cluster.submit(self._streaming_job(step, maps))
            self.on_submitted(step, maps)
        assert self.submission.mailbox
        attempts = self._attempts = Attempts(step, maps, Mailbox(self._storage, self.submission.mailbox), self.observer)
        try:
            self._follow(step, attempts)
        except NotFound:
            attempts.poll()
            if failure := attempts.failure(is_final=True):
                raise JobFailed(failure) from None
        if not attempts.are_complete:
            raise HowdahError(f"{self.submission.application} has ended, but not all of its tasks left a result.")
        self.submission.application = ""
        return attempts.results()

    def _follow(self, step: Step, attempts: Attempts) -> None:
        application, idle_since, has_said = self.submission.application, time.monotonic(), False
        for report in self.cluster.follow(application, lambda: attempts.are_complete):
            if report.state == "RUNNING" or report.outcome:
                attempts.poll()
            if report.outcome == "killed" and not attempts.failure(is_final=False):
                raise JobKilled(f"{application} was killed. {diagnosis.explain(report.diagnostics)}")
            if report.outcome != "succeeded" and (failure := attempts.failure(is_final=bool(report.outcome))):
                self._reason = (
                    f"Attempt {failure.attempt_id} failed, and would again. See: howdah job status {step.run_id}"
                )
                raise JobFailed(failure)
            if report.outcome == "failed":
                raise self._unexplained(step, report)
            if report.state != "RUNNING" or attempts.running or attempts.are_complete:
                idle_since = time.monotonic()
            elif time.monotonic() - idle_since > _SECONDS_BEFORE_EXCUSE and not has_said:
                has_said, size = True, containers.container_mb(step.conf, "map")
                self.observer.notice(f"Waiting for a task's container of {size:,} MB to start. {self.cluster.room()}")

    def _unexplained(self, step: Step, report: Report) -> HowdahError:
        found = self.cluster.failed_attempt(report.id) if report.state == "FINISHED" else None
        if found and (node := packaging.Node.reported_in(found[1]("stderr"))):
            return UnfitNode(node)
        return diagnosis.job_failure(step, report, found)

    def _stop(self) -> None:
        if self.submission.application:
            has_tasks = bool(self._attempts and self._attempts.running)
            self.cluster.stop(self.submission.application, self._reason, wait_for_tasks=has_tasks)
            self.submission.application = ""

    def _bundle(self) -> packaging.Bundle:
        if self.submission.bundle is None:
            conf = self._storage.conf
            bundle = packaging.bundle(self._specs, packaging.target_for(conf, self._name), conf)
            self.submission = Submission(packaging.Bundle(bundle.target, []), self.staging.archives(bundle.archives))
            self._is_first_process = True
        assert self.submission.bundle
        return self.submission.bundle

    def _streaming_job(self, step: Step, maps: Sequence[MapTask]) -> StreamingJob:
        bundle, folder = self._bundle(), self.private_folder / f"step-{step.number}-{os.urandom(3).hex()}"
        mailbox = self.submission.mailbox = folder / "attempts"
        self._storage.filesystem(folder).make_folder(mailbox)
        plan = Plan(step.conf, mailbox, step.number, bundle.ship(self.staging.step(step)))
        maps = self.staging.tasks(maps)
        has_combiner = getattr(step.spec.state.job, "combine", None) is not None
        output_guess = max(each.input_bytes for each in maps) * (1 if has_combiner else 8) // 5
        name = step.spec.name if len(self._specs) == 1 else f"{step.spec.name} ({step.number}/{len(self._specs)})"
        return StreamingJob(
            name,
            inputs=[folder / "tasks"],
            splits=self._write_manifest(folder / "tasks", maps),
            output=folder / "unused",
            mapper=" ".join(bundle.command(f"{task.__name__}:main", "map")),
            reducer=" ".join(bundle.command(f"{task.__name__}:main", "reduce")) if step.reducers else None,
            reducers=step.reducers,
            input_format=MAPRED + "lib.NLineInputFormat",
            output_format=MAPRED + "lib.NullOutputFormat",
            partitioner=transport.PARTITIONER,
            files={task.PLAN: staging.put(self._storage, folder / "plan", pickle.dumps(plan))},
            archives=self.submission.archives,
            environment=ENVIRONMENT,
            settings={
                **public_settings(step.conf, _PASSED_ON),
                **containers.settings(step.conf, len(maps) + step.reducers, output_guess),
                **transport.SETTINGS,
                **_FIXED,
            },
        )

    def _write_manifest(self, uri: Uri, maps: Sequence[MapTask]) -> list[FileSplit]:
        """A line for each map, whose split names the hosts of the data that the line describes."""
        lines = list(map(manifest_line, maps))
        self._storage.write_bytes(uri, b"".join(lines), 0o600)
        locations, splits, end = BlockLocations(self._storage.conf), [], 0
        for each, line in zip(maps, lines, strict=True):
            # A reader skips the line that its split starts in, and reads every line that starts up to its end.
            start, end = max(0, end - 1), end + len(line)
            largest = sorted(each.splits, key=lambda split: -split.length)[:3]
            hosts = locations.hosts([(split.file.uri, split.start, split.length) for split in largest])
            splits.append(FileSplit(uri, start, end - 1 - start, hosts))
        return splits
