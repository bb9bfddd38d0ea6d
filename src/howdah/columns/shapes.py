"""Shapes: the kinds of object that fit in typed columns with no change to their type or value.

A shape is a leaf's code, or a tuple of shapes. Every leaf is one column, in which null stands for None.
Whatever fits no such shape has the shape PICKLED.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime
from functools import cache
from typing import Any, TypeAlias

from howdah.lazy import pl

Shape: TypeAlias = "str | tuple[Shape, ...]"

STR, INT, FLOAT, BOOL, BYTES, DATE, DATETIME, NONE, PICKLED = "sifbydtnp"
LEAF_TYPES: dict[str, type] = {
    STR: str,
    INT: int,
    FLOAT: float,
    BOOL: bool,
    BYTES: bytes,
    DATE: date,
    DATETIME: datetime,
    NONE: type(None),
}
_CODES = {kind: code for code, kind in LEAF_TYPES.items()}
MAX_LEAVES = 32
_MAX_DEPTH = 4


def shape_of(item: object, depth: int = 0) -> Shape:
    if type(item) is tuple:
        if not 0 < len(item) <= MAX_LEAVES or depth == _MAX_DEPTH:
            return PICKLED
        fields = tuple([shape_of(field, depth + 1) for field in item])
        return PICKLED if PICKLED in fields or len(leaves(fields)) > MAX_LEAVES else fields
    if type(item) is datetime and (item.tzinfo is not None or item.fold):
        return PICKLED
    return _CODES.get(type(item), PICKLED)


def unify(first: Shape, second: Shape) -> Shape | None:
    """The shape that holds items of both, if they differ only where one has nothing but None."""
    if first == second:
        return first
    if isinstance(first, str) and isinstance(second, str):
        if PICKLED in (first, second):
            return None
        return second if first == NONE else first if second == NONE else None
    if isinstance(first, str) or isinstance(second, str) or len(first) != len(second):
        return None
    fields = [shape for pair in zip(first, second, strict=True) if (shape := unify(*pair))]
    return tuple(fields) if len(fields) == len(first) else None


def leaves(shape: Shape) -> str:
    """One code for each column."""
    return shape if isinstance(shape, str) else "".join(map(leaves, shape))


def leaf_values(item: Any, shape: Shape) -> Iterator[Any]:
    if isinstance(shape, str):
        yield item
    else:
        for field, field_shape in zip(item, shape, strict=True):
            yield from leaf_values(field, field_shape)


def assemble(shape: Shape, columns: Iterator[list[Any]]) -> list[Any]:
    """The items whose leaves are in the next columns."""
    if isinstance(shape, str):
        return next(columns)
    return list(zip(*[assemble(field, columns) for field in shape], strict=True))


def spell(shape: Shape) -> str:
    """A shape as text, such as "(is)"."""
    return shape if isinstance(shape, str) else f"({''.join(map(spell, shape))})"


@cache
def read_spelling(text: str) -> Shape:
    open_tuples: list[list[Shape]] = [[]]
    for mark in text:
        if mark == "(":
            open_tuples.append([])
        else:
            shape = tuple(open_tuples.pop()) if mark == ")" else mark
            open_tuples[-1].append(shape)
    return open_tuples[0][0]


@cache
def dtype(code: str) -> pl.DataType:
    return {
        STR: pl.String(),
        INT: pl.Int64(),
        FLOAT: pl.Float64(),
        BOOL: pl.Boolean(),
        BYTES: pl.Binary(),
        DATE: pl.Date(),
        DATETIME: pl.Datetime("us"),
        NONE: pl.Boolean(),
        PICKLED: pl.Binary(),
    }[code]
