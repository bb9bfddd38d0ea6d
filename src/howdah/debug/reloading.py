"""A failed run's jobs, made again from today's code and what the run kept."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import os
import sys
import zlib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from howdah.conf import Configuration, Layer, Setting, keys
from howdah.driver.recipe import NO_FILE
from howdah.errors import HowdahError, UsageError
from howdah.fs import Uri
from howdah.job import Job, Option
from howdah.job.compiler import compile_job, job_folder, with_job_settings
from howdah.job.declarations import options_of
from howdah.job.finding import import_failure
from howdah.job.launch import Launch
from howdah.plan import JobSpec, SideFile, modules
from howdah.tasks import evidence
from howdah.tasks.evidence import SCRIPT

FROM_THE_RUN = "_howdah_from_the_run"
"""On a script's module: the variables that only the run's driver had set."""
_DEFINITIONS = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef


def job_class(kept: Mapping[str, Any]) -> type[Job]:
    name, file = kept["class"], kept["file"]
    if file is None:
        raise UsageError(NO_FILE.format(job=name.rpartition(".")[2]))
    if not os.path.isfile(file):
        raise UsageError(f"{file}, which defined {name}, is gone. Name its new place: --job FILE.py:{name}.")
    try:
        module = load_script(file) if kept["module"] == "__main__" else modules.import_module(kept["module"], file)
    except HowdahError:
        raise
    except Exception as error:
        raise import_failure(file, error) from None
    for variable in kept["globals"].keys() - vars(module).keys():
        setattr(module, variable, unpack(kept["globals"][variable], module.__name__))
        vars(module).setdefault(FROM_THE_RUN, []).append(variable)
    try:
        kind: type[Job] = reduce(getattr, name.split("."), module)  # type: ignore[assignment]
    except AttributeError:
        raise UsageError(f"{file} does not define {name} on import. Name the job: --job FILE.py:Class.") from None
    return kind


def load_script(file: str) -> ModuleType:
    """One without a `__main__` guard would start its runs again, so only its definitions are executed."""
    source = Path(file).read_bytes()
    tree = ast.parse(source, file)
    is_guarded = any(isinstance(node, ast.If) and "__name__" in _names(node.test) for node in tree.body)
    if is_guarded or b".run(" not in source:
        return modules.import_job_file(Path(file))
    name = f"{SCRIPT}_{zlib.crc32(os.fsencode(file)):08x}"
    if name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    sys.path.insert(0, os.path.dirname(file))
    arguments, sys.argv = sys.argv, [file]
    try:
        with modules.loading(file):
            _define(tree, module, file)
    except BaseException:
        del sys.modules[name]
        raise
    finally:
        sys.argv = arguments
    return module


def _define(tree: ast.Module, module: ModuleType, file: str) -> None:
    """Imports, functions, classes, and the assignments that those refer to."""
    used = {name for node in tree.body if isinstance(node, _DEFINITIONS) for name in _names(node)}
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    for node in tree.body:
        code = compile(ast.Module([*futures, node], []), file, "exec", dont_inherit=True)
        if all(isinstance(part, _DEFINITIONS) for part in (node.body if isinstance(node, ast.Try) else [node])):
            exec(code, vars(module))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and used & _names(node, ast.Store):
            with contextlib.suppress(Exception, SystemExit):  # It needs the driver, so the run's own value serves.
                exec(code, vars(module))


def _names(tree: ast.AST, use: type[ast.expr_context] = ast.Load) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def unpack(packed: str, module: str) -> Any:
    try:
        return evidence.unpack(packed, module)
    except (AttributeError, ImportError) as error:
        raise UsageError(f"What the run kept no longer fits today's code: {error}. Run the job again.") from None


def settable(kind: type[Job], kept: Mapping[str, Any]) -> set[str]:
    """What `--option` can give: the job's options, and the attributes that were not kept."""
    return {*options_of(kind), *(name.removeprefix("self.") for name in kept["withheld"] if name.startswith("self."))}


def job_of(kind: type[Job], kept: Mapping[str, Any], options: Mapping[str, str]) -> Job:
    try:
        job = kind()
    except TypeError:  # Its constructor takes arguments, and what it made of them was kept.
        job = kind.__new__(kind)
    vars(job).update({name: unpack(packed, kind.__module__) for name, packed in kept["attributes"].items()})
    declared = options_of(kind)
    for name in options.keys() & settable(kind, kept):
        setattr(job, name, _parsed(name, options[name], declared.get(name)))
    for name, option in declared.items():
        if option.is_required and name not in vars(job):
            raise UsageError(f"The run did not keep the option {name}. Give it again: --option {name}=VALUE.")
    return job


def _parsed(name: str, text: str, option: Option[Any] | None) -> Any:
    if option is None:
        return text
    is_literal = option.is_list or option.parser in (bool, dict)
    try:
        return ast.literal_eval(text) if is_literal else option.parser(text)
    except Exception:  # The job's own type may raise anything.
        form = "as Python would" if is_literal else f"as for {option.flag}"
        raise UsageError(f"The value of --option {name} does not fit. Write it {form}.") from None


def spec_of(job: Job, kept: Mapping[str, Any], launch: Launch, *, is_first: bool, is_last: bool) -> JobSpec:
    """The run's settings lie over today's site files, which may supply secrets, and under the replay's own flags."""
    today = launch.configuration(job_folder(type(job)))
    settings = [(key, Setting(raw, source, Layer(layer))) for key, raw, source, layer in kept["conf"]]
    given = [(key, setting) for key in today if (setting := today.setting(key)) and setting.layer >= Layer.CONF_FILE]
    conf: Configuration = today.with_settings([*settings, *given]).with_values({keys.PROFILE: False, keys.PDB: False})
    conf = with_job_settings(conf, job).with_environment_expanded()
    spec = compile_job(job, conf, is_first=is_first, is_last=is_last)
    names = {file.name for file in spec.side_files}
    added = [SideFile(Uri(*uri), name, is_archive) for uri, name, is_archive in kept["side_files"] if name not in names]
    return dataclasses.replace(spec, side_files=(*spec.side_files, *added))
