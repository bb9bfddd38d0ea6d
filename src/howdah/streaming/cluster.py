"""On a cluster, the job is a plain Streaming job: the nodes need the user's programs, and nothing of Howdah."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Sequence

from howdah.conf import Configuration, keys
from howdah.counters import Counters
from howdah.driver.hadoop_jobs import displayed
from howdah.driver.manifest import SUCCESS
from howdah.errors import HowdahError, UsageError
from howdah.formats import codecs
from howdah.fs import FileStatus, Storage
from howdah.fs.locations import BlockLocations
from howdah.plan import Failure, JobFailed, MapTask, ReduceTask, Step, Task, TaskResult
from howdah.runners import staging
from howdah.runners.runner import JobKilled
from howdah.runners.yarn import containers, diagnosis
from howdah.runners.yarn.rest import NotFound, Report
from howdah.runners.yarn.runner import YarnRunner
from howdah.runners.yarn.streaming import MAPRED, FileSplit, StreamingJob
from howdah.streaming.settings import AGGREGATE, MAPS, Settings, is_for_hadoop

_OUTPUT = "streaming"
_SECONDS_FOR_COUNTERS = 20


def run_on_cluster(settings: Settings, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> list[TaskResult]:
    """Follows the runner's submission, if it has one. Hadoop commits the tasks, so they make one result together."""
    storage, submission = Storage(step.conf), runner.submission
    if not submission.application:
        submission.application = runner.cluster.submit(_job(settings, runner, step, maps))
        runner.on_submitted(step, maps)
    for report in runner.cluster.follow(submission.application):
        _show_progress(runner, step, maps, report)
    if report.outcome == "killed":
        raise JobKilled(f"{report.id} was killed. {diagnosis.explain(report.diagnostics)}")
    if report.outcome == "failed":
        raise JobFailed(_failure(runner, step, report))
    submission.application, folder = "", step.folder / _OUTPUT
    files = [found.uri.path.removeprefix(f"{folder.path}/") for found in storage.walk(folder) if not found.is_folder]
    result = TaskResult(_OUTPUT, "reduce", 0, report.started, time.time(), _counters(runner, report.id))
    result.files = [name for name in files if name != SUCCESS]
    return [result]


def _job(settings: Settings, runner: YarnRunner, step: Step, maps: Sequence[MapTask]) -> StreamingJob:
    options, commands, locations = settings.options, settings.commands, BlockLocations(step.conf)
    ranges = [(each.file.uri, each.start, each.length) for task in runner.staging.tasks(maps) for each in task.splits]
    if not ranges:
        raise UsageError("The input has no files, so there is nothing to submit.")
    shipped: dict[bool, dict[str, FileStatus]] = {False: {}, True: {}}
    for file in runner.staging.step(step).spec.side_files:
        shipped[file.is_archive][file.name] = staging.existing(Storage(step.conf), file.uri)
    return StreamingJob(
        step.spec.name,
        inputs=list(dict.fromkeys(uri for uri, _, _ in ranges)),
        splits=[FileSplit(*each, locations.hosts([each])) for each in ranges],
        output=step.folder / _OUTPUT,
        mapper=options.mapper,
        combiner=commands.get("-combiner"),
        reducer=commands.get("-reducer"),
        reducers=step.reducers,
        input_format=MAPRED + ("KeyValueTextInputFormat" if settings.input_cut else "TextInputFormat"),
        output_format=MAPRED + ("lib.LazyOutputFormat" if options.is_lazy else "TextOutputFormat"),
        partitioner=MAPRED + "lib.KeyFieldBasedPartitioner" if settings.partition_by else None,
        files=shipped[False],
        archives=shipped[True],
        environment=options.environment,
        settings=_job_settings(settings, step.conf),
    )


def _job_settings(settings: Settings, conf: Configuration) -> dict[str, object]:
    codec = codecs.for_output(conf)
    chosen: dict[str, object] = {MAPS: 1, **{key: conf[key] for key in conf if is_for_hadoop(key, conf)}}
    chosen |= {
        keys.COMPRESS: bool(codec),
        "mapreduce.output.lazyoutputformat.outputformat": MAPRED + "TextOutputFormat",
    }
    if codec:
        chosen[keys.COMPRESS_CODEC] = codec.java_class
    if keys.MEMORY in conf:
        chosen |= {f"mapreduce.{phase}.memory.mb": containers.container_mb(conf, phase) for phase in ("map", "reduce")}
    if settings.reducer == AGGREGATE:
        for role in ("reducer", "combiner"):
            chosen[f"mapred.{role}.class"] = f"{MAPRED}lib.aggregate.ValueAggregator{role.title()}"
    return chosen


def _show_progress(runner: YarnRunner, step: Step, maps: Sequence[MapTask], report: Report) -> None:
    job = {"mapProgress": 100, "reduceProgress": 100} if report.outcome == "succeeded" else {}
    if report.state == "RUNNING":
        with contextlib.suppress(HowdahError):  # The job's master may be starting or ending.
            job = runner.cluster.api.job(report.id)
    tasks: list[Task] = [*maps, *map(ReduceTask, range(step.reducers))]
    for task in tasks:
        runner.observer.progressed(task, float(job.get(f"{task.phase}Progress", 0)) / 100)


def _failure(runner: YarnRunner, step: Step, report: Report) -> Failure:
    logs = f"All of its logs: yarn logs -applicationId {report.id}"
    found = runner.cluster.failed_attempt(report.id) if report.state == "FINISHED" else None
    if found is None:
        return Failure(step.spec.name, "", "running on the cluster", f"{diagnosis.explain(report.diagnostics)}\n{logs}")
    attempt, log = found
    said = re.sub(
        r"Error: .*subprocess (failed|exited) with code", "The program exited with status", attempt.diagnostics
    )
    error = f"{attempt.id}: {diagnosis.explain(said, log('stderr'))}"
    return Failure(step.spec.name, attempt.id, "map" if "_m_" in attempt.id else "reduce", f"{error}\n{logs}")


def _counters(runner: YarnRunner, application: str) -> Counters:
    """JobHistory has them a moment after the job ends, if the cluster has that server at all."""
    deadline = time.monotonic() + _SECONDS_FOR_COUNTERS
    while True:
        try:
            return displayed(runner.cluster.api.counters(application))
        except HowdahError as error:
            if not isinstance(error, NotFound) or time.monotonic() > deadline:
                runner.observer.notice(f"The job succeeded, but its counters cannot be read. {error}")
                return Counters()
        time.sleep(0.5)
