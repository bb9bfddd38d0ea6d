"""Things that a job declares in its class body."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar, overload

from howdah.errors import UsageError

T = TypeVar("T")
_REQUIRED: Any = object()


class Option(Generic[T]):
    """A setting of a job: `min_length = Option(3)` gives `--min-length`, `Job(min_length=5)` and `self.min_length`.

    Without a default it is required. Its type is that of the default, unless `type` or an annotation gives one.
    With `file=True` it names a side file, and `open(self.name)` works on every runner.
    """

    name: str

    @overload
    def __init__(
        self: Option[Any],
        default: None,
        *,
        type: Callable[[str], Any] | None = None,
        help: str = "",
        file: bool = False,
    ) -> None: ...
    @overload
    def __init__(
        self, default: T, *, type: Callable[[str], Any] | None = None, help: str = "", file: bool = False
    ) -> None: ...
    @overload
    def __init__(self, *, type: Callable[[str], T], help: str = "") -> None: ...
    @overload
    def __init__(self: Option[str], *, help: str = "", file: bool = False) -> None: ...
    def __init__(
        self, default: Any = _REQUIRED, *, type: Callable[[str], Any] | None = None, help: str = "", file: bool = False
    ) -> None:
        self.is_required = default is _REQUIRED
        self.default: Any = None if self.is_required else default
        self.type = type
        self.help = help
        self.is_file = file

    @property
    def flag(self) -> str:
        return flag_of(self.name)

    @property
    def is_list(self) -> bool:
        return isinstance(self.default, list | tuple | set)

    @property
    def parser(self) -> Callable[[str], Any]:
        """Makes the value, or one item of a list, from its text."""
        example = next(iter(self.default), None) if self.is_list else self.default
        return self.type or (str if example is None else getattr(example, "fromisoformat", type(example)))

    def __set_name__(self, owner: builtins.type, name: str) -> None:
        self.name = name
        if self.type is None:
            import inspect

            annotation = inspect.get_annotations(owner).get(name)
            spelling = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
            self.type = {"int": int, "float": float, "bool": bool, "str": str}.get(spelling)

    @overload
    def __get__(self, job: None, owner: builtins.type) -> Self: ...
    @overload
    def __get__(self, job: object, owner: builtins.type) -> T: ...
    def __get__(self, job: object, owner: builtins.type) -> Self | T:
        if job is None:
            return self
        if self.is_required:
            raise UsageError(
                f"{owner.__name__} needs its option {self.name}. Give {self.flag} on the command line, "
                f"or {owner.__name__}({self.name}=...) in Python."
            )
        value: T = vars(job).setdefault(self.name, copy.copy(self.default))
        return value


@dataclass(frozen=True)
class Input:
    """One of a job's `inputs`. `map` is a method, its name or a plain function; by default, the job's `map`."""

    map: Callable[..., Iterable[Any] | None] | str | None = None
    format: Any = None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def options_of(kind: type) -> dict[str, Option[Any]]:
    """A subclass may give an option a new default by plain assignment."""
    found: dict[str, Option[Any]] = {}
    for owner in reversed(kind.__mro__):
        for name, value in vars(owner).items():
            if isinstance(value, Option):
                found[name] = value
            elif name in found:
                found[name] = copy.copy(found[name])
                found[name].default, found[name].is_required = value, False
    return found
