"""The `howdah` command. Each subcommand's module is imported only when it is used."""

from __future__ import annotations

import importlib

import click

from howdah import __version__

# Each module has a `command`.
_COMMANDS = {
    "run": "Run a job.",
    "new": "Start a project.",
    "check": "Find out whether a job is only right by luck.",
    "replay": "Run a failed record again, under the debugger.",
    "why": "Show the input lines behind one key.",
    "package": "Put a job and all that it needs in one file.",
    "streaming": "Run Hadoop Streaming's command line, with any executables.",
    "fs": "Work with files on HDFS, as `hadoop fs` does.",
    "job": "List, follow, stop and report on runs.",
    "ui": "Show runs and files in a browser.",
    "conf": "Show settings, and where each came from.",
    "cluster": "Name a cluster.",
    "doctor": "Find out why a cluster does not work.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            from howdah.errors import did_you_mean

            hint = f" To run it: howdah run {name} INPUT... OUTPUT" if ".py" in name else did_you_mean(name, _COMMANDS)
            ctx.fail(f"There is no command {name!r}.{hint}")
        command: click.Command = importlib.import_module(f"howdah.cli.{name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="howdah")
def howdah_command() -> None:
    """MapReduce for Python, on one machine or on a Hadoop cluster."""
