"""Calling a generator method on many records without making a generator for each.

Making, starting and ending a generator costs more than many a mapper's own work. So for a large task,

    def map(self, offset, line):                    def map(self, records):
        word = line.strip()            runs as          for offset, line in records:
        yield word, 1                                       word = None; del word
                                                            word = line.strip()
                                                            yield word, 1

with the method's own line numbers, globals and closure. A method for which that could make any difference, or whose
source is not what is running, is simply called.
"""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

WORTHWHILE_BYTES = 1 << 20
"""Of a task's input. Below this, compiling the loop takes longer than it saves."""

_RECORDS = "howdah records"
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")

Calls = Callable[[Iterable[Any], Iterable[Any]], Iterable[Iterable[Any]]]


def calls_of(method: Callable[..., Iterable[Any]], input_bytes: int) -> Calls:
    """`calls(keys, values)` gives iterables that, joined, hold what the method yields for each key and value."""
    function = getattr(method, "__func__", None)
    is_traced = sys.gettrace() is not None or sys.getprofile() is not None
    if input_bytes >= WORTHWHILE_BYTES and not is_traced and isinstance(function, FunctionType):
        code = _looping_code(function.__code__)
        if code is not None:
            loop = FunctionType(code, function.__globals__, closure=function.__closure__)
            job = method.__self__  # type: ignore[attr-defined]
            return lambda keys, values: [loop(job, zip(keys, values, strict=True))]
    return lambda keys, values: map(method, keys, values)


@lru_cache(maxsize=32)
def _looping_code(code: CodeType) -> CodeType | None:
    # A lambda or a lazy generator could outlive its record, and would then see a later record's variables.
    if code.co_cellvars and any(inner.co_name not in _COMPREHENSIONS for inner in _nested(code)):
        return None
    is_plain = not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) and not code.co_kwonlyargcount
    if not (is_plain and code.co_flags & inspect.CO_GENERATOR and code.co_argcount == 3):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("".join(linecache.getlines(code.co_filename)))
            if _compiled(module, code) != code:
                return None
            for node in ast.walk(module):
                if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == (
                    code.co_name,
                    code.co_firstlineno,
                ):
                    _make_loop(node, code)
                    return _compiled(ast.fix_missing_locations(module), code)
    except (SyntaxError, ValueError):
        pass
    return None


def _compiled(module: ast.Module, like: CodeType) -> CodeType | None:
    codes = _nested(compile(module, like.co_filename, "exec", dont_inherit=True))
    place = like.co_name, like.co_firstlineno
    return next((code for code in codes if (code.co_name, code.co_firstlineno) == place), None)


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _make_loop(function: ast.FunctionDef, code: CodeType) -> None:
    job, key, value = code.co_varnames[:3]
    if any(
        isinstance(node, ast.Name) and node.id == job and type(node.ctx) is not ast.Load for node in ast.walk(function)
    ):
        raise ValueError("it assigns to self")
    # Unbound again for each record, so that reading one too early still raises and never finds a stale value.
    own = [name for name in dict.fromkeys(code.co_varnames + code.co_cellvars) if name not in (job, key, value)]
    (loop,) = ast.parse(
        f"for {key}, {value} in _: " + (f"{' = '.join(own)} = None; del {', '.join(own)}" if own else "pass")
    ).body
    assert isinstance(loop, ast.For)
    loop.iter = ast.Name(_RECORDS, ast.Load())
    for node in ast.walk(loop):
        ast.copy_location(node, function)
    loop.body += map(_ReturnsAsContinues().visit, function.body)
    function.body = [loop]
    function.args = ast.arguments([], [ast.arg(job), ast.arg(_RECORDS)], None, [], [], None, [])


class _ReturnsAsContinues(ast.NodeTransformer):
    def __init__(self) -> None:
        self._loops = 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return node
        if isinstance(node, ast.Return):
            if self._loops or node.value:
                raise ValueError("no continue does what this return does")
            return ast.copy_location(ast.Continue(), node)
        is_loop = isinstance(node, ast.For | ast.While)
        self._loops += is_loop
        self.generic_visit(node)
        self._loops -= is_loop
        return node
