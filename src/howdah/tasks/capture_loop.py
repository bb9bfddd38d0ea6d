"""The innermost loop of every task, written out for each shape of key and value.

For keys that are strings and values that are (int, str), it is in effect:

    for pair in pairs:
        key, value = pair
        if type(key) is str or key is None:
            k0.append(key)
        else:
            odd_key(key, pair)
        if type(value) is tuple and len(value) == 2 and (type(a := value[0]) is int or a is None) and ...:
            v0.append(a); v1.append(b)
        else:
            odd_value(value, pair)

The source is made from shapes alone, never from data.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from howdah.columns import shapes
from howdah.columns.pickling import PROTOCOL
from howdah.columns.shapes import Shape

_TEMPLATE = """
def capture(pairs, check_pair, odd_key, odd_value, {columns}, type=type, len=len, tuple=tuple, str=str, int=int):
    for pair in pairs:
        {check}
        try:
            key, value = pair
        except (TypeError, ValueError):
            check_pair(pair)
        {key}
        {value}
"""
_NEW_LINE = "\n        "


@lru_cache(maxsize=256)
def capture_loop(key: Shape, value: Shape, *, shuffled: bool) -> Callable[..., None]:
    """Its last arguments are one list for each leaf of the key, then of the value."""
    # A string of two letters unpacks like a pair. Where the halves must differ in type, the checks below catch that.
    needs_check = key == value or shapes.PICKLED in (key, value)
    source = _TEMPLATE.format(
        columns=", ".join(_columns("key", key) + _columns("value", value)),
        check="if type(pair) is not tuple: check_pair(pair)" if needs_check else "",
        key=_NEW_LINE.join(_store("key", key, is_sorted=shuffled)),
        value=_NEW_LINE.join(_store("value", value, is_sorted=False)),
    )
    namespace: dict[str, Any] = {"dumps": pickle.dumps, **{kind.__name__: kind for kind in shapes.LEAF_TYPES.values()}}
    exec(compile(source, "<howdah capture>", "exec"), namespace)
    return namespace["capture"]  # type: ignore[no-any-return]


def _columns(side: str, shape: Shape) -> list[str]:
    return [f"{side}s{at}" for at in range(len(shapes.leaves(shape)))]


def _store(side: str, shape: Shape, *, is_sorted: bool) -> list[str]:
    odd = f"odd_{side}({side}, pair)"
    if shape == shapes.PICKLED:
        return [odd] if is_sorted else [f"try: {side}s0.append(dumps({side}, {PROTOCOL}))", f"except Exception: {odd}"]
    variables: list[str] = []
    test = _test(side, side, shape, variables, is_sorted)
    appends = (f"{column}.append({name})" for column, name in zip(_columns(side, shape), variables, strict=True))
    return [f"if {test}: {'; '.join(appends)}", f"else: {odd}"]


def _test(name: str, source: str, shape: Shape, variables: list[str], is_sorted: bool) -> str:
    """A condition that holds if `source` has the shape. It leaves each leaf in a variable, and lists those."""
    first_use = name if name == source else f"({name} := {source})"
    if isinstance(shape, tuple):
        fields = (_test(f"{name}_{at}", f"{name}[{at}]", field, variables, is_sorted) for at, field in enumerate(shape))
        return " and ".join([f"type({first_use}) is tuple", f"len({name}) == {len(shape)}", *fields])
    variables.append(name)
    if shape == shapes.NONE:
        return f"{first_use} is None"
    test = f"type({first_use}) is {shapes.LEAF_TYPES[shape].__name__}"
    if shape == shapes.FLOAT and is_sorted:
        test += f" and {name} == {name}"
    if shape == shapes.DATETIME:
        test += f" and {name}.tzinfo is None and not {name}.fold"
    return f"({test} or {name} is None)"
