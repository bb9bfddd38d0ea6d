"""`howdah package`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from howdah.cli.generic import conf_options, file_options, launch_from
from howdah.cli.reporting import notice, say
from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.job import Chain, Job
from howdah.job.compiler import job_folder, side_file
from howdah.job.declarations import options_of
from howdah.job.finding import PACKAGE_SUFFIX, Target, jobs_in, locate_job
from howdah.packaging import building, targets
from howdah.packaging.packages import Package


@click.command(params=[*conf_options(), *file_options()])
@click.argument("job")
@click.option("-o", "--output", metavar="FILE.pyz", help="By default, the job's file name with .pyz.")
@click.option("--list", "lists", is_flag=True, help="Show what is in the package. JOB may be a package.")
@click.option("--python-version", metavar="3.N", help="The nodes' Python; by default the cluster's, or this one.")
@click.option("--platform", metavar="NAME", help="The nodes' platform, such as aarch64-manylinux_2_28.")
def command(
    job: str, output: str | None, lists: bool, python_version: str | None, platform: str | None, **generic: Any
) -> None:
    """Write JOB, its modules, side files and dependencies, and Howdah itself, as one file.

    Run that with `howdah run job.pyz INPUT... OUTPUT`, or where only Python is installed, with
    `python3 job.pyz INPUT... OUTPUT`.
    """
    if PACKAGE_SUFFIX in (Path(job).suffix, Path(job.rpartition(":")[0]).suffix):
        if not lists:
            raise UsageError(f"{job} is a package already. Add --list to see what is in it.")
        return _list(Path(job))
    launch = launch_from(generic)
    module, name = locate_job(job)
    file = Path(module.__file__ or name)
    path = Path(output or file.stem + PACKAGE_SUFFIX)
    if path.suffix != PACKAGE_SUFFIX or not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: a package's name ends in {PACKAGE_SUFFIX}, and its folder must exist.")
    conf = launch.configuration(file.parent).with_values(
        {targets.PYTHON_VERSION: python_version, targets.PLATFORM: platform}
    )
    target = targets.target_for(conf, _cluster(conf))
    declared = list(dict.fromkeys(each for found in jobs_in(module).values() for each in _declared_files(found)))
    files = _given([*launch.files, *launch.archives])
    contents = building.Contents(module.__name__, name, declared, files, list(_given(launch.archives)))
    for library in building.build(contents, target, path):
        _note(f"The job's code imports {library}, which is not among its dependencies. A task that needs it will fail.")
    notice(f"Wrote {path} ({path.stat().st_size / 1e6:.0f} MB): {name}, for {target}.")
    return _list(path) if lists else None


def _list(path: Path) -> None:
    say("\n".join(Package(path).listing()))


def _note(text: str) -> None:
    notice(f"Warning: {text}")


def _cluster(conf: Configuration) -> str:
    from howdah.runners.yarn.rest import resource_manager_urls

    try:
        return resource_manager_urls(conf)[0]
    except UsageError:
        if keys.CLUSTER in conf:
            raise
        return ""


def _declared_files(found: Target) -> Iterator[building.DeclaredFile]:
    """A job's `files`, and the defaults of its file options. A class need not be one that can be made."""
    steps: Sequence[Job | type[Job]] = found.steps if isinstance(found, Chain) else [found]
    for job in steps:
        kind = job if isinstance(job, type) else type(job)
        owner = next((each for each in kind.__mro__ if "files" in vars(each) and each is not Job), kind)
        files: Any = kind().files if isinstance(job.files, property) else job.files
        declared = [(owner, path) for path in ([files] if isinstance(files, str | os.PathLike) else files)]
        declared += [(kind, each.default) for each in options_of(kind).values() if each.is_file and each.default]
        for holder, path in declared:
            base = job_folder(holder)
            uri = side_file(os.fspath(path), base).uri
            is_fixed = os.path.isabs(os.path.expanduser(path))
            if uri.is_local and (not is_fixed or Path(uri.local_path).is_relative_to(base)):
                yield building.DeclaredFile(holder.__module__, Path(os.path.relpath(uri.local_path, base)).as_posix())
            elif uri.is_local:
                _note(
                    f"The side file {path} has an absolute path, so it is left out. It must exist where the job is run."
                )


def _given(paths: Sequence[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in (side_file(path, Path.cwd()) for path in paths):
        if not file.uri.is_local:
            raise UsageError(f"Only local files go in a package. Give {file.uri.display} when you run it.")
        if files.setdefault(file.name, Path(file.uri.local_path)) != Path(file.uri.local_path):
            raise UsageError(f"Two side files are named {file.name}. Give one another name, as in path#name.")
    return files
