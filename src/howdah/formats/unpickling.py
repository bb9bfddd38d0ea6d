"""Loading pickles from a file that nobody has vouched for, without running code that the file chooses."""

from __future__ import annotations

import enum
import importlib
import io
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn

from howdah.lazy import np

_VALUE_TYPES = {
    "builtins": "bool bytearray bytes complex dict float frozenset int list range set slice str tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "ipaddress": "IPv4Address IPv4Interface IPv4Network IPv6Address IPv6Interface IPv6Network",
    "pathlib": "PosixPath PurePosixPath PureWindowsPath WindowsPath",
    "types": "SimpleNamespace",
    "uuid": "SafeUUID UUID",
    "zoneinfo": "ZoneInfo",
}
_PLAIN_NUMPY_KINDS = "biufcSUMm"
# Of a dtype's pickled state: its subarray, names, fields, size, alignment and flags.
_DTYPE_LAYOUT = slice(2, 8)


class Untrusted(Exception):
    """The pickle needs something that could run code. The message says what."""


def loads(data: bytes) -> Any:
    try:
        return _PlainUnpickler(io.BytesIO(data)).load()
    except Untrusted:
        return _CarefulUnpickler(io.BytesIO(data)).load()


class _PlainUnpickler(pickle.Unpickler):
    """Quick, for lists, dicts, sets and the like, which name no class."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise Untrusted


class _CarefulUnpickler(pickle._Unpickler):
    """The unpickler that is written in Python: only there can the setting of an object's state be checked."""

    stack: list[Any]

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if name in _VALUE_TYPES.get(package, "").split():
            return getattr(importlib.import_module(package), name)
        if (found := _STAND_INS.get((package, name)) or _own_class(module, name)) is None:
            raise Untrusted(f"{module}.{name}")
        return found

    def load_build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, type | FunctionType | enum.Enum):
            raise Untrusted(f"a change to {target!r}")
        # NumPy believes what it is told of a layout, and would read and write outside an array's memory.
        if isinstance(target, np.dtype) and state[_DTYPE_LAYOUT] != target.__reduce__()[2][_DTYPE_LAYOUT]:
            raise Untrusted("a NumPy type with a layout of its own")
        if isinstance(target, np.ndarray) and target.size:
            raise Untrusted("a change to a NumPy array")
        super().load_build()  # type: ignore[misc]

    dispatch = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: load_build}  # type: ignore[dict-item]


def _own_class(module: str, name: str) -> Any:
    """A class that the job's code defines, as opposed to one that it imports. Nothing is imported to find it.

    A script is `__main__` when Python runs it, and has its own name when Howdah does, so either stands for the other.
    """
    if found := _class_in(module, name):
        return found
    others = list(sys.modules) if module == "__main__" else ["__main__"] if module not in sys.modules else []
    candidates = {found for other in others if (found := _class_in(other, name))}
    return candidates.pop() if len(candidates) == 1 else None


def _class_in(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    if found is None or not _is_own_module(module):
        return None
    for part in name.split("."):
        found = vars(found).get(part)
        if not isinstance(found, type) or found.__module__ != module:
            return None
    return found


@cache
def _is_own_module(name: str) -> bool:
    """Whether a loaded module is neither Python's, nor Howdah's, nor in a folder of installed libraries."""
    if name == "__main__":
        return True
    package, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
    if file is None or package == "howdah" or package in sys.stdlib_module_names:
        return False
    folders = Path(file).parents
    if any(folder.name in ("site-packages", "dist-packages") for folder in folders):
        return False
    depth = name.count(".") + (Path(file).stem == "__init__")
    return not any(any(folder.glob("*.dist-info")) for folder in folders[: depth + 1])


def _attribute(owner: object, name: str) -> Any:
    """Time zones, and enums in some versions of Python, are pickled as calls of getattr."""
    if isinstance(owner, enum.EnumType):
        return owner[name]
    if name == "_unpickle" and owner is importlib.import_module("zoneinfo").ZoneInfo:
        return lambda key, _from_cache: owner(key)
    raise Untrusted(f"the attribute {name!r}")


def _dtype(code: str, *_flags: bool) -> Any:
    dtype = np.dtype(str(code), copy=True)
    if dtype.kind not in _PLAIN_NUMPY_KINDS:
        raise Untrusted("a NumPy array of objects or of records")
    return dtype


def _array(buffer: bytes, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Any:
    flat = np.frombuffer(bytearray(buffer), _dtype(dtype.str))
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


def _scalar(dtype: Any, data: bytes) -> Any:
    return _array(data, dtype, (), "C")[()] if data else _dtype(dtype.str).type()


def _empty_array(*_arguments: object) -> Any:
    return np.empty(0, np.int8)


_STAND_INS: dict[tuple[str, str], Callable[..., Any]] = {
    ("builtins", "getattr"): _attribute,
    ("numpy", "dtype"): _dtype,
    ("numpy", "_frombuffer"): _array,
    ("numpy", "scalar"): _scalar,
    ("numpy", "ndarray"): _empty_array,
    ("numpy", "_reconstruct"): _empty_array,
}
