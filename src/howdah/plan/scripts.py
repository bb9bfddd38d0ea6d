"""A running script's classes, for a node whose Python cannot take them by value: there the script is imported."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from howdah.errors import HowdahError
from howdah.plan import modules


class NotImportable(Exception):
    """The message gives the reason and the fix, as part of a sentence."""


def module_name(script: Mapping[str, Any]) -> str:
    """The name under which a node imports the script with these globals. After `python -m`, it is in a package."""
    return ".".join(filter(None, [script.get("__package__"), "howdah_script"]))


def globals_used_by(function: FunctionType) -> dict[str, object]:
    """These travel with the step, because the script's driver may have set them and a node never runs that."""
    names = [name for name in _names_used_by(function.__code__) if not name.startswith("__")]
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def check_importable(script: Mapping[str, Any]) -> None:
    file = script.get("__file__") or ""
    if not os.path.isfile(file):
        raise NotImportable("it is defined in a notebook or at a prompt. Move it to a .py file, and import it")
    if not _is_driver_guarded(script, Path(file)):
        raise NotImportable(f'importing {file} would start the run again. Put that under `if __name__ == "__main__":`')


def find(module: str, qualified_name: str) -> object:
    """A class or function of the script, on a node."""
    try:
        return functools.reduce(getattr, qualified_name.split("."), _imported_script(module))
    except AttributeError:
        raise HowdahError(
            f"The nodes have another version of Python, so they import the job's file, and that does not define "
            f'{qualified_name}. Define it outside `if __name__ == "__main__":`.'
        ) from None


@functools.cache
def _imported_script(module: str) -> ModuleType:
    """It takes the place of `__main__`, so that values of its classes are pickled as they are at the client."""
    script = sys.modules["__main__"] = modules.import_module(module)
    waiting = list(vars(script).values())
    while waiting:
        item = waiting.pop()
        if isinstance(item, type | FunctionType) and item.__module__ == module:
            item.__module__ = "__main__"
            waiting += vars(item).values()
    return script


def _names_used_by(code: CodeType) -> Iterator[str]:
    import dis

    yield from (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_used_by(inner)


def _is_driver_guarded(script: Mapping[str, Any], file: Path) -> bool:
    """Whether the statement that the script is now running does nothing when the script is imported."""
    import ast

    frame, line = sys._current_frames().get(threading.main_thread().ident or 0), 0
    while frame:
        if frame.f_code.co_name == "<module>" and frame.f_globals is script:
            line = frame.f_lineno
        frame = frame.f_back
    for statement in ast.parse(file.read_bytes()).body:
        match statement:
            case ast.If(test=test) if "__name__" in ast.unparse(test):
                pass
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="main"))):
                pass
            case _ if statement.lineno <= line <= (statement.end_lineno or 0):
                return False
    return True
