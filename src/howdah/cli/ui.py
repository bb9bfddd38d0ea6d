"""`howdah ui`."""

from __future__ import annotations

from typing import Any

import click

from howdah.cli.generic import conf_options, configuration_from
from howdah.web.server import Server


@click.command(params=conf_options())
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1; any free one by default.")
def command(port: int, **generic: Any) -> None:
    """Show runs and files in a browser, until Ctrl-C.

    The address that it prints holds a token, which is new each time. Whoever has it can read and delete your files.
    """
    server = Server(configuration_from(generic), port)
    click.echo("Open this address. Ctrl-C stops the server.", err=True)
    click.echo(server.url)
    server.run()
