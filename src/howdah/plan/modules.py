"""Importing a job's file without running the driver code in it."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType

packages: dict[Path, Path] = {}
"""The package files that jobs have been loaded from, by the folders that they were unpacked in."""
_loading: list[str] = []


def package_of(module: str) -> Path | None:
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return next((package for folder, package in packages.items() if file.is_relative_to(folder)), None)


def being_loaded() -> str | None:
    """The job's file or module, while Howdah is importing it. A run must not start then."""
    return _loading[-1] if _loading else None


@contextmanager
def loading(name: str) -> Iterator[None]:
    _loading.append(name)
    try:
        yield
    finally:
        _loading.pop()


def import_job_file(file: Path) -> ModuleType:
    """Import as `python file.py` would see it, or as part of its package if it is in one."""
    file = file.resolve()
    root, parts = file.parent, [file.stem]
    while (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    for folder in dict.fromkeys([str(root), str(file.parent)]):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    name = ".".join(parts)
    if "." in file.stem or (len(parts) == 1 and _names_another_module(name, file)):
        name = f"howdah_job_{file.stem.replace('.', '_')}"
    return import_module(name, str(file))


def import_module(name: str, file: str | None = None) -> ModuleType:
    """By its name if that leads to the file, and else from the file."""
    if name in sys.modules:
        return sys.modules[name]
    with loading(file or name):
        if file is None or _origin(name) == file:
            return importlib.import_module(name)
        spec = importlib.util.spec_from_loader(name, importlib.machinery.SourceFileLoader(name, file))
        assert spec is not None
        assert spec.loader is not None
        parts = name.split(".")
        for depth in range(1, len(parts)):  # Pickle imports a dotted name's parents, which a test module may not have.
            if not _origin(parent := ".".join(parts[:depth])):
                sys.modules.setdefault(parent, ModuleType(parent))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        return module


def add_shipped_folder(folder: str, origins: Mapping[str, str]) -> None:
    """Import a job's modules from a node's copy. Tracebacks name the user's own files, which `origins` gives."""

    class Loader(importlib.machinery.SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            origin = origins.get(Path(self.path).relative_to(folder).as_posix(), self.path)
            source = importlib.util.decode_source(self.get_data(self.path))
            linecache.cache[origin] = len(source), None, [f"{line}\n" for line in source.split("\n")], origin
            return compile(source, origin, "exec", dont_inherit=True)

    def finder(path: str) -> importlib.machinery.FileFinder:
        if not (path + os.sep).startswith(folder + os.sep):
            raise ImportError(path)
        return importlib.machinery.FileFinder(path, (Loader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, folder)


def _names_another_module(name: str, file: Path) -> bool:
    return name in sys.stdlib_module_names or (name in sys.modules and _origin(name) != str(file))


def _origin(name: str) -> str | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return (spec.origin or "namespace") if spec else None
