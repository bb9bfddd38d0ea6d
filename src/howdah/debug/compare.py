"""Whether two results are the same, apart from rounding in floats, and where they first differ."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from howdah.debug.bench import Pair

_TOLERANCE = 1e-9
_LEFT_OF_ZERO = 1e-10
"""What rounding may leave of a sum that cancels."""
_DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")


class Difference(NamedTuple):
    key: Any
    first: list[Any]
    """The key's values in the first result."""
    second: list[Any]


def differences(first: Iterable[Pair], second: Iterable[Pair], *, values_ordered: bool = True) -> Iterator[Difference]:
    """Keys whose values differ, in the order in which they appear."""
    groups: dict[str, Difference] = {}
    for side, pairs in enumerate((first, second), 1):
        for key, value in pairs:
            groups.setdefault(identity(key), Difference(key, [], []))[side].append(value)
    for group in groups.values():
        if same(group.first, group.second):
            continue
        if values_ordered or not same(sorted(group.first, key=identity), sorted(group.second, key=identity)):
            yield group


def first_out_of_order(first: Sequence[Pair], second: Sequence[Pair]) -> int | None:
    return next((at for at, pair in enumerate(first) if not same(pair, second[at])), None)


def identity(item: object) -> str:
    """Equal for equal items, whether or not they can be hashed or compared."""
    return repr(_plain(item))


def same(first: object, second: object) -> bool:
    return _close(_plain(first), _plain(second))


def _close(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, float | int):
        return math.isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_LEFT_OF_ZERO) or (
            first != first and second != second
        )
    if isinstance(first, str) and isinstance(second, str) and first != second:
        return "." in first and _close(_with_floats(first), _with_floats(second))
    if isinstance(first, list | tuple) and type(first) is type(second):
        return len(first) == len(second) and all(map(_close, first, second))
    return bool(first == second)


def _with_floats(text: str) -> list[Any]:
    return [float(piece) if at % 2 else piece.encode(errors="replace") for at, piece in enumerate(_DECIMAL.split(text))]


def _plain(item: Any) -> Any:
    """Built of lists, tuples and things whose repr says all about them."""
    if item is None or type(item) in (str, int, float, bytes, bool):
        return item
    if isinstance(item, tuple | list):
        return (tuple if isinstance(item, tuple) else list)(map(_plain, item))
    if isinstance(item, Mapping):
        return "mapping", sorted(map(_plain, item.items()), key=lambda entry: repr(entry[0]))
    if isinstance(item, set | frozenset):
        return "set", sorted(map(_plain, item), key=repr)
    if hasattr(item, "tolist"):
        return _plain(item.tolist())
    if repr(item) == object.__repr__(item) or hasattr(item, "__dataclass_fields__"):
        return type(item).__name__, _plain(item.__getstate__())
    return type(item).__name__, repr(item)
