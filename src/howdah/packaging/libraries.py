"""Choosing and fetching wheels for another machine, with uv."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from howdah.conf.secrets import mask_text
from howdah.errors import HowdahError
from howdah.packaging.archives import cached_folder, digest_of
from howdah.packaging.targets import Node, Target

# Scripts and records of the installation name this machine and its index. The rest only slows unpacking.
_UNWANTED = (
    *("bin", "Scripts", ".lock", "**/*.pyi", "numpy/**/tests", "numpy/_core/include"),
    *(f"*.dist-info/{name}" for name in ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_*.json")),
)


def installed(folders: Iterable[str | Path]) -> list[str]:
    """As name==version. The names of folders say that much, far sooner than importlib.metadata does."""
    return _versions(record.name for folder in filter(os.path.isdir, folders) for record in Path(folder).iterdir())


def archived(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as members:
        return _versions(name.partition("/")[0] for name in members.namelist())


def direct_references(requirements: Iterable[str]) -> dict[str, str]:
    """Those written as `name @ URL`, by name."""
    return {canonicalize_name(Requirement(each).name): each for each in requirements if Requirement(each).url}


def identity(pins: Sequence[str]) -> list[object]:
    """What decides the files that they install. A wheel on this machine may be built again under the same name."""
    urls = [urlsplit(Requirement(pin).url or "") for pin in pins]
    wheels = [Path(url2pathname(url.path)) for url in urls if url.scheme == "file"]
    return [*pins, *(digest_of(wheel) for wheel in wheels if wheel.is_file())]


def resolve(requirements: Sequence[str], target: Target, preferred: Sequence[str]) -> list[str]:
    """An exact version of each library needed: the preferred one, wherever that will do."""

    def fill(folder: Path) -> None:
        lock = folder / "requirements.txt"  # uv keeps the versions that it finds in its output file.
        lock.write_text("\n".join(pin for pin in preferred if " @ " not in pin), encoding="utf-8")
        _pip(["compile", "-", "--output-file", str(lock), "--no-header", "--no-annotate"], requirements, target)
        lines = [line.rstrip(" \\") for line in lock.read_text(encoding="utf-8").splitlines() if line[:1].isalnum()]
        (folder / "pins.json").write_text(json.dumps(lines), encoding="utf-8")
        lock.unlink()

    folder = cached_folder(("pins", requirements, target, preferred), fill)
    pins: list[str] = json.loads((folder / "pins.json").read_bytes())
    return pins


def install(pins: Sequence[str], target: Target, folder: Path) -> None:
    _pip(["install", "--requirement", "-", "--no-deps", "--target", str(folder)], pins, target)
    for path in [path for pattern in _UNWANTED for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def compile_bytecode(folder: Path, target: Target) -> None:
    """A node cannot write in an archive, so each task would compile every module again.

    Only the same version of Python can make the bytecode; without one here, the sources travel alone.
    """
    python = sys.executable
    if target.python != Node.here().python:
        python = _uv(
            ["python", "find", "--no-project", "--no-python-downloads", f"cpython{target.python}"]
        ).stdout.strip()
    if python:  # A file that does not compile fails where it is imported, if it ever is.
        options = ["-qq", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(folder)]
        subprocess.run([python, "-I", "-m", "compileall", *options, str(folder)], capture_output=True, check=False)


def _versions(folder_names: Iterable[str]) -> list[str]:
    found: dict[str, str] = {}
    for folder in folder_names:
        if folder.endswith(".dist-info"):
            name, _, version = folder.removesuffix(".dist-info").partition("-")
            found.setdefault(canonicalize_name(name), version)
    return sorted(f"{name}=={version}" for name, version in found.items() if version)


def _pip(arguments: Sequence[str], requirements: Sequence[str], target: Target) -> None:
    choice = ["--python", sys.executable, "--python-version", target.python, "--python-platform", target.platform]
    done = _uv(["pip", *arguments, *choice, "--only-binary", ":all:", "--quiet"], "\n".join(requirements))
    if done.returncode:
        raise HowdahError(
            f"Cannot get the job's libraries for {target}. uv says:\n{mask_text(done.stderr.rstrip())}\n"
            "Each dependency needs a wheel for that Python and platform. "
            "The index and certificates are uv's: set them in uv.toml, UV_DEFAULT_INDEX or SSL_CERT_FILE."
        )


def _uv(arguments: Sequence[str], text: str = "") -> subprocess.CompletedProcess[str]:
    from uv import find_uv_bin

    command = [find_uv_bin(), "--color", "never", *arguments]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", errors="replace", check=False)
