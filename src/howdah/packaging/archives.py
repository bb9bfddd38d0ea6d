"""Zip files that depend only on their contents, each made once and then kept in the cache."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from howdah import home

_UNUSED_SECONDS = 30 * 24 * 3600


class Archive(NamedTuple):
    name: str
    """The folder that it is unpacked as."""
    path: Path
    digest: str
    is_reusable: bool = True
    """Other runs are likely to need the same one."""


def cached_folder(recipe: object, fill: Callable[[Path], object]) -> Path:
    """The folder that `fill` makes. Whatever decides its contents must be in the recipe's repr."""
    store = home.cache_folder() / "packaging-1"
    folder = store / hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
    if not folder.is_dir():
        store.mkdir(exist_ok=True)
        _drop_unused(store)
        with tempfile.TemporaryDirectory(dir=store) as work:
            draft = Path(work, "draft")
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process has just made the same.
                    raise
    os.utime(folder)
    return folder


def cached_archive(name: str, recipe: object, fill: Callable[[Path], object]) -> Archive:
    """An archive of the folder that `fill` makes."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as tree:
            fill(Path(tree))
            write_zip(folder / "draft", files_in(Path(tree)))
        (folder / "draft").rename(folder / f"{name}-{digest_of(folder / 'draft')}.zip")

    (path,) = cached_folder((name, recipe), build).glob("*.zip")
    return Archive(name, path, path.stem.rpartition("-")[2])


def files_in(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_zip(path: Path, members: Mapping[str, Path]) -> None:
    """With no dates, owners or order of this machine's."""
    with zipfile.ZipFile(path, "w", compresslevel=1) as archive:
        for name, file in sorted(members.items()):
            status = file.stat()
            archive.compression = zipfile.ZIP_STORED if name.endswith(".zip") else zipfile.ZIP_DEFLATED
            with file.open("rb") as source, archive.open(name, "w", force_zip64=status.st_size > 1 << 30) as member:
                shutil.copyfileobj(source, member)
            entry = archive.getinfo(name)
            entry.create_system = 3  # Unix, whose modes follow.
            entry.external_attr = (stat.S_IFREG | (0o755 if status.st_mode & stat.S_IXUSR else 0o644)) << 16


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def _drop_unused(store: Path) -> None:
    for folder in store.iterdir():
        try:
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder.rename(store / f"unused-{folder.name}"))  # No one finds it half deleted.
        except OSError:  # Another process is at the same work.
            continue
