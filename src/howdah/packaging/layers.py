"""Howdah and the libraries, as separate archives, so that a change in one leaves the others as they were."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import howdah
from howdah.errors import HowdahError
from howdah.packaging import libraries, requirements
from howdah.packaging.archives import Archive, cached_archive, files_in, write_files
from howdah.packaging.packages import JOB_LIBRARIES, RUNTIME, TASK_LIBRARIES, Package
from howdah.packaging.targets import Target
from howdah.plan.modules import package_of


def for_tasks(job_modules: Sequence[str], target: Target) -> list[Archive]:
    """A job from a package takes that package's libraries if they suit, so no index is needed."""
    source = runtime_source()
    runtime = _compiled(RUNTIME, source, lambda tree: write_files(tree, source), target)
    path = next(filter(None, map(package_of, job_modules)), None)
    package = Package(path) if path else None
    if package and _suits(package, target):
        return [runtime] + [
            _compiled(name, digest, partial(package.extract, name), target)
            for name, digest in package.manifest.archives.items()
            if name in (TASK_LIBRARIES, JOB_LIBRARIES)
        ]
    if package and not importlib.util.find_spec("uv"):
        raise HowdahError(
            f"{package.path} is for {package.target}, but the nodes need {target}. "
            f"Package the job again with --python-version {target.python} --platform {target.platform}."
        )
    wanted = package.manifest.requirements if package else declared_by(job_modules)
    groups = {TASK_LIBRARIES: requirements.of_howdah(requirements.TASK_LIBRARIES), JOB_LIBRARIES: wanted}
    return [runtime] + [
        _compiled(name, libraries.identity(pins), partial(libraries.install, pins, target), target)
        for name, pins in lock(groups, target, package.versions if package else libraries.installed(sys.path)).items()
    ]


def declared_by(job_modules: Iterable[str]) -> list[str]:
    files = {getattr(sys.modules.get(name), "__file__", None) for name in job_modules if not name.startswith("howdah.")}
    paths = [Path(file).absolute() if file and Path(file).is_file() else None for file in files]
    return sorted({each for path in paths for each in requirements.of_job(path)})


def lock(groups: Mapping[str, Sequence[str]], target: Target, preferred: Sequence[str]) -> dict[str, list[str]]:
    """Versions that suit all the groups at once. A library goes in the first group that needs it."""
    groups = {name: wanted for name, wanted in groups.items() if wanted}
    whole = libraries.resolve([each for wanted in groups.values() for each in wanted], target, preferred)
    left, locked = set(whole), {}
    for at, (name, wanted) in enumerate(groups.items(), 1):
        pins = left.intersection(whole if at == len(groups) else libraries.resolve(wanted, target, whole))
        left -= pins
        if pins:
            locked[name] = sorted(pins)
    return locked


def runtime_source() -> dict[str, bytes]:
    files = sorted(files_in(Path(howdah.__file__).parent).items())
    return {f"howdah/{name}": file.read_bytes() for name, file in files if "__pycache__" not in name}


def _suits(package: Package, target: Target) -> bool:
    for_older_linux = target._replace(platform=target.platform.replace("_2_28", "_2_17"))
    return package.target in (target, for_older_linux) and package.manifest.howdah == howdah.__version__


def _compiled(name: str, recipe: object, fill: Callable[[Path], object], target: Target) -> Archive:
    def fill_and_compile(tree: Path) -> None:
        fill(tree)
        libraries.compile_bytecode(tree, target)

    return cached_archive(name, (recipe, target, "compiled"), fill_and_compile)
