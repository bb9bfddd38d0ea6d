"""A step as bytes, for another process or another machine.

Importable classes travel by name. Those of a running script or notebook travel by value, with their source lines, so
that tracebacks still show them. Bytecode suits only one version of Python, so for another the script is imported.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import io
import linecache
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast

from howdah.errors import HowdahError, UsageError
from howdah.plan import modules, scripts
from howdah.plan.job_state import JobState
from howdah.plan.step import JobSpec, Step


class PackedStep(NamedTuple):
    modules: dict[str, str | None]
    """The jobs' modules and their files."""
    sources: dict[str, list[str]]
    payload: bytes
    """Two pickles: the step, then what to put in `__main__`."""


class Needs(NamedTuple):
    """What a job's pickle refers to."""

    modules: set[str]
    sources: list[str]
    """Of the code that travels by value."""


class _NeedsBytecode(Exception):
    """The message names a function that cannot be imported."""


class _Packer:
    """Pickles, and notes what it meets. `by_name` is the script's name on a node that can take no bytecode."""

    def __init__(self, *, by_name: str = "", is_leaving: bool = False, sends_data_classes: bool = True) -> None:
        self.by_name, self.is_leaving, self.sends_data_classes = by_name, is_leaving, sends_data_classes
        self.modules: set[str] = set()
        self.sources: dict[str, list[str]] = {}
        self.script: dict[str, Any] = {}
        """The globals of the script's functions. In a process that has taken a run over, `__main__` is another."""
        self.script_globals: dict[str, object] = {}
        """Those that the functions use."""

    def dumps(self, *items: object) -> bytes:
        import cloudpickle

        script_classes: dict[str, type] = {}  # Values of these classes are pickled by name.
        reduce = self._reduce

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, item: object) -> Any:
                if isinstance(item, type) and item.__module__ == "__main__" and item.__qualname__ == item.__name__:
                    script_classes[item.__name__] = item
                return reduce(item) or super().reducer_override(item)

        stream = io.BytesIO()
        pickler = Pickler(stream)
        pickler.dump(items)
        pickler.dump(dict(script_classes))
        return stream.getvalue()

    def dumps_with_state(self, spec: JobSpec, wrap: Callable[[JobSpec], object], *extra: object) -> bytes:
        def dumps(state: Any) -> bytes:
            own = dataclasses.replace(spec, state=JobState(state[0], state[1], is_disposable=True), options={})
            return self.dumps(wrap(own), *extra, _script_data_classes(self.dumps) if self.sends_data_classes else [])

        try:
            return dumps((spec.state.job, spec.state.shared))
        except _NeedsBytecode:
            raise
        except Exception:
            state = spec.state.copied(lambda part: self.dumps(part) and part)
            try:
                return dumps(state)
            except Exception as error:
                raise UsageError(f"A format or mapper of {spec.name} cannot be sent to its tasks: {error}.") from None

    def _reduce(self, item: object) -> Any:
        if isinstance(item, CodeType):  # cloudpickle would drop the file's name.
            if self.by_name:
                raise _NeedsBytecode(f"{item.co_qualname} ({item.co_filename}, line {item.co_firstlineno})")
            self.sources[item.co_filename] = linecache.getlines(item.co_filename)
            return marshal.loads, (marshal.dumps(item),)
        if isinstance(item, Path) and self.is_leaving:  # Its class differs between systems and versions of Python.
            return _path, (item.as_posix(),)
        if isinstance(item, FunctionType) and item.__globals__.get("__name__") == "__main__":
            self.script = item.__globals__
            self.script_globals |= scripts.globals_used_by(item)
        if isinstance(item, ModuleType):
            self.modules.add(item.__name__)
        elif isinstance(item, type | FunctionType) and isinstance(item.__module__, str):
            self.modules.add(item.__module__)
            if self.by_name and item.__module__ == "__main__" and "<" not in item.__qualname__:
                return scripts.find, (self.by_name, item.__qualname__)
        return None


def pack(step: Step) -> PackedStep:
    """For another process on this machine."""
    return _pack(step, _Packer())


def unpack(packed: PackedStep) -> Step:
    """For one task, in a process whose `__main__` is Howdah's own."""
    for file, lines in packed.sources.items():
        linecache.cache[file] = sum(map(len, lines)), None, lines, file
    for name, path in packed.modules.items():
        modules.import_module(name, path)
    with modules.loading("a module that the job uses"):
        unpickler = pickle.Unpickler(io.BytesIO(packed.payload))
        step, script_globals, _ = unpickler.load()
        vars(sys.modules["__main__"]).update(unpickler.load(), **script_globals)
    return cast(Step, step)


def survey(specs: Sequence[JobSpec]) -> Needs:
    packer = _Packer()
    for spec in specs:
        packer.dumps_with_state(spec, lambda own: own)
    return Needs(packer.modules, ["".join(lines) for lines in packer.sources.values()])


def ship(step: Step, other_python: str | None = None) -> bytes:
    """For a node that has the job's bundle. `other_python` is its version, if that is not this one's."""
    packer = _Packer(is_leaving=True, sends_data_classes=not other_python)
    packed = _pack(step, packer)
    if other_python and packer.sources:
        try:
            script = packer.script or vars(sys.modules["__main__"])
            if "__main__" in packer.modules:
                scripts.check_importable(script)
            importer = _Packer(by_name=scripts.module_name(script), is_leaving=True, sends_data_classes=False)
            packed = _pack(step, importer, packer.script_globals)
        except (_NeedsBytecode, scripts.NotImportable) as error:
            problem = str(error)
            if isinstance(error, _NeedsBytecode):
                problem = f"{error} cannot be imported by name. Define it with `def`, at the top level of its file"
            raise UsageError(
                f"The nodes have Python {other_python} and this is {sys.version_info[0]}.{sys.version_info[1]}, so "
                f"they must import {step.spec.name} from its file. But {problem}, or use one Python at both ends."
            ) from None
    return pickle.dumps(packed._replace(modules=dict.fromkeys(packed.modules)))


def unship(data: bytes) -> Step:
    try:
        return unpack(pickle.loads(data))
    except ModuleNotFoundError as error:
        import socket

        raise HowdahError(
            f"The node {os.environ.get('NM_HOST') or socket.gethostname()} has no module {error.name}. List its "
            "package under `dependencies`, in the job's `# /// script` header or in pyproject.toml."
        ).with_traceback(error.__traceback__) from None


def _pack(step: Step, packer: _Packer, script_globals: dict[str, object] | None = None) -> PackedStep:
    payload = packer.dumps_with_state(step.spec, lambda own: dataclasses.replace(step, spec=own), script_globals or {})
    names = {kind.__module__ for kind in (*step.companions, type(step.spec.state.job))} - {"__main__"}
    files = {name: getattr(sys.modules[name], "__file__", None) for name in sorted(names) if name in sys.modules}
    return PackedStep(files, packer.sources, payload)


def _path(text: str) -> Path:
    return Path(text)


def _script_data_classes(dumps: Any) -> list[type]:
    """A job may meet values of these in its input without naming them."""
    found = []
    for kind in list(vars(sys.modules["__main__"]).values()):
        is_own = isinstance(kind, type) and kind.__module__ == "__main__"
        if is_own and (issubclass(kind, tuple | enum.Enum) or hasattr(kind, "__dataclass_fields__")):
            with contextlib.suppress(Exception):
                dumps(kind)
                found.append(kind)
    return found
