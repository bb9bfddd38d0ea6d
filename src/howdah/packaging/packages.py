"""Reading a package: one .pyz file with a job and all that it needs. docs/packaging.md has the layout."""

from __future__ import annotations

import json
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType

import msgspec

from howdah.errors import UsageError
from howdah.fs import Uri
from howdah.packaging import libraries
from howdah.packaging.archives import cached_folder
from howdah.packaging.package_main import unzip
from howdah.packaging.targets import Node, Target
from howdah.plan import SideFile, modules

FORMAT = 1
RUNTIME = "howdah-runtime"
TASK_LIBRARIES = "howdah-libraries"
JOB_LIBRARIES = "howdah-dependencies"
CLIENT_LIBRARIES = "howdah-client"


class Manifest(msgspec.Struct, frozen=True):
    format: int
    howdah: str
    module: str
    job: str
    """The main job's name in the module."""
    python: str
    platform: str
    requirements: list[str]
    """As the job declared them."""
    libraries: dict[str, list[str]]
    """Each archive's libraries, as name==version."""
    archives: dict[str, str]
    """Each archive's digest."""
    code: str
    """The folder that modules are imported from."""
    members: dict[str, str]
    """The digest of each module and side file."""
    files: dict[str, str]
    """The members given with -files or -archives, by the names that the job opens."""
    unpacked_files: list[str]
    """The names of those given with -archives."""


class Package:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with self._open() as package:
            stored = json.loads(package.read("manifest.json"))
            if stored["format"] != FORMAT:
                raise UsageError(
                    f"{path} has format {stored['format']}, and this Howdah reads format {FORMAT}. "
                    f"Run it with `python3 {path}`, or upgrade Howdah."
                )
            self.manifest = msgspec.convert(stored, Manifest)
        self.target = Target(self.manifest.python, self.manifest.platform)

    @property
    def versions(self) -> list[str]:
        return sorted(pin for pins in self.manifest.libraries.values() for pin in pins)

    def job_folder(self) -> Path:
        """The modules and side files, unpacked."""

        def fill(folder: Path) -> None:
            with self._open() as package:
                unzip(package, list(self.manifest.members), str(folder))

        return cached_folder(self.manifest, fill)

    def side_files(self) -> Iterator[SideFile]:
        for name, member in self.manifest.files.items():
            yield SideFile(Uri.of_local(self.job_folder() / member), name, name in self.manifest.unpacked_files)

    def extract(self, archive: str, folder: Path) -> None:
        with self._open() as package, package.open(f"archives/{archive}.zip") as stream:
            inner = zipfile.ZipFile(stream)
            unzip(inner, inner.namelist(), str(folder))

    def folder_for_this_machine(self, archive: str) -> Path:
        """One archive, unpacked; or, if it was built for another machine, this one's builds of the same versions."""
        here = Node.here()
        if archive == RUNTIME or here.fits(self.target):
            return cached_folder(self.manifest.archives[archive], partial(self.extract, archive))
        direct = libraries.direct_references(self.manifest.requirements)
        pins = [direct.get(pin.partition("==")[0], pin) for pin in self.manifest.libraries[archive]]
        return cached_folder((pins, here.target), partial(libraries.install, pins, here.target))

    def import_module(self) -> ModuleType:
        """Into this process, which has Howdah and its own libraries already."""
        folder = self.job_folder()
        if JOB_LIBRARIES in self.manifest.archives:
            sys.path.insert(0, str(self.folder_for_this_machine(JOB_LIBRARIES)))
        sys.path.insert(0, str(folder / self.manifest.code))
        modules.packages[folder] = self.path
        return modules.import_module(self.manifest.module)

    def listing(self) -> Iterator[str]:
        manifest = self.manifest
        yield f"Job: {manifest.module}:{manifest.job}"
        yield f"For: {self.target}, with Howdah {manifest.howdah}"
        yield "Files:"
        with self._open() as package:
            for name in manifest.members:
                shown = os.path.relpath(name, manifest.code) if name.startswith("job/") else name
                yield f"  {Path(shown).as_posix()} ({package.getinfo(name).file_size:,} bytes)"
        titles = {JOB_LIBRARIES: "The job's libraries", TASK_LIBRARIES: "Howdah's libraries for tasks"}
        for archive, pins in manifest.libraries.items():
            yield titles.get(archive, "Howdah's libraries for the command line") + ":"
            yield from (f"  {pin}" for pin in pins)

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as package:
                yield package
        except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"{self.path} is damaged, or was not made by `howdah package` ({error}). Copy or make it again."
            ) from None
