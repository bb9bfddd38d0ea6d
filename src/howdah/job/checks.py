"""The classic mistakes in a job's class, found before any work."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CodeType
from typing import Any

from howdah.errors import UsageError, brief, did_you_mean
from howdah.job.declarations import Input, Option, options_of
from howdah.job.job import Job
from howdah.job.settings import RESERVED
from howdah.reducers import Top
from howdah.tasks.expressions import as_expressions
from howdah.tasks.vectorised import built_in

METHODS = {
    "map": ("key", "value"),
    "combine": ("key", "values"),
    "reduce": ("key", "values"),
    "map_batch": ("frame",),
    "reduce_batch": ("frame",),
    "map_setup": (),
    "map_cleanup": (),
    "reduce_setup": (),
    "reduce_cleanup": (),
    "sort_key": ("key",),
    "value_sort_key": ("value",),
    "partition_key": ("key",),
    "partition": ("key", "reducers"),
}
API_NAMES = frozenset(METHODS).union(name for name in dir(Job) if not name.startswith("_"))
_NEED_REDUCE = (
    "combine reduce_setup reduce_cleanup reducers descending sort_key sort_values value_sort_key "
    "partition partition_key total_order"
).split()
_OTHER_TOOLS_NAMES = {
    "mapper": "map",
    "reducer": "reduce",
    "combiner": "combine",
    "partitioner": "partition",
    "mapper_init": "map_setup",
    "mapper_final": "map_cleanup",
    "reducer_init": "reduce_setup",
    "reducer_final": "reduce_cleanup",
    "setup": "map_setup or reduce_setup",
    "cleanup": "map_cleanup or reduce_cleanup",
    "num_reducers": "reducers",
    "num_reduce_tasks": "reducers",
    "reverse": "descending",
}
_FORMS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "job_name": (lambda name: isinstance(name, str | None), '"Sales"'),
    "conf": (lambda conf: isinstance(conf, Mapping), '{"key": "value"}'),
    "files": (lambda files: isinstance(files, str | os.PathLike) or _all_are(files, str | os.PathLike), '["a.txt"]'),
    "inputs": (
        lambda inputs: isinstance(inputs, Mapping) and _all_are(inputs.values(), Input),
        '{"name": howdah.Input(map=...)}',
    ),
}


def check_job(job: Job) -> None:
    name = type(job).__name__
    for check in (_reserved_options, _declarations, _reducer_words, _misspellings, _signatures, _conflicts):
        for problem in check(job):
            raise UsageError(f"{name} {problem}")


def own_classes(job: Job) -> list[type]:
    return [owner for owner in type(job).__mro__ if owner not in Job.__mro__]


def _all_are(items: object, kind: Any) -> bool:
    return isinstance(items, Collection) and all(isinstance(item, kind) for item in items)


def _reserved_options(job: Job) -> Iterator[str]:
    for name in options_of(type(job)).keys() & (RESERVED | API_NAMES):
        yield f"has an option named {name}, and Howdah uses that name. Rename the option."


def _declarations(job: Job) -> Iterator[str]:
    for name, (fits, example) in _FORMS.items():
        value = inspect.getattr_static(job, name)
        if not (hasattr(value, "__get__") or fits(value)):  # A property may need options that are not set yet.
            yield f"must give {name} as in {name} = {example}, not {brief(value)}."


def _reducer_words(job: Job) -> Iterator[str]:
    for name in ("combine", "reduce"):
        declared = getattr(job, name, None)
        if declared is Top:
            yield f"has {name} = howdah.Top, which takes how many values to keep, as in howdah.Top(10)."
        for function, word in ((sum, "Sum"), (min, "Min"), (max, "Max"), (len, "Count")):
            if declared is function:
                yield f"has Python's own {declared.__name__} as its {name}. Write reduce = howdah.{word}."


def _misspellings(job: Job) -> Iterator[str]:
    """A name that is nearly one of Howdah's, and that none of the job's own code uses, would silently do nothing."""
    members = {name: member for owner in own_classes(job) for name, member in vars(owner).items()}
    missing = API_NAMES - members.keys()
    used = {name for member in members.values() for name in _names_used_by(member)}
    used.update(getattr(source.map, "__name__", str(source.map)) for source in job.inputs.values())
    used.update(getattr(members[name], "__name__", "") for name in API_NAMES & members.keys())
    for name, member in members.items():
        if name.startswith("_") or name in API_NAMES or name in used or isinstance(member, Option):
            continue
        meant = _OTHER_TOOLS_NAMES.get(name.lower())
        if meant == "reduce" and not callable(member):
            meant = "reducers"
        hint = f" Did you mean {meant}?" if meant else did_you_mean(name.lower(), missing, cutoff=0.82)
        if hint and meant not in members:
            yield f"defines {name}, which Howdah never uses.{hint} If not, start its name with _."


def _names_used_by(member: Any) -> Iterator[str]:
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    code = getattr(inspect.unwrap(function), "__code__", None) if inspect.isfunction(function) else function
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from [constant] if isinstance(constant, str) else _names_used_by(constant)


def _signatures(job: Job) -> Iterator[str]:
    for name, parameters in METHODS.items():
        method = getattr(job, name, None)
        if name in ("combine", "reduce") and (as_expressions(method) or built_in(method)):
            continue
        if method is not None:
            try:
                inspect.signature(method).bind(*parameters)
            except TypeError:
                yield f"must define {name} as: def {name}({', '.join(['self', *parameters])})."
            except ValueError:  # A built-in, such as len, may have no signature.
                continue


def _conflicts(job: Job) -> Iterator[str]:
    def has(name: str) -> bool:
        found = getattr(job, name, None)
        return found is not None and not (isinstance(found, int) and not found)

    for method in ("map", "reduce"):
        if has(method) and has(f"{method}_batch"):
            yield f"has both {method} and {method}_batch. Keep one, or turn one off with `{method} = None`."
    reducer, combiner = (built_in(getattr(job, name, None)) for name in ("reduce", "combine"))
    if reducer and has("combine") and type(combiner) is not type(reducer):
        yield f"has a combine, but howdah.{type(reducer).__name__} combines by itself. Remove combine."
    if combiner and not reducer and not combiner.can_only_combine:
        yield f"has howdah.{type(combiner).__name__} as its combiner, which would change the result. Use it as reduce."
    if not has("reduce") and not has("reduce_batch"):
        for name in filter(has, _NEED_REDUCE):
            yield f"has {name} but no reduce, so it has no shuffle for that to act on. Define reduce, or remove {name}."
    ways_to_partition = list(filter(has, ("total_order", "partition", "partition_key")))
    if len(ways_to_partition) > 1:
        yield f"has both {' and '.join(ways_to_partition[:2])}, and each decides a key's reducer. Keep one."
    for owner in own_classes(job):
        if "combine" in vars(owner):
            combine = vars(owner)["combine"]
            if combine is not None and combine is getattr(owner, "reduce", None) and combine is not type(job).reduce:
                yield (
                    f"overrides reduce, but inherits `combine = reduce` from {owner.__name__}, so the old reduce would "
                    "still run as its combiner. Say which you want: `combine = None`, `combine = reduce` or "
                    f"`combine = {owner.__name__}.reduce`."
                )
            break
