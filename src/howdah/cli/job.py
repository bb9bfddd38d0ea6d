"""`howdah job`."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click

from howdah.cli.generic import conf_options, configuration_from
from howdah.cli.reporting import notice, say
from howdah.driver.control import Control
from howdah.errors import HowdahError, UsageError
from howdah.history import STATES, History, LogEntry
from howdah.history.advice import JAVA
from howdah.history.report import format_time, one_line, progress_of, summary_json
from howdah.history.resources import format_seconds

_run_argument = click.argument("name", metavar="[RUN]", required=False)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def command() -> None:
    """List, follow, stop and report on runs.

    RUN is a run's id, or its start or its end, or the id of any job on the cluster, such as job_1700000000000_0001.
    Without one, it is the latest run.
    """


def _subcommand(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """Adds the generic options, and gives the function a Control in their place."""

    def register(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def with_control(**parameters: Any) -> None:
            conf = configuration_from(parameters)
            with History() as history:
                function(Control(history, conf), **parameters)

        return command.command(name, params=conf_options())(with_control)

    return register


@_subcommand("list")
@click.option("-n", "--limit", type=click.IntRange(1, 1_000_000), default=20, help="How many runs; 20 by default.")
@click.option("--state", type=click.Choice(STATES), help="Only runs in this state.")
@click.option("--remote", is_flag=True, help="Everyone's jobs on the cluster, in place of this machine's runs.")
@_json_option
def list_runs(control: Control, limit: int, state: str | None, remote: bool, as_json: bool) -> None:
    """Show the latest runs."""
    runs = control.cluster_runs(limit, state) if remote else control.history.runs(limit, state=state)
    if as_json:
        return _echo_json(list(map(summary_json, runs)))
    rows = [("RUN", "STATE", "RUNNER", "STARTED", "TIME", "NAME")]
    for run in runs:
        shown = run.state if run.is_finished or not run.steps else f"{run.state} {progress_of(run):.0%}"
        rows.append((run.id, shown, run.runner, format_time(run.started), format_seconds(run.seconds), run.name))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return _echo(one_line("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)


@_subcommand("status")
@_run_argument
@_json_option
def status(control: Control, name: str | None, as_json: bool) -> None:
    """Show a run's state, progress and failure."""
    report = control.report(name)
    return _echo_json(summary_json(report.run)) if as_json else _echo(report.status_lines())


@_subcommand("report")
@_run_argument
@_json_option
@click.option("--html", "as_html", is_flag=True, help="Print a page that needs no other file.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write the page to this file.")
def show_report(control: Control, name: str | None, as_json: bool, as_html: bool, output: str | None) -> None:
    """Show a run's counters, resource use, profile and advice."""
    if as_json and as_html:
        raise UsageError("Choose one of --json and --html.")
    if output and not as_html:
        raise UsageError("--output goes with --html. Redirect the other forms with >.")
    report = control.full_report(name)
    if as_html:
        from howdah.web.pages import standalone_report

        page = standalone_report(report, control.history.logs(report.run.id))
        with click.open_file(output or "-", "wb") as file:
            file.write(page)
    elif as_json:
        _echo_json(report.to_json())
    else:
        _echo(report.lines())


@_subcommand("logs")
@_run_argument
@click.option("--task", default="", metavar="ID", help="Only attempts whose id holds this, such as m_000003.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
def logs(control: Control, name: str | None, task: str, follow: bool) -> None:
    """Show what a run's tasks printed, each line after its attempt's id."""
    run = control.report(name).run
    if follow and run.runner == JAVA:
        run = control.wait(run)
    position = 0
    while True:
        for entry in control.logs(run, position):
            if (missing := entry.start - position) > 0:
                click.echo(f"({missing:,} characters were not kept.)", err=True)
            position = entry.position
            if task in entry.attempt:
                _echo_log(entry)
        if not follow or run.state != "running":
            return
        time.sleep(0.3)
        run = control.history.find(run.id)


@_subcommand("wait")
@_run_argument
def wait(control: Control, name: str | None) -> None:
    """Wait for a run, and exit with 0 if it succeeded. A detached run is finished, and its output published."""
    run = control.wait(control.report(name).run)
    if run.state == "detached":
        from howdah.driver import remote

        remote.wait(run.id)
    elif run.state == "succeeded":
        click.echo(f"Run {run.id} succeeded.", err=True)
    else:
        notice("\n".join(control.report(run.id).status_lines()))
        sys.exit(1)


@_subcommand("kill")
@click.argument("name", metavar="RUN")
def kill(control: Control, name: str) -> None:
    """Stop a run. Any earlier output stays as it was."""
    if not name:
        raise UsageError("RUN is empty. If it comes from a shell variable, check that the variable is set.")
    run = control.kill(control.report(name).run)
    if run.state != "killed":
        raise HowdahError(f"Run {run.id} {run.state} before it could be killed.")
    click.echo(f"Run {run.id} was killed.", err=True)


def _echo_log(entry: LogEntry) -> None:
    _echo(f"{entry.attempt or 'howdah'}\t{line}" for line in entry.text.removesuffix("\n").split("\n"))


def _echo(lines: Iterable[str]) -> None:
    say("\n".join(lines))


def _echo_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))
