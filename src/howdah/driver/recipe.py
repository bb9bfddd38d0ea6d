"""What a replay needs of a failed run besides its record: the jobs, settings and splits. It holds no secrets.

docs/debugging.md has the layout.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import os
import re
import sys
import textwrap
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from howdah.conf import Layer
from howdah.conf.secrets import is_secret, mask_text
from howdah.driver.request import RunInfo
from howdah.formats import InputFile, Split
from howdah.fs import Uri
from howdah.plan import Failure, JobSpec, MapTask, Step
from howdah.tasks import evidence

NAME = "replay"
VERSION = 1
NO_FILE = (
    "{job} was defined in a notebook, at a prompt or inside a function, where `howdah replay` cannot load it. "
    "There, run(..., pdb=True) stops at the failure, and howdah.testing.replay(job) runs only the failed record."
)
_MAX_SPLITS = 1000


def write(run: RunInfo, step: Step, first_maps: Sequence[MapTask], failure: Failure) -> dict[str, Any]:
    task = re.fullmatch(r"\d+_([mr])_(\d+)_\d+", failure.attempt_id)
    number = int(task[2]) if task else 0
    is_first_map = task and task[1] == "m" and step.number == 1 and number < len(first_maps)
    return {
        "version": VERSION,
        "jobs": list(map(_job, run.request.steps[: step.number])),
        "steps": len(run.request.steps),
        "task": number,
        "reducers": step.reducers,
        "previous": step.previous,
        "task_splits": _splits([first_maps[number]]) if is_first_map else None,
        "all_splits": _splits(first_maps),
        "search_path": list(map(os.path.abspath, sys.path)),
        "folder": os.getcwd(),
        "user": os.environ.get("HADOOP_USER_NAME"),
    }


def read_splits(tasks: Sequence[Any]) -> list[list[Split]]:
    return [[Split(InputFile(Uri(*uri), *file), *rest) for (uri, *file), *rest in splits] for splits in tasks]


def fingerprint(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


def _splits(tasks: Sequence[MapTask]) -> list[Sequence[Split]] | None:
    splits = [split for task in tasks for split in task.splits]
    if not tasks or len(splits) > _MAX_SPLITS or _holds_secret("", list({str(split.file.uri) for split in splits})):
        return None
    return [task.splits for task in tasks]


def _job(spec: JobSpec) -> dict[str, Any]:
    job = spec.state.job
    kind, withheld = type(job), list[str]()
    methods = _script_methods(kind)
    file = methods[0].__code__.co_filename if methods else getattr(sys.modules.get(kind.__module__), "__file__", None)
    file = os.path.abspath(file) if file and os.path.isfile(file) and "<locals>" not in kind.__qualname__ else None
    return {
        "module": kind.__module__,
        "class": kind.__qualname__,
        "file": file,
        "fingerprint": file and fingerprint(file),
        "attributes": _packed(_set_by_caller(spec), "self.", withheld),
        "globals": _packed(_script_globals(methods), "", withheld),
        "conf": list(_settings(spec, withheld)),
        "side_files": [file for file in spec.side_files if not _holds_secret("", str(file.uri))],
        "withheld": withheld,
    }


def _set_by_caller(spec: JobSpec) -> dict[str, Any]:
    """Whatever the job's own code would set anyway is left to that code, which may have been corrected by then."""
    job, fresh = spec.state.job, None
    with contextlib.suppress(Exception):
        fresh = type(job)()
    files = {file.name: str(file.uri) for file in spec.side_files}
    chosen = dict(_changed_on_class(spec))
    for name, value in vars(job).items():
        if name == "conf" or name.startswith("_mapper_"):
            continue
        if isinstance(value, str) and value.startswith(f"{name}.option/"):
            value = files.get(value, value)
        with contextlib.suppress(Exception):
            if fresh and (own := evidence.pack(getattr(fresh, name))) and own == evidence.pack(value):
                continue
        chosen[name] = value
    return chosen


def _changed_on_class(spec: JobSpec) -> Iterator[tuple[str, Any]]:
    """As by `MyJob.limit = 5` in a driver: the class's body does not set it, or sets it to another literal."""
    for (owner, name), value in spec.state.shared.items():
        with contextlib.suppress(Exception):  # No source, or no literal: today's class decides.
            written = _assignments(owner)
            if name not in written or ast.literal_eval(written[name]) != value:
                yield name, getattr(spec.state.job, name)


def _assignments(kind: type) -> dict[str, Any]:
    """The expression, or else the statement, that last sets each name in a class's body."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    written: dict[str, Any] = {}
    for statement in definition.body:
        target = statement.targets[-1] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
        if not isinstance(statement, ast.FunctionDef):
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            written |= {node.id: statement for node in names if isinstance(node.ctx, ast.Store)}
        if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(target, ast.Name):
            written[target.id] = statement.value
    return written


def _script_methods(kind: type) -> list[FunctionType]:
    """These know their script even in `howdah job wait`, whose `__main__` is another."""
    members = [member for owner in kind.__mro__ if owner.__module__ == "__main__" for member in vars(owner).values()]
    functions = [inspect.unwrap(member) for member in members if inspect.isfunction(member)]
    return [function for function in functions if inspect.isfunction(function) and function.__module__ == "__main__"]


def _script_globals(methods: Sequence[FunctionType]) -> dict[str, Any]:
    """The data that a script's job refers to. Its driver code may have set some, and a replay does not run that."""
    script = methods[0].__globals__ if methods else {}
    functions = [*script.values(), *methods]
    own = [found for found in functions if inspect.isfunction(found) and found.__globals__ is script]
    names = {name for function in own for name in _names(function.__code__)} & script.keys()
    return {name: script[name] for name in names if not (callable(script[name]) or type(script[name]) is ModuleType)}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _packed(values: Mapping[str, Any], prefix: str, withheld: list[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for name, value in values.items():
        packed = evidence.pack(value)
        if packed and sum(map(len, kept.values())) < evidence.MAX_BYTES and not _holds_secret(name, value):
            kept[name] = packed
        else:
            withheld.append(prefix + name)
    return kept


def _settings(spec: JobSpec, withheld: list[str]) -> Iterator[tuple[str, str, str, int]]:
    """A class's own settings are part of its code, and the environment's are read afresh."""
    left_out = [Layer.DEFAULT] if "conf" in vars(spec.state.job) else [Layer.DEFAULT, Layer.JOB]
    for key in spec.conf:
        setting = spec.conf.setting(key)
        if setting and setting.layer not in left_out:
            if _holds_secret(key, setting.raw):
                withheld.append(f"-D {key}")
            else:
                yield key, setting.raw, setting.source, setting.layer


def _holds_secret(name: str, value: Any, depth: int = 4) -> bool:
    """Inside a value, a secret's name counts only if text goes with it: a table of words may well hold "password"."""
    if is_secret(name) and (depth == 4 or isinstance(value, str | bytes)):
        return True
    if isinstance(value, str):
        return mask_text(value) != value
    if isinstance(value, list | tuple | set | frozenset):
        names = getattr(value, "_fields", None) or [""] * len(value)
        parts = zip(names, value, strict=True)
    else:
        parts = value.items() if isinstance(value, Mapping) else getattr(value, "__dict__", {}).items()  # type: ignore[assignment]
    return depth > 0 and any(_holds_secret(str(key), part, depth - 1) for key, part in parts)
