"""Finding the user's own modules that a job imports, without running any of them."""

from __future__ import annotations

import ast
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from howdah.errors import UsageError
from howdah.plan import scripts


class Module(NamedTuple):
    file: Path | None
    """None for a namespace package."""
    folders: list[str] | None
    """Where its submodules are, if it is a package."""


class Found(NamedTuple):
    files: dict[str, Path]
    """By their paths on a node."""
    libraries: list[str]
    """The installed top-level modules that they import."""


def local_modules(jobs: Iterable[str], used: Iterable[str] = (), sources: Iterable[str] = ()) -> Found:
    """The files of these modules and of all that they or the `sources` import.

    Installed libraries are left out, unless one holds a job.
    """
    jobs = list(jobs)
    own = {name.partition(".")[0] for name in jobs}
    waiting = [*jobs, *used, *(name for source in sources for name in _imports(source, ""))]
    seen: set[str] = set()
    files, libraries = {}, set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in seen or top == "howdah":
            continue
        seen.add(name)
        module = _find(name)
        if module is None or (top in sys.stdlib_module_names and _is_pythons_own(module.file)):
            continue
        if module.file and top not in own and _is_installed(module.file):
            libraries.add(top)
            continue
        parent = name.rpartition(".")[0]
        waiting += [parent] if parent else []
        if module.file:
            files[_path_on_node(name, module)] = module.file
            package = getattr(sys.modules.get(name), "__package__", None) or (name if module.folders else parent)
            waiting += _imports(module.file.read_bytes(), package)
    return Found(dict(sorted(files.items())), sorted(libraries))


def _path_on_node(name: str, module: Module) -> str:
    assert module.file is not None
    if module.file.name.endswith((".pyc", *importlib.machinery.EXTENSION_SUFFIXES)):
        raise UsageError(
            f"The job imports {module.file}, which is compiled for this machine. "
            "Build it as a wheel for the nodes, and list that among the job's dependencies."
        )
    stem = (scripts.module_name(vars(sys.modules[name])) if name == "__main__" else name).replace(".", "/")
    return f"{stem}/__init__.py" if module.folders else f"{stem}.py"


def _is_pythons_own(file: Path | None) -> bool:
    """A helper may have a standard module's name, and must then hide it on the nodes as it does here."""
    return file is None or file.is_relative_to(Path(os.__file__).parent) or file.is_relative_to(sys.base_exec_prefix)


def _is_installed(file: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts) or any(
        file.is_relative_to(folder) and any(Path(folder).glob("*.dist-info")) for folder in sys.path if folder
    )


def _find(name: str) -> Module | None:
    parent = name.rpartition(".")[0]
    if loaded := sys.modules.get(name):
        file, folders = getattr(loaded, "__file__", None), getattr(loaded, "__path__", None)
    else:
        if not parent:
            spec = importlib.util.find_spec(name)
        elif (package := _find(parent)) and package.folders:
            # By its last name alone, since the full name of a namespace package needs its parent imported.
            spec = importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], package.folders)
        else:
            spec = None
        if spec is None:
            return None
        file, folders = spec.origin, spec.submodule_search_locations
    is_file = isinstance(file, str) and Path(file).is_file()
    return Module(Path(str(file)).absolute() if is_file else None, list(folders) if folders else None)


def _imports(source: str | bytes, package: str) -> Iterator[str]:
    """Every name that may be a module, wherever in the file it is imported."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Importing it will say so, if anything does import it.
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                for base in _absolute("." * level + (module or ""), package):
                    yield base
                    for alias in names:
                        members = getattr(sys.modules.get(base), "__all__", ()) if alias.name == "*" else [alias.name]
                        yield from (f"{base}.{member}" for member in members)
            case ast.Call(
                func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield from _absolute(name, package)


def _absolute(name: str, package: str) -> list[str]:
    try:
        return [importlib.util.resolve_name(name, package)] if name else []
    except ImportError:
        return []
