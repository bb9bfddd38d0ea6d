"""Writing a package, and checking it."""

from __future__ import annotations

import json
import os
import posixpath
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

import howdah
from howdah.conf.secrets import mask_text
from howdah.errors import HowdahError, UsageError
from howdah.packaging import layers, libraries, package_main, packages, requirements, start
from howdah.packaging.archives import Archive, cached_archive, digest_of, files_in, write_files, write_zip
from howdah.packaging.local_modules import local_modules
from howdah.packaging.packages import Manifest, Package
from howdah.packaging.targets import Target

_NEVER_IN_FOLDERS = (".git", ".env", "__pycache__")
_CHECK = """\
import importlib.util, json, sys
report, module, imported, *folders = sys.argv[1:]
sys.path[:0] = folders
from howdah.plan.modules import import_module
from howdah.tasks.failure import user_traceback
try:
    import_module(module)
except Exception as error:
    sys.exit(user_traceback(error) or str(error))
with open(report, "w") as file:
    json.dump([name for name in imported.split() if not importlib.util.find_spec(name)], file)
"""


class DeclaredFile(NamedTuple):
    module: str
    """The module that declares it."""
    path: str
    """Relative to that module's folder, with slashes."""


@dataclass(frozen=True)
class Contents:
    module: str
    job: str
    declared_files: Sequence[DeclaredFile]
    files: Mapping[str, Path]
    """From -files and -archives, by the name that the job opens."""
    unpacked_files: Sequence[str]


def build(contents: Contents, target: Target, output: Path) -> list[str]:
    """Returns the libraries that the job's code names but does not declare. If the check fails, nothing is written."""
    found = local_modules([contents.module])
    code, members = _job_members(contents, found.files)
    wanted = layers.declared_by([contents.module])
    if secret := next((each for each in wanted if mask_text(each) != each), None):
        raise UsageError(f"A package would store the password in {mask_text(secret)}. Keep it in ~/.netrc instead.")
    archives = _archives(wanted, target)
    manifest = Manifest(
        format=packages.FORMAT,
        howdah=howdah.__version__,
        module=contents.module,
        job=contents.job,
        python=target.python,
        platform=target.platform,
        requirements=wanted,
        libraries={each.name: libraries.archived(each.path) for each in archives if each.name != packages.RUNTIME},
        archives={each.name: each.digest for each in archives},
        code=code,
        members={name: digest_of(file) for name, file in sorted(members.items())},
        files={name: f"files/{name}/{file.name}" for name, file in contents.files.items()},
        unpacked_files=list(contents.unpacked_files),
    )
    members |= {f"archives/{each.name}.zip": each.path for each in archives}
    members |= {"__main__.py": Path(package_main.__file__), "howdah_start.py": Path(start.__file__)}
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".howdah-") as work:
        draft, members["manifest.json"] = Path(work, output.name), Path(work, "manifest.json")
        members["manifest.json"].write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
        write_zip(draft, members)
        missing = _check(Package(draft), found.libraries)
        draft.replace(output)
    return missing


def _archives(wanted: Sequence[str], target: Target) -> list[Archive]:
    """Without bytecode, which is not reproducible."""
    groups = {
        packages.TASK_LIBRARIES: requirements.of_howdah(requirements.TASK_LIBRARIES),
        packages.JOB_LIBRARIES: wanted,
        packages.CLIENT_LIBRARIES: requirements.of_howdah(requirements.CLIENT_LIBRARIES),
    }
    source = layers.runtime_source()
    return [cached_archive(packages.RUNTIME, source, lambda tree: write_files(tree, source))] + [
        cached_archive(name, (libraries.identity(pins), target), partial(libraries.install, pins, target))
        for name, pins in layers.lock(groups, target, libraries.installed(sys.path)).items()
    ]


def _job_members(contents: Contents, module_files: Mapping[str, Path]) -> tuple[str, dict[str, Path]]:
    """The code's folder, and all members. Side files keep their places beside the code, even those above it."""
    places = dict(module_files)
    for module, path in contents.declared_files:
        file = Path(sys.modules[module].__file__ or "").absolute()
        if place := next((name for name, other in module_files.items() if other == file), None):
            places |= _with_contents(posixpath.normpath(f"{place}/../{path}"), file.parent / path)
    code = "job" + "/_" * max((name.split("/").count("..") for name in places), default=0)
    members = {posixpath.normpath(f"{code}/{name}"): file for name, file in places.items()}
    for name, file in contents.files.items():
        members |= _with_contents(f"files/{name}/{file.name}", file)
    return code, members


def _with_contents(name: str, path: Path) -> dict[str, Path]:
    if path.is_file():
        return {name: path}
    if not path.is_dir():
        raise UsageError(f"The side file {os.path.normpath(path)} does not exist.")
    return {
        posixpath.normpath(f"{name}/{inner}"): file
        for inner, file in files_in(path).items()
        if not any(part in _NEVER_IN_FOLDERS or part.startswith(".env.") for part in inner.split("/"))
    }


def _check(package: Package, imported: Sequence[str]) -> list[str]:
    """Import the job with only what a task will have."""
    names = [name for name in package.manifest.archives if name != packages.CLIENT_LIBRARIES]
    folders = [package.job_folder() / package.manifest.code, *map(package.folder_for_this_machine, names)]
    with tempfile.TemporaryDirectory() as work:
        report = Path(work, "report.json")
        command = [sys.executable, "-I", "-S", "-c", _CHECK, str(report), package.manifest.module, " ".join(imported)]
        done = subprocess.run(
            [*command, *map(str, folders)], cwd=work, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if report.exists():
            return list(json.loads(report.read_bytes()))
    account = done.stderr.decode(errors="replace").rstrip().replace(f"{folders[0]}{os.sep}", "")
    raise HowdahError(
        f"The packaged job cannot be imported, so no package was written.\n{account}\n"
        "List each library under `dependencies`, in the job's `# /// script` header or in pyproject.toml, "
        "and each data file in the job's `files`."
    )
