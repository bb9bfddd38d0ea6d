"""Any MapReduce job on a cluster, in the form of a run, so that it is reported as Howdah's own are."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from howdah import counters
from howdah.conf.secrets import mask_text
from howdah.counters import Counters
from howdah.errors import HowdahError
from howdah.history import Application, AttemptRecord, LogEntry, RunRecord, StepRecord, UnknownRun
from howdah.history.advice import JAVA
from howdah.history.report import Report
from howdah.history.resources import HEAP_BYTES
from howdah.plan import Failure
from howdah.runners.yarn import rest

# Each task costs a request for its counters, or two for its logs.
_TASKS_IN_DETAIL = 20
_GROUPS = {
    "FileSystemCounter": counters.FILE_SYSTEM,
    "JobCounter": counters.JOB,
    "TaskCounter": counters.FRAMEWORK,
    "FileInputFormatCounter": counters.FILE_INPUT,
    "FileOutputFormatCounter": counters.FILE_OUTPUT,
}
# The others read well enough as a sentence: MAP_INPUT_RECORDS is "Map input records".
_NAMES = {
    "TOTAL_LAUNCHED_MAPS": counters.LAUNCHED_MAPS,
    "TOTAL_LAUNCHED_REDUCES": counters.LAUNCHED_REDUCES,
    "NUM_FAILED_MAPS": counters.FAILED_MAPS,
    "NUM_FAILED_REDUCES": counters.FAILED_REDUCES,
    "MILLIS_MAPS": counters.MILLIS_MAPS,
    "MILLIS_REDUCES": counters.MILLIS_REDUCES,
    "SPILLED_RECORDS": counters.SPILLED_RECORDS,
    "CPU_MILLISECONDS": counters.CPU_MILLISECONDS,
    "PHYSICAL_MEMORY_BYTES": counters.PHYSICAL_MEMORY_BYTES,
    "VIRTUAL_MEMORY_BYTES": counters.VIRTUAL_MEMORY_BYTES,
    "COMMITTED_HEAP_BYTES": HEAP_BYTES,
    "SPLIT_RAW_BYTES": (counters.FRAMEWORK, "Input split bytes"),
    "SHUFFLED_MAPS": (counters.FRAMEWORK, "Shuffled Maps"),
    "FAILED_SHUFFLE": (counters.FRAMEWORK, "Failed Shuffles"),
    "MERGED_MAP_OUTPUTS": (counters.FRAMEWORK, "Merged Map outputs"),
    "GC_TIME_MILLIS": (counters.FRAMEWORK, "GC time elapsed (ms)"),
    "DATA_LOCAL_MAPS": (counters.JOB, "Data-local map tasks"),
    "RACK_LOCAL_MAPS": (counters.JOB, "Rack-local map tasks"),
    "OTHER_LOCAL_MAPS": (counters.JOB, "Other local map tasks"),
    **{
        f"{kind}_MILLIS_{phase.upper()}S": (counters.JOB, text.format(phase))
        for phase in ("map", "reduce")
        for kind, text in {
            "SLOTS": "Total time spent by all {}s in occupied slots (ms)",
            "VCORES": "Total vcore-milliseconds taken by all {} tasks",
            "MB": "Total megabyte-milliseconds taken by all {} tasks",
        }.items()
    },
    "BYTES_READ": counters.BYTES_READ,
    "BYTES_WRITTEN": counters.BYTES_WRITTEN,
    **{
        f"{phase}_{kind}_MEMORY_BYTES_MAX".upper(): counters.peak_memory(phase, kind)
        for phase in ("map", "reduce")
        for kind in ("physical", "virtual")
    },
}
_BYTES_MOVED = (": Number of bytes read", ": Number of bytes written")
_STATES = {"SUCCEEDED": "succeeded", "FAILED": "failed", "ERROR": "failed", "KILLED": "killed"}


def displayed(raw: Counters) -> Counters:
    """Hadoop's web services give counters' internal names. These are the ones that a job prints."""
    shown = Counters()
    for raw_group, values in raw.items():
        group = _GROUPS.get(raw_group.rpartition(".")[2]) if raw_group.startswith("org.apache.hadoop.") else None
        for name, amount in values.items():
            shown.add(_displayed(group, name) if group else (raw_group, name), amount)
    return shown


def _displayed(group: str, name: str) -> counters.Name:
    if group == counters.FILE_SYSTEM:
        scheme, _, what = name.partition("_")
        what = what.replace("_OPS", " operations").replace("_EC", " erasure-coded")
        return group, f"{scheme}: Number of {what.replace('_', ' ').lower()}"
    return _NAMES.get(name) or (group, name.replace("_", " ").capitalize())


def run_of(application: rest.Report, api: rest.YarnApi, runner: str = JAVA) -> RunRecord:
    """What the ResourceManager alone can tell."""
    links = api.links(application.id)
    run = RunRecord(application.id, application.name, runner, "", application.started, application.outcome or "running")
    run.finished = application.finished
    run.applications = [Application(application.id, 1, links["ResourceManager"], links["JobHistory"])]
    if run.state == "failed":
        run.failure = Failure(run.name, "", "running on the cluster", mask_text(application.diagnostics))
    return run


def report(api: rest.YarnApi, name: str) -> Report:
    """Only the ResourceManager knows a job that is starting, was killed, or is on its way to JobHistory."""
    try:
        return _full_report(api, name)
    except (rest.NotFound, rest.Unreachable):
        return _bare_report(api, name)


def add_jvm_share(step: StepRecord, api: rest.YarnApi, application: str) -> None:
    """Add to the counters of Howdah's own tasks what Hadoop's JVMs used around them, once the job has ended."""
    if api.job(application)["state"] != "SUCCEEDED":
        return
    for group, values in displayed(api.counters(application)).items():
        for name, amount in values.items():
            if (group, name) == counters.CPU_MILLISECONDS:  # Hadoop watches a task's whole tree of processes.
                step.counters.add((group, name), max(0, amount - step.counters[group][name]))
            elif (group, name) == HEAP_BYTES or name.startswith("Peak ") or name.endswith(_BYTES_MOVED):
                step.counters.merge({group: {name: amount}})


def _full_report(api: rest.YarnApi, name: str) -> Report:
    job = api.job(name)
    state = _STATES.get(job["state"])
    started = max(int(job["startTime"]), int(job.get("submitTime", 0)))  # A job that never started has -1.
    application = rest.Report(
        *(rest.application_id(name), job["name"], job["user"], "", "FINISHED" if state else "RUNNING", job["state"]),
        *(0.0, job.get("diagnostics") or "", started / 1000, max(0, int(job["finishTime"])) / 1000 or None),
    )
    run, conf = run_of(application, api), api.job_conf(name)
    run.output = mask_text(conf.get("mapreduce.output.fileoutputformat.outputdir", ""))
    step = StepRecord(1, run.name, int(job["mapsTotal"]), int(job["reducesTotal"]))
    step.counters, step.replicas = displayed(api.counters(name)), int(conf.get("dfs.replication", 3))
    step.may_combine = "mapreduce.job.output.group.comparator.class" not in conf
    for phase, total in (("map", step.maps), ("reduce", step.reducers)):
        if total:
            step.progress[phase] = float(job.get(f"{phase}Progress", 100 * job[f"{phase}sCompleted"] / total)) / 100
    run.steps = [step]
    attempts = [_task_record(task) for task in api.tasks(name) if int(task["startTime"]) > 0]
    attempts.sort(key=lambda task: task.id)
    slowest = sorted(attempts, key=lambda task: (task.phase == "reduce", task.seconds))[-_TASKS_IN_DETAIL:]
    detailed = {task.id: task.counted(displayed(api.task_counters(name, task.id))) for task in slowest}
    return Report(run, [detailed.get(task.id, task) for task in attempts])


def _bare_report(api: rest.YarnApi, name: str) -> Report:
    try:
        run = run_of(api.report(name), api)
    except rest.NotFound:
        raise UnknownRun(
            f"The cluster at {api.url} has no job {name}. `howdah job list --remote` shows its jobs."
        ) from None
    note = f"Neither the job's master nor the JobHistory server at {api.history_url} has its tasks and counters."
    return Report(run, [], cluster_note=note)


def _task_record(task: dict[str, Any]) -> AttemptRecord:
    state = "stopped" if task["state"] == "KILLED" else _STATES.get(task["state"], "running")
    times = int(task["startTime"]) / 1000, max(0, int(task["finishTime"])) / 1000 or None
    number = int(re.sub(".*_", "", task["id"]))
    return AttemptRecord(task["id"], 1, task["type"].lower(), number, state, *times, "", None, None, None, None)


def logs(api: rest.YarnApi, name: str) -> Iterator[LogEntry]:
    """The end of standard error for a few tasks, the failed ones first."""
    try:
        tasks = sorted(api.tasks(name), key=lambda task: task["state"] != "FAILED")
    except rest.NotFound:
        raise rest.NotFound(f"The cluster has no tasks of {name}. Try: yarn logs -applicationId {name}") from None
    for task in tasks[:_TASKS_IN_DETAIL]:
        for attempt in api.attempts(name, task["id"]):
            text = attempt.diagnostics
            with contextlib.suppress(HowdahError):  # A node removes logs in time, and the diagnostics remain.
                text = "\n".join([api.log(attempt), text]).strip()
            if text:
                yield LogEntry(0, attempt.id, mask_text(text) + "\n")
