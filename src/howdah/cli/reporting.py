"""How every command speaks, and how it ends: with a message and an exit status, not a stack trace."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

import click

from howdah.errors import HowdahError, printable

_INTERRUPTED = 130


def say(text: str) -> None:
    click.echo(printable(text))


def notice(text: str) -> None:
    click.echo(printable(text), err=True)


def run_command(command: click.Command, arguments: Sequence[str] | None, name: str) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names and records may hold what the terminal's encoding cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        for number in ("SIGTERM", "SIGHUP"):  # These should clean up as Ctrl-C does, unless nohup has turned one off.
            if hasattr(signal, number) and signal.getsignal(getattr(signal, number)) == signal.SIG_DFL:
                signal.signal(getattr(signal, number), signal.default_int_handler)
    try:
        status = command.main(arguments, name, standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except (KeyboardInterrupt, click.Abort):
        click.echo("Interrupted.", err=True)
        status = _INTERRUPTED
    except (HowdahError, OSError) as error:
        if os.environ.get("HOWDAH_TRACEBACK"):
            raise
        status = getattr(error, "exit_status", 1)
        message = f"Error: {error}" if status else str(error)
        notice("\n".join([message, *getattr(error, "__notes__", ())]))
    sys.exit(status or 0)
