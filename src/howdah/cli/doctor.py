"""`howdah doctor`."""

from __future__ import annotations

from typing import Any

import click

from howdah.cli.generic import conf_options, configuration_from
from howdah.debug.doctor import Doctor
from howdah.errors import printable
from howdah.job.settings import SETTINGS

_SETTINGS = "node_python", "node_python_archive", "queue", "memory"
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@click.command(
    params=[
        *conf_options(),
        *(click.Option([_flag(name)], metavar=SETTINGS[name].metavar, help=SETTINGS[name].help) for name in _SETTINGS),
    ]
)
@click.option("--no-probe", is_flag=True, help="Do not run the small job that looks at a node's Python.")
def command(no_probe: bool, **parameters: Any) -> int:
    """Try each link between here and a task on the cluster, and name the fix for any that fails."""
    conf = configuration_from(parameters)
    for name in _SETTINGS:
        conf = conf.with_values({SETTINGS[name].key: parameters[name]}, _flag(name))
    doctor = Doctor(conf, lambda text: click.echo(printable(text), err=True))
    has_failed = False
    for link, verdict, text in doctor.findings(runs_probe=not no_probe):
        click.echo(f"{click.style(verdict.ljust(7), _COLOURS.get(verdict))}  {link:15}  {printable(text)}")
        has_failed |= verdict == "failed"
    return int(has_failed)
