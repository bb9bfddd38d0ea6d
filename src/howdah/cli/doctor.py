"""`howdah doctor`."""

from __future__ import annotations

from typing import Any

import click

from howdah.cli.generic import conf_options, configuration_from, setting_options
from howdah.cli.reporting import notice
from howdah.debug.doctor import Doctor
from howdah.errors import printable
from howdah.job.declarations import flag_of
from howdah.job.settings import SETTINGS

_SETTINGS = "node_python", "node_python_archive", "queue", "memory"
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command(params=[*conf_options(), *setting_options(_SETTINGS)])
@click.option("--no-probe", is_flag=True, help="Do not run the small job that looks at a node's Python.")
def command(no_probe: bool, **parameters: Any) -> int:
    """Try each link between here and a task on the cluster, and name the fix for any that fails."""
    conf = configuration_from(parameters)
    for name in _SETTINGS:
        conf = conf.with_values({SETTINGS[name].key: parameters[name]}, flag_of(name))
    doctor = Doctor(conf, notice)
    has_failed = False
    for link, verdict, text in doctor.findings(runs_probe=not no_probe):
        click.echo(f"{click.style(verdict.ljust(7), _COLOURS.get(verdict))}  {link:15}  {printable(text)}")
        has_failed |= verdict == "failed"
    return int(has_failed)
