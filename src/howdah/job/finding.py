"""Finding the job that `file.py`, `file.py:Class`, `module:Class`, a package or a built-in name stands for."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from types import ModuleType

from howdah.errors import HowdahError, UsageError, did_you_mean
from howdah.job.chains import Chain
from howdah.job.job import Job
from howdah.plan import modules

BUILT_IN = ("grep", "sort", "wordcount")
PACKAGE_SUFFIX = ".pyz"
Target = type[Job] | Job | Chain


def find_job(text: str) -> Target:
    module, name = locate_job(text)
    return jobs_in(module)[name]


def jobs_in(module: ModuleType) -> dict[str, Target]:
    return {name: found for name, found in vars(module).items() if _is_job(found)}


def locate_job(text: str) -> tuple[ModuleType, str]:
    """The job's module, and its name there."""
    location, colon, name = text.rpartition(":")
    if not colon or os.path.isfile(text) or not name.isidentifier():
        location, name = text, ""
    module, recorded = _import(location)
    jobs = jobs_in(module)
    name = name or recorded or _main_job(module, jobs, location)
    if name not in jobs:
        problem = f"{name} in {location} is not a subclass of howdah.Job." if hasattr(module, name) else ""
        raise UsageError(
            f"{problem or f'{location} has no job named {name}.'}{did_you_mean(name, jobs)} "
            f"Its jobs are: {', '.join(jobs) or 'none'}."
        )
    return module, name


def import_failure(location: str, error: Exception) -> HowdahError:
    from howdah.tasks.failure import summary, user_traceback

    account = summary(error) if isinstance(error, SyntaxError) else user_traceback(error)
    return HowdahError(f"Could not import {location}.\n{account.rstrip()}")


def _import(location: str) -> tuple[ModuleType, str]:
    """Also gives the name of the main job, if a package records one."""
    if location in BUILT_IN:
        return modules.import_module(f"howdah.builtin.{location}"), ""
    is_module = not location.endswith((".py", PACKAGE_SUFFIX)) and all(map(str.isidentifier, location.split(".")))
    try:
        if os.path.isfile(location) and location.endswith(PACKAGE_SUFFIX):
            from howdah.packaging.packages import Package

            package = Package(Path(location))
            return package.import_module(), package.manifest.job
        if os.path.isfile(location) and (location.endswith(".py") or "." not in os.path.basename(location)):
            return modules.import_job_file(Path(location)), ""
        if is_module and not os.path.isfile(location):
            sys.path.insert(0, os.getcwd())
            return modules.import_module(location), ""
    except HowdahError:
        raise
    except Exception as error:
        if not (isinstance(error, ModuleNotFoundError) and f"{location}.".startswith(f"{error.name}.")):
            raise import_failure(location, error) from None
    nearby = [str(file) for file in Path(location).parent.glob("*.py")]
    raise UsageError(
        f"Cannot find the job {location}.{did_you_mean(location, [*BUILT_IN, *nearby])} "
        f"JOB is file.py, file.py:Class, module:Class, a package, or one of {', '.join(BUILT_IN)}."
    )


def _is_job(found: object) -> bool:
    return isinstance(found, Job | Chain) or (isinstance(found, type) and issubclass(found, Job) and found is not Job)


def _main_job(module: ModuleType, jobs: dict[str, Target], location: str) -> str:
    """The one whose `main` the file calls; else the only one that is neither a step nor a parent of another."""
    source = Path(module.__file__).read_bytes() if module.__file__ and os.path.isfile(module.__file__) else b""
    called = {name.decode() for name in re.findall(rb"(?m)^[ \t]*(\w+)\.main\(", source)} & jobs.keys()
    own = {name: job for name, job in jobs.items() if not isinstance(job, type) or job.__module__ == module.__name__}
    used = {type(step) for job in own.values() if isinstance(job, Job | Chain) for step in job._steps()}
    used.update(parent for job in own.values() if isinstance(job, type) for parent in job.__mro__[1:])
    candidates: list[str] = sorted(called) or [name for name, job in (own or jobs).items() if job not in used]
    is_whole = len(called) == 1 or not re.search(rb"chain\(.*\)\.main\(", source)
    if len({id(jobs[name]) for name in candidates}) == 1 and is_whole:
        return candidates[0]
    if not jobs:
        raise UsageError(f"{location} defines no job. Write a subclass of howdah.Job with a map or a reduce method.")
    raise UsageError(
        f"{location} has several jobs: {', '.join(own or jobs)}. Name one, as in {location}:{next(iter(own or jobs))}. "
        "To run a chain of them, give it a name in the file: pipeline = howdah.chain(...)."
    )
