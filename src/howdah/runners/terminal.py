"""The keyboard, for a debugger, even in a run whose standard input was its data."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence

from howdah.errors import HowdahError, is_debugger_quit
from howdah.plan import MapTask


class DebuggerQuit(HowdahError):
    def __init__(self) -> None:
        super().__init__(
            "The run was stopped at a breakpoint, by `quit` or for lack of a terminal. "
            "To run past every breakpoint(), set PYTHONBREAKPOINT=0."
        )


@contextlib.contextmanager
def quitting_explained() -> Iterator[None]:
    """For a command whose job may meet a breakpoint in this process."""
    try:
        yield
    except BaseException as error:
        if is_debugger_quit(error):
            raise DebuggerQuit from None
        raise


@contextlib.contextmanager
def in_place_of_used_input(maps: Sequence[MapTask]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if any(split.file.name == "<stdin>" for task in maps for split in task.splits):
            with contextlib.suppress(OSError):  # There is no terminal, and a debugger will find its input at an end.
                terminal = stack.enter_context(open("CON" if os.name == "nt" else "/dev/tty"))
                stack.callback(setattr, sys, "stdin", sys.stdin)
                sys.stdin = terminal
        yield


def read_command(prompt: str) -> str:
    """Empty at the end of input, as from `readline`."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  # Importing it gives `input` editing and history.
    try:
        return input(prompt) + "\n"
    except (EOFError, OSError):
        return ""
