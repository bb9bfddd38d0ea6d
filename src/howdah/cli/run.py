"""`howdah run`, and `python job.py`."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from howdah import driver
from howdah.cli.job_command import JobCommand, with_inputs
from howdah.cli.reporting import run_command
from howdah.driver.choice import choose_runner, is_debugger_attached
from howdah.driver.request import STANDARD_STREAM
from howdah.driver.standard_output import as_one_stream, standard_output_kept_clean
from howdah.errors import UsageError
from howdah.job import Chain
from howdah.job.finding import Target
from howdah.job.launch import Launch
from howdah.plan import JobFailed
from howdah.runners.terminal import quitting_explained
from howdah.worker_start import stop_spare_workers


def _run(job: Chain, launch: Launch, paths: Sequence[str], overwrite: bool = False, as_json: bool = False) -> None:
    if len(paths) < (1 if launch.inputs else 2):
        given = f"only {paths[0]} was given" if paths else "neither was given"
        raise click.UsageError(f"A run needs at least one INPUT and then an OUTPUT, but {given}.")
    *inputs, output = paths
    if as_json and output == STANDARD_STREAM:
        raise UsageError("--json and the output - both need standard output. Give a folder as the output.")
    request = dataclasses.replace(with_inputs(launch, inputs), output=output, overwrite=overwrite).request(job)
    request = as_one_stream(request) if output == STANDARD_STREAM else request
    runner = choose_runner(request.conf).name
    if runner != "local":
        stop_spare_workers()
    if runner == "inline":
        restart_with_fixed_hashes()
    try:
        with quitting_explained(), standard_output_kept_clean() if as_json else contextlib.nullcontext():
            result = driver.run(request)
    except JobFailed as error:
        if as_json:
            shown = {name: field for name, field in error.failure.to_json().items() if name != "evidence"}
            click.echo(json.dumps({"state": "failed", "failure": shown}, indent=2))
        raise
    if as_json:
        summary = {"state": "succeeded", "id": result.run_id, "output": result.output, "files": result.files}
        click.echo(json.dumps({**summary, "counters": result.counters}, indent=2))


def restart_with_fixed_hashes() -> None:
    """Workers have a fixed hash seed, and Python takes one only as it starts. A script is not started twice."""
    is_howdah_command = click.get_current_context().parent is not None
    is_random = sys.flags.hash_randomization and "PYTHONHASHSEED" not in os.environ
    if is_random and is_howdah_command and os.name == "posix" and not is_debugger_attached():
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})


command = JobCommand(
    "run",
    _run,
    "INPUT... OUTPUT",
    [
        click.Option(["--overwrite"], is_flag=True, help="Replace an earlier output, once this run has succeeded."),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the result and counters as JSON."),
    ],
    help="""Run JOB on files, folders or patterns, and write a new OUTPUT folder. - is standard input or output.

    JOB is file.py, file.py:Class, module:Class, or a built-in job: wordcount, sort or grep.
    `howdah run JOB --help` lists that job's own options too.
    """,
)


def run_script(target: Target, arguments: Sequence[str] | None) -> NoReturn:
    class Deferred(click.Command):
        """Builds the command inside `run_command`, where a mistake in the job is reported without a stack trace."""

        def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
            return command.for_job(target).make_context(*args, **kwargs)

        def invoke(self, ctx: click.Context) -> Any:
            return ctx.command.invoke(ctx)

    run_command(Deferred(None), arguments, f"python {os.path.basename(sys.argv[0])}")
