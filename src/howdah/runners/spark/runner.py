"""The spark runner: each step is one Spark job, in which Spark schedules, shuffles and retries Howdah's tasks."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import re
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import Any

from howdah import packaging
from howdah.conf import Layer, keys
from howdah.errors import HowdahError, UsageError
from howdah.formats import InputFile
from howdah.fs import Storage, Uri
from howdah.fs.hdfs_errors import hadoop_user
from howdah.plan import JobFailed, JobSpec, MapTask, Step, TaskResult
from howdah.runners import staging
from howdah.runners.memory import buffer_bytes
from howdah.runners.remote.attempts import Attempts
from howdah.runners.remote.client import UnfitNode, sample_here
from howdah.runners.remote.mailbox import Mailbox
from howdah.runners.remote.task import ENVIRONMENT, Plan, manifest_line
from howdah.runners.runner import Capacity, ClusterRunner, JobKilled, RunSetup
from howdah.runners.spark import relay, task
from howdah.runners.spark.session import Session, first_cause, in_background
from howdah.units import GIB, MIB
from howdah.worker_start import usable_cores

_UNKNOWN_SLOTS = 16
# Tasks that turn out to wait for one another must each repay the start of a process.
_LEAST_TASK_BYTES = 32 * MIB
_SECONDS_BEFORE_EXCUSE = 30
_USE_HDFS = "Keep the files in HDFS, or name one with --cluster NAME or HADOOP_CONF_DIR for Howdah to copy through."


class SparkRunner(ClusterRunner):
    def __init__(self, setup: RunSetup) -> None:
        self._setup, self._storage, self._conf = setup, setup.storage, setup.storage.conf
        self._buffer_bytes = buffer_bytes(self._conf, self._conf.size(keys.MEMORY, GIB))
        self.capacity = Capacity(1, self._buffer_bytes)
        self.folder = self._private_folder = setup.folder
        self._staging: staging.Staging | None = None
        self._specs: Sequence[JobSpec] = ()
        self._bundle: packaging.Bundle | None = None
        self._job: Future[None] | None = None
        hdfs = _staging_filesystem(setup.storage, setup.folder)
        self._session = Session(self._conf, setup.scratch)
        try:
            self._choose_folders(hdfs)
        except BaseException:
            self._session.close()
            raise

    def _choose_folders(self, hdfs: Uri | None) -> None:
        if hdfs:
            home = staging.home_folder(self._storage, hdfs)
            self._private_folder = staging.new_run_folder(self._storage, home, self._setup.run_id)
            self._staging = staging.Staging(self._storage, home, self._private_folder, self._setup.observer.notice)
            self.folder = self.folder if hdfs.contains(self.folder) else self._private_folder

    def prepare(self, specs: Sequence[JobSpec], files: Sequence[InputFile]) -> None:
        self._specs = specs
        if not self._staging:
            _refuse_object_stores([file.uri for file in files] + [f.uri for spec in specs for f in spec.side_files])
        total = sum(file.size for file in files)
        slots = self._known_slots() or min(_UNKNOWN_SLOTS, total // _LEAST_TASK_BYTES)
        self.capacity = Capacity(max(1, slots), self._buffer_bytes)

    def sample(self, step: Step, task: MapTask) -> TaskResult:
        return sample_here(self._setup, step, task)

    def run_step(self, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
        target = self._bundle.target if self._bundle else packaging.target_for(self._conf, self._session.master)
        try:
            return self._run(step, maps, target)
        except UnfitNode as unfit:
            target = packaging.corrected(unfit.node, target, self._conf, self._session.master)
        self._setup.observer.notice(f"The executors have {target}. Submitting again, with libraries for that.")
        return self._run(step, maps, target)

    def close(self) -> None:
        try:
            while self._job and not self._job.done():  # Again, in case the job had not yet reached Spark.
                self._session.context().cancelJobGroup(self._setup.run_id)
                wait([self._job], 0.5)
        finally:
            self._session.close()
            if self._staging:
                with contextlib.suppress(OSError):  # A later run will.
                    self._storage.filesystem(self._private_folder).delete(self._private_folder)

    def _known_slots(self) -> int | None:
        """Never from the executors that have registered so far, which would vary the number of parts."""
        for key in ("spark.default.parallelism", "spark.cores.max"):
            if key in self._conf:
                return self._conf.integer(key, minimum=1)
        if local := re.fullmatch(r"local(?:\[(\d+|\*).*)?", self._session.master):
            return usable_cores() if local[1] == "*" else int(local[1] or 1)
        return None

    def _run(self, step: Step, maps: Sequence[MapTask], target: packaging.Target) -> list[TaskResult]:
        if not self._bundle or self._bundle.target != target:
            conf = self._conf.with_values({keys.NODE_PYTHON: self._session.python}, "Spark", Layer.CALLER)
            self._bundle = packaging.bundle(self._specs, target, conf)
        bundle, mailbox = self._bundle, self._private_folder / f"attempts-{step.number}-{os.urandom(3).hex()}"
        self._storage.filesystem(mailbox).make_folder(mailbox, 0o700)
        sent_step, sent_maps = (self._staging.step(step), self._staging.tasks(maps)) if self._staging else (step, maps)
        tasks = relay.Relay(
            bundle.command(f"{task.__name__}:main"),
            {**ENVIRONMENT, "HADOOP_USER_NAME": hadoop_user()},
            {archive.name: archive.path.name for archive in bundle.archives},
            next(archive.name for archive in bundle.archives if not archive.is_reusable),
            pickle.dumps(Plan(step.conf, mailbox, step.number, bundle.ship(sent_step))),
            step.reducers,
        )
        context = self._session.context()
        self._job = in_background(lambda: _spark_job(context, step, sent_maps, tasks, bundle.archives))
        return self._follow(self._job, Attempts(step, maps, Mailbox(self._storage, mailbox), self._setup.observer))

    def _follow(self, job: Future[None], attempts: Attempts) -> list[TaskResult]:
        started = idle_since = time.monotonic()
        has_ended = has_said = False
        while not has_ended:
            # Less often as the job goes on, to spare the filesystem.
            has_ended = bool(wait([job], min(2, 0.2 + (time.monotonic() - started) / 200)).done)
            attempts.poll()
            if failure := attempts.failure(is_final=has_ended):
                raise JobFailed(failure)
            if attempts.running:
                idle_since = time.monotonic()
            elif time.monotonic() - idle_since > _SECONDS_BEFORE_EXCUSE and not has_said:
                has_said = True
                self._setup.observer.notice(f"Waiting for {self._session.master} to provide an executor.")
        if error := job.exception():
            raise _explained(error, self.folder)
        # A shared filesystem may list a new file late.
        for _ in range(60):
            if attempts.are_complete:
                return attempts.results()
            time.sleep(1)
            attempts.poll()
        raise HowdahError("Spark's job has ended, but not all of its tasks left a result.")


def _spark_job(
    context: Any, step: Step, maps: Sequence[MapTask], tasks: relay.Relay, archives: Sequence[packaging.Archive]
) -> None:
    """This is RDD.partitionBy without its pickling and batching, which would hold hundreds of blocks in memory."""
    from pyspark import RDD, cloudpickle
    from pyspark.serializers import NoOpSerializer

    cloudpickle.register_pickle_by_value(relay)  # type: ignore[no-untyped-call]
    context.setJobGroup(step.run_id, f"{step.spec.name}, step {step.number} of {step.run_id}", interruptOnCancel=True)
    added = {url.rpartition("/")[2] for url in context.listFiles}
    for archive in archives:
        if archive.path.name not in added:
            context.addFile(str(archive.path))
    rdd = context.parallelize(list(map(manifest_line, maps)), len(maps)).mapPartitionsWithIndex(tasks.map)
    rdd._bypass_serializer = True
    if step.reducers:
        jvm = context._jvm
        pairs = jvm.PairwiseRDD(rdd._jrdd.rdd()).asJavaPairRDD().partitionBy(jvm.PythonPartitioner(step.reducers, 0))
        blocks: Any = RDD(jvm.PythonRDD.valueOfPair(pairs), context, NoOpSerializer())
        rdd = blocks.mapPartitionsWithIndex(tasks.reduce)
    rdd._jrdd.count()


def _staging_filesystem(storage: Storage, folder: Uri) -> Uri | None:
    """The HDFS through which local files travel. Without one, executors must share the client's filesystem."""
    named = [storage.conf[key] for key in (keys.CLUSTER_FS, keys.DEFAULT_FS) if key in storage.conf]
    for uri in (folder, *map(Uri.parse, named)):
        if uri and not uri.is_local and not uri.is_object_store:
            return uri._replace(path="/")
    _refuse_object_stores([folder.parent])
    return None


def _refuse_object_stores(uris: Sequence[Uri]) -> None:
    for uri in uris:
        if uri.is_object_store:
            raise UsageError(f"Executors cannot reach {uri.display}, since its credentials stay here. {_USE_HDFS}")


def _explained(error: BaseException, folder: Uri) -> HowdahError:
    text = str(error)
    if found := re.search(relay.MARK + r'("(?:[^"\\]|\\.)*")', text):
        reason = json.loads(found[1])
        if node := packaging.Node.reported_in(reason):
            return UnfitNode(node)
        if task.NOT_SHARED in reason:
            return UsageError(f"Spark's executors cannot see {folder.parent.display} as this user does. {_USE_HDFS}")
        return HowdahError(f"Spark gave up on a task. {reason}")
    if found := re.search(
        r"Cannot run program (\"[^\"]+\")|Python in worker has different version.*?driver:? \S+", text
    ):
        return HowdahError(
            f"Spark's executors need this version of Python. {found[0]}. Name the right one with --node-python PATH."
        )
    if re.search(r"Job \d+ cancelled|Master removed our application: KILLED", text):
        return JobKilled(f"The job was killed on Spark: {first_cause(text)}")
    return HowdahError(f"Spark could not run the job: {first_cause(text)}")
