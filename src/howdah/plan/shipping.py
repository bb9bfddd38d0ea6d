"""A step as bytes, for another process.

Importable classes travel by name. Those of a running script or notebook travel by value, with their source lines, so
that tracebacks still show them.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import io
import linecache
import marshal
import pickle
import sys
from types import CodeType
from typing import Any, NamedTuple

from howdah.errors import UsageError
from howdah.plan import modules
from howdah.plan.job_state import JobState
from howdah.plan.step import Step


class PackedStep(NamedTuple):
    modules: dict[str, str | None]
    """The jobs' modules and their files."""
    sources: dict[str, list[str]]
    payload: bytes
    """Two pickles: the step, then the script's classes."""


def pack(step: Step) -> PackedStep:
    import cloudpickle

    sources: dict[str, list[str]] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def __init__(self, stream: io.BytesIO) -> None:
            super().__init__(stream)
            self.script_classes: list[type] = []

        def reducer_override(self, item: object) -> Any:
            if isinstance(item, CodeType):  # cloudpickle would drop the file's name.
                sources[item.co_filename] = linecache.getlines(item.co_filename)
                return marshal.loads, (marshal.dumps(item),)
            if isinstance(item, type) and item.__module__ == "__main__" and item.__qualname__ == item.__name__:
                self.script_classes.append(item)
            return super().reducer_override(item)

    def dumps(*items: object) -> bytes:
        stream = io.BytesIO()
        pickler = Pickler(stream)
        pickler.dump(items)
        pickler.dump(list(pickler.script_classes))
        return stream.getvalue()

    def dumps_with(state: Any) -> bytes:
        spec = dataclasses.replace(step.spec, state=JobState(state[0], state[1], is_disposable=True), options={})
        return dumps(dataclasses.replace(step, spec=spec), _script_data_classes(dumps))

    try:
        payload = dumps_with((step.spec.state.job, step.spec.state.shared))
    except Exception:
        state = step.spec.state.copied(lambda part: dumps(part) and part)
        try:
            payload = dumps_with(state)
        except Exception as error:
            raise UsageError(f"A format or mapper of {step.spec.name} cannot be sent to its tasks: {error}.") from None
    names = {kind.__module__ for kind in (*step.companions, type(step.spec.state.job))} - {"__main__"}
    files = {name: getattr(sys.modules[name], "__file__", None) for name in sorted(names) if name in sys.modules}
    return PackedStep(files, sources, payload)


def unpack(packed: PackedStep) -> Step:
    """For one task, in a process whose `__main__` is Howdah's own."""
    for file, lines in packed.sources.items():
        linecache.cache[file] = sum(map(len, lines)), None, lines, file
    for name, path in packed.modules.items():
        modules.import_module(name, path)
    with modules.loading("a module that the job uses"):
        unpickler = pickle.Unpickler(io.BytesIO(packed.payload))
        step: Step = unpickler.load()[0]
        for kind in unpickler.load():  # Values of these classes are pickled by name.
            setattr(sys.modules["__main__"], kind.__name__, kind)
    return step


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
