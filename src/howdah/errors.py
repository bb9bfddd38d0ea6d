"""Errors whose message is enough: the command line prints it without a stack trace."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class HowdahError(Exception):
    """Something went wrong that the message explains."""

    exit_status = 1


class UsageError(HowdahError):
    """The run was asked for wrongly, and no work was done."""

    exit_status = 2


class JobError(HowdahError):
    """The job broke a rule of the API, such as yielding a list as a key."""


class DataError(HowdahError):
    """Stored bytes are not what their format says that they should be."""


def is_debugger_quit(error: BaseException) -> bool:
    """pdb's `quit` raises BdbQuit, or from Python 3.14 calls sys.exit. Names spare a task the import of pdb."""
    import traceback

    if not isinstance(error, SystemExit):
        return type(error).__name__ == "BdbQuit"
    return any(frame.f_code.co_qualname == "Pdb.do_quit" for frame, _ in traceback.walk_tb(error.__traceback__))


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    import difflib

    close = difflib.get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]}?" if close else ""


def brief(value: object, limit: int = 300) -> str:
    """A repr that fits in a message, whatever the value's size or its own `__repr__`."""
    import reprlib

    items = 20
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = shortener.maxlong = limit
    shortener.maxtuple = shortener.maxlist = shortener.maxset = shortener.maxdict = items
    text = shortener.repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(text: str) -> str:
    """Records and file names may hold escape sequences, which a terminal would obey."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))
