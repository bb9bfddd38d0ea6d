"""The innermost loop of every task, written out for each shape of key and value.

For keys that are strings and values that are (int, str), it is in effect:

    for pair in pairs:
        key, value = pair
        if type(key) is str or key is None:
            keys0.append(key)
        else:
            odd_key(key, pair)
        if type(value) is tuple and len(value) == 2 and (type(a := value[0]) is int or a is None) and ...:
            values0.append(a); values1.append(b)
        else:
            odd_value(value, pair)
        if not room:
            break
        room -= 1

The source is made from shapes alone, never from data.
"""

from __future__ import annotations

import pickle
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from howdah.columns import shapes
from howdah.columns.pickling import PROTOCOL
from howdah.columns.shapes import Shape

_TEMPLATE = """
def enclose(room):
  def capture(pairs, check_pair, odd_key, odd_value, {names}):
    nonlocal room
    for pair in pairs:
        {check}
        try:
            key, value = pair
        except (TypeError, ValueError):
            check_pair(pair)
        {key}
        {value}
        if not room:
            break
        room -= 1
  return capture
"""
_NEW_LINE = "\n        "
_HELPERS = {
    "dumps": pickle.dumps,
    "len": len,
    **{kind.__name__: kind for kind in (type, tuple, *shapes.LEAF_TYPES.values())},
}


class Layout(NamedTuple):
    key: Shape
    value: Shape
    is_shuffled: bool

    def columns(self, side: str) -> list[str]:
        """The names of the lists for the leaves of "key" or "value"."""
        return [f"{side}s{at}" for at in range(len(shapes.leaves(getattr(self, side))))]

    def names(self) -> list[str]:
        """All that generated code needs, in the order of `Lane.arguments`."""
        return [*self.columns("key"), *self.columns("value"), *_HELPERS]


class Lane:
    """The lists that pairs of one layout go to. Whoever has `room` may append a pair, and counts it down."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.room = CellType(0)
        self.keys: list[list[Any]] = [[] for _ in layout.columns("key")]
        self.values: list[list[Any]] = [[] for _ in layout.columns("value")]
        self.arguments = *self.keys, *self.values, *_HELPERS.values()
        self.loop = FunctionType(_loop_code(layout), globals(), None, self.arguments, (self.room,))
        """Takes one pair more than there is room for."""


def fits(name: str, source: str, shape: Shape, leaves: list[str], *, is_sorted: bool) -> str:
    """A condition that holds if `source` has the shape. It leaves each leaf in a variable, and lists those."""
    first_use = name if name == source else f"({name} := {source})"
    if isinstance(shape, tuple):
        fields = (
            fits(f"{name}_{at}", f"{name}[{at}]", field, leaves, is_sorted=is_sorted) for at, field in enumerate(shape)
        )
        return " and ".join([f"type({first_use}) is tuple", f"len({name}) == {len(shape)}", *fields])
    leaves.append(name)
    if shape == shapes.NONE:
        return f"{first_use} is None"
    test = f"type({first_use}) is {shapes.LEAF_TYPES[shape].__name__}"
    if shape == shapes.FLOAT and is_sorted:
        test += f" and {name} == {name}"
    if shape == shapes.DATETIME:
        test += f" and {name}.tzinfo is None and not {name}.fold"
    return f"({test} or {name} is None)"


def appends(columns: list[str], leaves: list[str]) -> str:
    return "; ".join(f"{column}.append({leaf})" for column, leaf in zip(columns, leaves, strict=True))


@lru_cache(maxsize=256)
def _loop_code(layout: Layout) -> CodeType:
    # A string of two letters unpacks like a pair. Where the halves must differ in type, the checks below catch that.
    needs_check = layout.key == layout.value or shapes.PICKLED in (layout.key, layout.value)
    source = _TEMPLATE.format(
        names=", ".join(layout.names()),
        check="if type(pair) is not tuple: check_pair(pair)" if needs_check else "",
        key=_NEW_LINE.join(_store(layout, "key", is_sorted=layout.is_shuffled)),
        value=_NEW_LINE.join(_store(layout, "value", is_sorted=False)),
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, "<howdah capture>", "exec"), namespace)
    return namespace["enclose"](0).__code__  # type: ignore[no-any-return]


def _store(layout: Layout, side: str, *, is_sorted: bool) -> list[str]:
    shape, odd = getattr(layout, side), f"odd_{side}({side}, pair)"
    if shape == shapes.PICKLED:
        return [odd] if is_sorted else [f"try: {side}s0.append(dumps({side}, {PROTOCOL}))", f"except Exception: {odd}"]
    leaves: list[str] = []
    test = fits(side, side, shape, leaves, is_sorted=is_sorted)
    return [f"if {test}: {appends(layout.columns(side), leaves)}", f"else: {odd}"]
