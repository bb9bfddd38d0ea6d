"""From a Streaming command line to the run that it means."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable

from howdah.driver import RunRequest
from howdah.driver.choice import choose_runner
from howdah.errors import UsageError
from howdah.job.launch import Launch
from howdah.plan import JobSpec
from howdah.streaming.job import Streaming
from howdah.streaming.program import find_program, split_command
from howdah.streaming.settings import Options, Settings
from howdah.worker_start import stop_spare_workers

_LOCAL_RUNNERS = "local", "inline"


def streaming_request(options: Options, launch: Launch, warn: Callable[[str], None]) -> RunRequest:
    conf = launch.configuration(None)
    settings, runner = Settings.of(options, conf), choose_runner(conf).name
    job = Streaming(settings)
    job.job_name = "Streaming"
    request = launch.request(job)
    spec = dataclasses.replace(request.steps[0], reducers=settings.reducers, descending=settings.order.descending)
    if runner in _LOCAL_RUNNERS:
        _check_programs(settings, spec)
    elif runner == "yarn":
        stop_spare_workers()
        _check_for_cluster(options)
    else:
        raise UsageError(f"howdah streaming runs locally or on YARN, and not with the runner {runner}.")
    for warning in settings.without_effect(conf, is_local=runner in _LOCAL_RUNNERS):
        warn(warning)
    return dataclasses.replace(request, steps=[spec])


def _check_programs(settings: Settings, spec: JobSpec) -> None:
    shipped = {file.name.split("/")[0] for file in spec.side_files}
    for flag, command in settings.commands.items():
        name = split_command(command)[0]
        is_shipped = os.path.normpath(name).split(os.sep)[0] in shipped
        if not is_shipped and not find_program(name, settings.options.environment.get("PATH")):
            raise UsageError(f"{flag} {command}: there is no program {name} in this folder, in -files or on the PATH.")


def _check_for_cluster(options: Options) -> None:
    for name, value in options.environment.items():
        if " " in value:
            raise UsageError(
                f"-cmdenv {name} holds a space, where Hadoop would cut it. Put the value in one of -files."
            )
