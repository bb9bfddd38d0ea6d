"""The environment that Streaming gives a program: the job's settings, and its task's."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from howdah.conf import keys
from howdah.formats import Split
from howdah.fs import Uri
from howdah.streaming.settings import TRUNCATE_LIMIT
from howdah.tasks.context import TaskContext
from howdah.worker_start import ROOMY_ENVIRONMENT, TASK_ENVIRONMENT


def task_environment(context: TaskContext, split: Split | None, added: Mapping[str, str | None]) -> dict[str, str]:
    """In `added`, None removes a variable."""
    conf = context.step.conf
    settings = {**conf, **_task_settings(context), **(_split_settings(split) if split else {})}
    settings |= {old: settings[new] for old, new in keys.RENAMED.items() if new in settings}
    limit = None if conf.get(TRUNCATE_LIMIT, "-").strip().startswith("-") else conf.integer(TRUNCATE_LIMIT)
    variables = {re.sub("[^A-Za-z0-9]", "_", key): value[:limit] for key, value in settings.items()}
    merged = {**os.environ, **variables, "TMPDIR": context.scratch(), **added}
    return {name: value for name, value in merged.items() if value is not None}


def callers_variables() -> dict[str, str | None]:
    """Undoes what Howdah sets for its own workers. PYTHONUNBUFFERED would make a Python script many times slower."""
    return {name: os.environ.get(name) for name in TASK_ENVIRONMENT | ROOMY_ENVIRONMENT}


def output_folder(context: TaskContext) -> Uri:
    """What a program leaves here is published with its part."""
    return context.step.folder / context.result.attempt_id


def _task_settings(context: TaskContext) -> dict[str, str]:
    task, is_map = context.info, context.result.phase == "map"
    job = f"local{re.sub('[^0-9a-z]', '', context.step.run_id)}_0001"
    return {
        "mapreduce.job.id": f"job_{job}",
        "mapreduce.task.id": f"task_{job}_{task.id}",
        "mapreduce.task.attempt.id": f"attempt_{job}_{task.id}_{task.attempt}",
        "mapreduce.task.partition": str(task.number),
        "mapreduce.task.ismap": str(is_map).lower(),
        "mapreduce.task.output.dir": _as_hadoop_prints(output_folder(context)),
    }


def _split_settings(split: Split) -> dict[str, str]:
    return {
        "mapreduce.map.input.file": _as_hadoop_prints(split.file.uri),
        "mapreduce.map.input.start": str(split.start),
        "mapreduce.map.input.length": str(split.length),
    }


def _as_hadoop_prints(uri: Uri) -> str:
    return f"{uri.scheme}://{uri.authority}{uri.path}" if uri.authority else f"{uri.scheme}:{uri.path}"
