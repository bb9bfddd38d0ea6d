"""Calling a generator method on many records without making a generator for each.

Making, starting and ending a generator costs more than many a mapper's own work. So for a large task,

    def map(self, offset, line):                    def map(self, keys, values):
        word = line.strip()            runs as          for offset, line in zip(keys, values):
        yield word, offset                                  word = None; del word
                                                            word = line.strip()
                                                            yield word, offset

with the method's own line numbers, globals and closure, and with its yields inlined once their layout is known. A
method for which that could make any difference, or whose source is not what is running, is simply called.
"""

from __future__ import annotations

import ast
import dis
import inspect
import linecache
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from howdah.tasks.capture import Capture
from howdah.tasks.capture_loop import Layout
from howdah.tasks.inlining import can_inline, hidden, inlined

WORTHWHILE_BYTES = 1 << 20
"""Of a task's input. Below this, compiling the loop takes longer than it saves."""

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
_SEES_VARIABLES = frozenset({"locals", "vars", "dir", "eval", "exec", "breakpoint", "set_trace"})
_LOOP, _RECORDS, _ROOM = map(hidden, ("loop", "records", "room"))

Calls = Callable[[Iterable[Any], Iterable[Any]], Iterable[Iterable[Any]]]


def calls_of(method: Callable[..., Iterable[Any]], input_bytes: int, capture: Capture, *, takes_keys: bool) -> Calls:
    """`calls(keys, values)` gives iterables that bring `capture` what the method yields for each key and value.

    Each is taken just before it is used. Without `takes_keys`, keys that the method ignores are left untaken.
    """
    function = getattr(method, "__func__", None)
    is_traced = sys.gettrace() is not None or sys.getprofile() is not None
    if input_bytes < WORTHWHILE_BYTES or is_traced or not isinstance(function, FunctionType):
        return lambda keys, values: map(method, keys, values)
    if (plain := _looping_code(function.__code__, None, takes_keys)) is None:
        return calls_of(method, 0, capture, takes_keys=True)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    has_keys = function.__code__.co_varnames[1] in plain.co_varnames + plain.co_cellvars

    def calls(keys: Iterable[Any], values: Iterable[Any]) -> Iterable[Iterable[Any]]:
        code, lane, defaults = plain, capture.lane, None
        if lane and can_inline(lane.layout) and (inlining := _looping_code(function.__code__, lane.layout, takes_keys)):
            code, defaults, cells[_ROOM] = inlining, lane.arguments, lane.room
        loop = FunctionType(code, function.__globals__, None, defaults, tuple(cells[name] for name in code.co_freevars))
        return [loop(method.__self__, zip(keys, values, strict=True) if has_keys else values)]  # type: ignore[attr-defined]

    return calls


@lru_cache(maxsize=256)
def _looping_code(code: CodeType, layout: Layout | None, takes_keys: bool) -> CodeType | None:
    # A lambda or a lazy generator could outlive its record, and would then see a later record's variables.
    if code.co_cellvars and any(inner.co_name not in _COMPREHENSIONS for inner in _nested(code)):
        return None
    is_plain = not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) and not code.co_kwonlyargcount
    if not (is_plain and code.co_flags & inspect.CO_GENERATOR and code.co_argcount == 3):
        return None
    if _SEES_VARIABLES.intersection(code.co_names):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse("".join(linecache.getlines(code.co_filename)))
            if _compiled(module, code, code.co_name) != code:
                return None
            place = code.co_name, code.co_firstlineno
            for node in ast.walk(module):
                if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == place:
                    _make_loop(node, code, layout, takes_keys)
                    looping = _compiled(ast.fix_missing_locations(module), code, _LOOP)
                    return looping and _renamed(looping, looping.co_qualname, code).replace(co_name=code.co_name)
    except (SyntaxError, ValueError):
        pass
    return None


def _compiled(module: ast.Module, like: CodeType, name: str) -> CodeType | None:
    codes = _nested(compile(module, like.co_filename, "exec", dont_inherit=True))
    place = name, like.co_firstlineno
    return next((code for code in codes if (code.co_name, code.co_firstlineno) == place), None)


def _renamed(code: CodeType, prefix: str, like: CodeType) -> CodeType:
    """Profiles and errors then show the method's own name, for the functions within it too."""
    constants = (_renamed(each, prefix, like) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(
        co_qualname=like.co_qualname + code.co_qualname.removeprefix(prefix), co_consts=tuple(constants)
    )


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _make_loop(function: ast.FunctionDef, code: CodeType, layout: Layout | None, takes_keys: bool) -> None:
    """The method becomes a function that encloses the loop, since only so can the loop share `room`."""
    job, key, value = code.co_varnames[:3]
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    if any(name.id == job and type(name.ctx) is not ast.Load for name in names):
        raise ValueError("it assigns to self")
    # Within a class, the compiler puts the class's name before one that starts with two underscores.
    takes_keys = takes_keys or any(name.id == key or name.id.startswith("__") for name in names)
    target = f"{key}, {value}" if takes_keys else value
    # Unbound again for each record, so that reading one too early still raises and never finds a stale value.
    # From Python 3.12 a comprehension's variables are listed too, and one may share its name with a global.
    others = {step.argval for step in dis.get_instructions(code) if step.opname.endswith("_GLOBAL")}
    others.update((job, key, value), code.co_freevars)
    own = [name for name in dict.fromkeys(code.co_varnames + code.co_cellvars) if name not in others]
    reset = f"{' = '.join(own)} = None; del {', '.join(own)}" if own else "pass"
    inner: Any = ast.parse(f"def _():\n nonlocal _\n for {target} in _: {reset}").body[0]
    shared, loop = inner.body
    inner.name, shared.names, loop.iter.id = _LOOP, [_ROOM], _RECORDS
    inner.args.args = [ast.arg(name) for name in (job, _RECORDS, *map(hidden, layout.names() if layout else ()))]
    for node in ast.walk(inner):
        ast.copy_location(node, function)
    loop.body += _LoopBody(layout).generic_visit(ast.Module(function.body, [])).body  # type: ignore[attr-defined]
    if not layout:
        inner.body.remove(shared)
    function.name, function.body = hidden("enclosure"), [inner]
    function.args = ast.arguments([], [ast.arg(_ROOM)], None, [], [], None, [])


class _LoopBody(ast.NodeTransformer):
    def __init__(self, layout: Layout | None) -> None:
        self._layout = layout
        self._loops = 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return node
        if isinstance(node, ast.Return):
            if self._loops or node.value:
                raise ValueError("no continue does what this return does")
            return ast.copy_location(ast.Continue(), node)
        if self._layout and isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield):
            return inlined(node, self._layout)
        is_loop = isinstance(node, ast.For | ast.While)
        self._loops += is_loop
        self.generic_visit(node)
        self._loops -= is_loop
        return node
