"""Options that several commands share: Hadoop's generic ones, and the named settings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from howdah.conf import Configuration, keys, load_configuration
from howdah.conf.clusters import with_cluster
from howdah.errors import UsageError

if TYPE_CHECKING:
    from howdah.job.launch import Launch


def conf_options() -> list[click.Parameter]:
    return [
        click.Option(["--cluster"], metavar="NAME", help="Use a cluster named with `howdah cluster add`."),
        click.Option(["-D", "definitions"], multiple=True, metavar="KEY=VALUE", help="Set a configuration key."),
        click.Option(["-conf", "conf_files"], multiple=True, metavar="FILE", help="Read a Hadoop XML file."),
        click.Option(["-fs", "fs"], metavar="URI", help="The filesystem of paths that have no scheme."),
        click.Option(["-jt", "jt"], metavar="local|HOST:PORT", help="Run here, or on this ResourceManager."),
    ]


def file_options() -> list[click.Parameter]:
    return [
        click.Option(["-files", "--files", "files"], multiple=True, metavar="PATH,...", help="Side files."),
        click.Option(["-archives", "archives"], multiple=True, metavar="PATH,...", help="Side files to unpack."),
    ]


def setting_options(names: Sequence[str]) -> list[click.Parameter]:
    from howdah.job.declarations import flag_of  # `howdah fs` has none, and should not wait for the job's modules.
    from howdah.job.settings import SETTINGS

    chosen = {flag_of(name): SETTINGS[name] for name in names}
    return [
        click.Option([flag], is_flag=not own.metavar, metavar=own.metavar, help=own.help)
        for flag, own in chosen.items()
    ]


def configuration_from(parameters: dict[str, Any]) -> Configuration:
    """Takes the generic options out of the parameters of a command that has no job."""
    conf = load_configuration(Path.cwd(), list(map(Path, parameters.pop("conf_files"))))
    conf = conf.with_values(_definitions(parameters), "the command line")
    return with_cluster(conf.with_values({keys.CLUSTER: parameters.pop("cluster")}, "--cluster"))


def launch_from(parameters: dict[str, Any]) -> Launch:
    """Takes the generic options out of a command's parameters."""
    from howdah.job.launch import Launch  # It brings the whole driver, which `howdah fs` should not wait for.

    return Launch(
        settings={"cluster": parameters.pop("cluster")},
        conf=_definitions(parameters),
        conf_files=parameters.pop("conf_files"),
        files=_listed(parameters.pop("files", ())),
        archives=_listed(parameters.pop("archives", ())),
        is_command_line=True,
    )


def _definitions(parameters: dict[str, Any]) -> dict[str, object]:
    conf: dict[str, object] = {}
    for definition in parameters.pop("definitions"):
        key, equals, value = definition.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"-D {definition} sets nothing. Write -D key=value, with no space around the = sign.")
        conf[keys.current_name(key)] = value
    if fs := parameters.pop("fs"):
        conf.setdefault(keys.DEFAULT_FS, fs)
    if tracker := parameters.pop("jt"):
        conf[keys.JOB_TRACKER] = tracker
        if tracker != "local":
            conf.setdefault(keys.RESOURCE_MANAGER, tracker)
    return conf


def _listed(lists: Sequence[str]) -> list[str]:
    return [path for text in lists for path in ([text] if os.path.exists(text) else text.split(",")) if path]
