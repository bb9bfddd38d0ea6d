"""Checking a map task's keys against each other and against the job's annotations."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

from howdah.columns import Items
from howdah.errors import JobError, brief
from howdah.shuffle import keys
from howdah.shuffle.key_types import KeyTypes, signature, witnesses


class KeyRules:
    def __init__(self, job: Any) -> None:
        self.types = KeyTypes()
        self._forms: set[object] = set()
        self._declared = list(_declared_key_types(job))

    def check(self, key: Any) -> Any:
        key = keys.checked(key)
        form = signature(key)
        if form not in self._forms:
            for method, declared in self._declared:
                if not _matches(key, declared):
                    raise JobError(
                        f"The key {brief(key)} is of type {type(key).__name__}, but the annotation of {method} says "
                        f"{inspect.formatannotation(declared)}. Convert the key, or correct the annotation."
                    )
            self.types.add(key)
            self._forms.add(form)
        return key

    def check_distinct(self, distinct: Items) -> None:
        for key in witnesses(distinct):
            self.types.add(self.check(key))


def _declared_key_types(job: Any) -> Iterator[tuple[str, Any]]:
    """`map` declares them as `-> Iterator[tuple[Key, Value]]`, and `reduce` by its first parameter."""
    if not getattr(job, "inputs", None):
        yielded = typing.get_args(_hints(getattr(job, "map", None)).get("return"))
        if yielded and typing.get_origin(yielded[0]) is tuple and typing.get_args(yielded[0]):
            yield "map", typing.get_args(yielded[0])[0]
    for method in ("combine", "reduce"):
        function = getattr(job, method, None)
        if hints := _hints(function):
            first = next(iter(inspect.signature(function).parameters))  # type: ignore[arg-type]
            if first in hints:
                yield method, hints[first]


def _hints(function: Callable[..., Any] | None) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function) if inspect.ismethod(function) else {}
    except (NameError, AttributeError, TypeError):  # It names something that only type checkers import.
        return {}


def _matches(key: Any, declared: Any) -> bool:
    """False only where the annotation certainly excludes the key."""
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if origin in (typing.Union, types.UnionType):
        return any(_matches(key, choice) for choice in arguments)
    if origin is tuple:
        if not isinstance(key, tuple):
            return False
        fields = arguments[:1] * len(key) if arguments[1:] == (...,) else arguments
        return not fields or (len(fields) == len(key) and all(map(_matches, key, fields)))
    if declared is float:
        return isinstance(key, int | float)
    is_checkable = isinstance(declared, type) and declared.__module__ in ("builtins", "datetime")
    return not is_checkable or isinstance(key, declared)
