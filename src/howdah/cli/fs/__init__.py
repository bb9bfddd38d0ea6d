"""`howdah fs`, which takes the command lines of `hadoop fs`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import click

from howdah.cli.fs import changing, copying, listing, printing
from howdah.cli.fs.shell import Subcommand
from howdah.cli.generic import conf_options
from howdah.errors import did_you_mean

_COMMANDS = {
    found.name or "": found
    for module in (listing, printing, copying, changing)
    for found in vars(module).values()
    if isinstance(found, Subcommand)
}
_ALIASES = {
    "copyFromLocal": ["put"],
    "copyToLocal": ["get"],
    "dus": ["du", "-s"],
    "lsr": ["ls", "-R"],
    "rmr": ["rm", "-r"],
}
_HELP = ("help", "usage")
_WRONG_USAGE = 255


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Generic options may come before the command, as Hadoop wants them, or after it."""
        with_value = {flag for option in conf_options() for flag in option.opts}
        at = 0
        while at < len(args) and args[at].startswith(("-D", "--cluster=", *with_value)):
            at += 2 if args[at] in with_value else 1
        if at >= len(args) or args[at] in ("-h", "--help"):
            return super().parse_args(ctx, ["--help"])
        name, rest = args[at].removeprefix("-"), args[at + 1 :]
        if name in _HELP:
            return self.parse_args(ctx, [*rest[:1], "--help"])
        if name not in _COMMANDS and name not in _ALIASES:
            known = [f"-{name}" for name in (*_COMMANDS, *_ALIASES)]
            ctx.fail(f"{args[at]}: Unknown command.{did_you_mean(f'-{name}', known)}")
        return super().parse_args(ctx, [*_ALIASES.get(name, [name]), *args[:at], *rest])

    def make_context(self, *args: Any, **extra: Any) -> click.Context:
        with _hadoops_status():
            return super().make_context(*args, **extra)

    def invoke(self, ctx: click.Context) -> Any:
        with _hadoops_status():
            return super().invoke(ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(f"-{name}", found.get_short_help_str(80)) for name, found in _COMMANDS.items()])
        with formatter.section("Other names"):
            formatter.write_dl([(f"-{name}", f"-{' '.join(words)}") for name, words in _ALIASES.items()])


@contextlib.contextmanager
def _hadoops_status() -> Iterator[None]:
    """Scripts tell `-test` saying no, which is 1, from a wrong command line."""
    try:
        yield
    except click.UsageError as error:
        error.show()
        raise click.exceptions.Exit(_WRONG_USAGE) from None


@click.group(cls=_Commands, commands=_COMMANDS)
def command() -> None:
    """Work with files on HDFS, an object store or this machine, as `hadoop fs` does. The dash is optional.

    Every command takes -D, -conf, -fs and --cluster. `howdah fs -help ls` explains one command.
    """
