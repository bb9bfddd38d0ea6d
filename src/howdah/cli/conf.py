"""`howdah conf`."""

from __future__ import annotations

from typing import Any

import click

from howdah.cli.generic import conf_options, configuration_from
from howdah.cli.reporting import say
from howdah.conf import keys
from howdah.errors import HowdahError, did_you_mean


@click.command(params=conf_options())
@click.argument("key", required=False)
def command(key: str | None, **generic: Any) -> None:
    """Show every setting, or the one KEY, with where it came from. Secrets are masked.

    Site files come from HADOOP_CONF_DIR, else ./conf, else $HADOOP_HOME/etc/hadoop.
    """
    conf = configuration_from(generic)
    if key is not None and key not in conf:
        raise HowdahError(f"{key} is not set.{did_you_mean(key, [*conf, *keys.RENAMED])}")
    for name in sorted(conf) if key is None else [keys.current_name(key)]:
        setting = conf.setting(name)
        assert setting is not None
        value = conf.masked(name).replace("\t", "\\t").replace("\n", "\\n")
        say(f"{name}={value}\t({setting.source}{', final' if setting.final else ''})")
