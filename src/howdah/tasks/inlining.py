"""Storing a pair where it is yielded, which saves leaving the generator and coming back.

For keys that are strings and values that are integers, `yield word, len(word)` becomes:

    key = word; value = len(word)
    if room and (type(key) is str or key is None) and (type(value) is int or value is None):
        room -= 1; keys0.append(key); values0.append(value)
    else:
        yield key, value

So whatever is unusual, and the end of each chunk, is still left to `Capture`.
"""

from __future__ import annotations

import ast
from typing import Any

from howdah.columns import shapes
from howdah.columns.shapes import Shape
from howdah.tasks.capture_loop import Layout, appends, fits


def hidden(name: str) -> str:
    """A variable's name that no job can have."""
    return f"howdah {name}"


def can_inline(layout: Layout) -> bool:
    return shapes.PICKLED not in (layout.key, layout.value)


def inlined(statement: ast.Expr, layout: Layout) -> list[ast.stmt]:
    """What stands for a statement that is only a yield."""
    assert isinstance(statement.value, ast.Yield)
    sides = _fields(statement.value.value, 2)
    if sides is None:
        return [statement]
    parts = _Parts()
    key = parts.add("key", sides[0], layout.key, is_sorted=layout.is_shuffled)
    value = parts.add("value", sides[1], layout.value, is_sorted=False)
    store = appends(layout.columns("key") + layout.columns("value"), parts.leaves)
    source = "".join(f"{name} = 0\n" for name in parts.expressions)
    source += f"if {' and '.join(['room', *parts.tests])}: room -= 1; {store}\nelse: yield {key}, {value}"
    statements = ast.parse(source).body
    for node in (node for each in statements for node in ast.walk(each)):
        ast.copy_location(node, statement)
        if isinstance(node, ast.Name):
            node.id = hidden(node.id)
    assignment: Any
    for assignment, expression in zip(statements, parts.expressions.values(), strict=False):
        assignment.value = expression
    return statements


class _Parts:
    """A yield's expressions, each with a variable. A tuple that is spelt out there is never made."""

    def __init__(self) -> None:
        self.expressions: dict[str, ast.expr] = {}
        self.tests: list[str] = []
        self.leaves: list[str] = []

    def add(self, name: str, expression: ast.expr, shape: Shape, *, is_sorted: bool) -> str:
        """Returns source that gives the expression's value."""
        if isinstance(shape, tuple) and (fields := _fields(expression, len(shape))):
            names = [self.add(f"{name}_{at}", field, shape[at], is_sorted=is_sorted) for at, field in enumerate(fields)]
            return f"({', '.join(names)},)"
        self.expressions[name] = expression
        test = fits(name, name, shape, self.leaves, is_sorted=is_sorted)
        if not (isinstance(expression, ast.Constant) and shapes.shape_of(expression.value) == shape):
            self.tests.append(test)
        return name


def _fields(expression: ast.expr | None, count: int) -> list[ast.expr] | None:
    if isinstance(expression, ast.Tuple) and len(expression.elts) == count:
        return None if any(isinstance(field, ast.Starred) for field in expression.elts) else expression.elts
    return None
