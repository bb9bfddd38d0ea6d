"""From a job and a configuration to the spec that a run follows."""

from __future__ import annotations

import copy
import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from howdah import formats
from howdah.conf import Configuration, Layer, keys
from howdah.errors import UsageError, brief
from howdah.fs import Storage, Uri
from howdah.job.checks import API_NAMES, check_job, own_classes
from howdah.job.declarations import Input, options_of
from howdah.job.job import Job
from howdah.plan import JobSpec, SideFile, Source
from howdah.plan.job_state import JobState
from howdah.shuffle.order import Descending


def compile_job(
    job: Job, conf: Configuration, extra_files: Sequence[SideFile] = (), *, is_first: bool = True, is_last: bool = True
) -> JobSpec:
    check_job(job)
    job = copy.copy(job)
    options = {name: getattr(job, name) for name in options_of(type(job))}
    conf = with_job_settings(conf, job)
    side_files = [*_declared_files(job), *_option_files(job), *extra_files]
    _check_side_files(side_files, Storage(conf))
    output_format = formats.output_format((is_last and conf.get(keys.OUTPUT_FORMAT)) or job.output_format)
    output_format.suffix(conf)
    is_named_by_caller = conf.layer(keys.JOB_NAME) >= (Layer.JOB if is_first and is_last else Layer.CALLER + 1)
    return JobSpec(
        name=conf[keys.JOB_NAME] if is_named_by_caller else job.job_name or type(job).__name__,
        state=JobState(job, _class_attributes(job)),
        conf=conf,
        options=options,
        sources=_sources(job, conf) if is_first else {"": _later_source(job)},
        output_format=output_format,
        reducers=_reducers(job, conf),
        descending=_descending(job),
        values_descending=_values_descending(job),
        total_order=bool(job.total_order),
        side_files=tuple(dict.fromkeys(side_files)),
    )


def with_job_settings(conf: Configuration, job: Job) -> Configuration:
    """A subclass's `conf` adds to its parents'."""
    for holder in [*reversed(own_classes(job)), job]:
        if "conf" in vars(holder):
            settings = vars(holder)["conf"]
            conf = conf.with_values(job.conf if isinstance(settings, property) else settings, "the job", Layer.JOB)
    return conf


def job_folder(kind: type) -> Path:
    """A notebook has no file, so its folder is the working one."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file).absolute().parent if file else Path.cwd()


def side_file(text: str, base: Path, *, is_archive: bool = False) -> SideFile:
    """`path` or `path#name`, local unless it has a scheme."""
    path, name = text, ""
    if "#" in text and not (base / text).exists():
        path, _, name = text.rpartition("#")
    uri = Uri.parse(path) or Uri.of_local(base / os.path.expanduser(path))
    if name and not Uri("", "", "/folder").contains(Uri("", "", "/folder") / name):
        raise UsageError(f"The name after # in {text} must stay inside the task's folder.")
    return SideFile(uri, name or uri.name, is_archive)


def _declared_files(job: Job) -> Iterator[SideFile]:
    """A relative path is opened as it was written, and by its last name too."""
    base = job_folder(next((owner for owner in own_classes(job) if "files" in vars(owner)), type(job)))
    for path in [job.files] if isinstance(job.files, str | os.PathLike) else job.files:
        file = side_file(os.fspath(path), base)
        yield file
        if file.name == file.uri.name and not os.path.isabs(path) and Uri.of_local(base).contains(file.uri):
            yield file._replace(name=Path(path).as_posix())


def _option_files(job: Job) -> Iterator[SideFile]:
    """Points each file option at the task's copy. A default is relative to the job's file, as `files` are."""
    for name, option in options_of(type(job)).items():
        if option.is_file and (path := getattr(job, name)):
            file = side_file(os.fspath(path), job_folder(type(job)) if path == option.default else Path.cwd())
            setattr(job, name, f"{name}.option/{file.name}")
            yield file._replace(name=getattr(job, name))


def _check_side_files(files: Sequence[SideFile], storage: Storage) -> None:
    by_name: dict[str, Uri] = {}
    for file in files:
        if storage.status(file.uri) is None:
            raise UsageError(
                f"The side file {file.uri.display} does not exist. "
                "A job's `files` are relative to its own file, and others to the working folder."
            )
        if by_name.setdefault(file.name, file.uri) != file.uri:
            raise UsageError(
                f"Two side files are named {file.name}: {by_name[file.name].display} and {file.uri.display}. "
                "Give one another name, as in path#name."
            )


def _class_attributes(job: Job) -> dict[tuple[type, str], Any]:
    return {
        (owner, name): value
        for owner in own_classes(job)
        for name, value in vars(owner).items()
        if not (name.startswith(("__", "_abc_")) or name in API_NAMES or callable(value) or hasattr(value, "__get__"))
    }


def _sources(job: Job, conf: Configuration) -> dict[str, Source]:
    sources = {}
    for name, declared in (job.inputs or {"": Input()}).items():
        chosen = declared.format or conf.get(keys.INPUT_FORMAT) or job.input_format
        sources[name] = Source(formats.input_format(chosen), _mapper(job, declared))
    return sources


def _later_source(job: Job) -> Source:
    if job.inputs:
        raise UsageError(f"{type(job).__name__} has its own inputs, so it can only be a chain's first step.")
    return Source(formats.Records(), _mapper(job, Input()))


def _mapper(job: Job, declared: Input) -> Any:
    mapper = declared.map
    if mapper is None:
        return next((name for name in ("map_batch", "map") if getattr(job, name, None)), None)
    name = mapper if isinstance(mapper, str) else getattr(mapper, "__name__", "")
    if isinstance(mapper, str) or any(vars(owner).get(name) is mapper for owner in own_classes(job)):
        if not callable(getattr(job, name, None)):
            raise UsageError(f"{type(job).__name__}.inputs names the mapper {name}, but the job has no such method.")
        return name
    if len(inspect.signature(mapper).parameters) == 3:  # Written like a method, outside the class.
        setattr(job, f"_mapper_{id(mapper)}", mapper.__get__(job))
        return f"_mapper_{id(mapper)}"
    return mapper


def _reducers(job: Job, conf: Configuration) -> int | Literal["auto"]:
    """A number in the job stands. `--reducers` sets the other steps; `-D` only those that say nothing at all."""
    if getattr(job, "reduce", None) is None and getattr(job, "reduce_batch", None) is None:
        return 0
    own = job.reducers
    if own is not None and own != "auto" and (type(own) is not int or own < 0):
        raise UsageError(f'{type(job).__name__}.reducers must be a whole number or "auto", not {brief(own)}.')
    if isinstance(own, int):
        return own
    if keys.REDUCERS in conf:
        key = keys.REDUCERS
    elif own is None and conf.layer(keys.REDUCES) > Layer.SITE_FILE:
        key = keys.REDUCES
    else:
        return own or 1
    return "auto" if conf[key] == "auto" else conf.integer(key)


def _descending(job: Job) -> Descending:
    flags = job.descending
    if isinstance(flags, bool):
        return flags
    if isinstance(flags, tuple | list) and flags and all(isinstance(flag, bool) for flag in flags):
        return tuple(flags)
    raise UsageError(
        f"{type(job).__name__}.descending must be True, or a flag for each field such as (False, True): "
        f"not {brief(flags)}."
    )


def _values_descending(job: Job) -> Descending | None:
    directions: dict[object, bool] = {True: False, "ascending": False, "descending": True}
    chosen = job.sort_values
    if not chosen:
        return False if getattr(job, "value_sort_key", None) else None
    try:
        return tuple(map(directions.__getitem__, chosen)) if isinstance(chosen, tuple | list) else directions[chosen]
    except (KeyError, TypeError):
        raise UsageError(
            f'{type(job).__name__}.sort_values must be True, "descending", or a direction for each field such as '
            f'("ascending", "descending"): not {brief(chosen)}.'
        ) from None
