"""Breakpoints in worker processes. The debugger runs in the worker, and the driver lends it the keyboard."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable
from typing import Any

PROMPT_MARK = "\0prompt\n"
"""Follows a debugger's prompt on a worker's log, where it keeps its place among what the job printed."""
_PROMPTING_MODULES = ("cmd", "code", "pdb")


def install(ask_for_turn: Callable[[], None], receive: Callable[[], str]) -> None:
    """In a worker. `receive` waits for the driver's next answer."""

    class Keyboard(io.TextIOWrapper):
        """To the job itself, standard input is still empty."""

        def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
            if sys._getframe(1).f_globals.get("__name__") not in _PROMPTING_MODULES:
                return ""
            print(PROMPT_MARK, end="", file=sys.__stderr__)
            return receive()

    def stop(*arguments: Any, **options: Any) -> None:
        import pdb

        ask_for_turn()
        receive()
        pdb.Pdb(nosigint=True).set_trace(sys._getframe(1))

    sys.stdin = Keyboard(open(os.devnull, "rb"))  # noqa: SIM115
    if os.environ.get("PYTHONBREAKPOINT") != "0":
        sys.breakpointhook = stop
