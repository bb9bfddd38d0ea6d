"""Putting a step's side files where its tasks will look for them."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence

from howdah.errors import UsageError
from howdah.fs import Storage, Uri
from howdah.plan import SideFile


def localise(files: Sequence[SideFile], storage: Storage, scratch: str) -> str | None:
    """A new folder of copies, so that no job can change the originals. None if there are no files."""
    if not files:
        return None
    folder = tempfile.mkdtemp(prefix="files-", dir=scratch)
    for file in files:
        status = storage.status(file.uri)
        if status is None:
            raise UsageError(f"The side file {file.uri.display} does not exist.")
        target = Uri.of_local(folder) / file.name
        copy = Uri.of_local(tempfile.mkdtemp(dir=scratch)) / file.uri.name if file.is_archive else target
        os.makedirs(target.parent.local_path, exist_ok=True)
        storage.copy(status, copy)
        if file.is_archive:
            _unpack(copy.local_path, target.local_path, file)
        elif not status.is_folder:
            os.chmod(target.local_path, status.permission | 0o600)
    return folder


def _unpack(archive: str, folder: str, file: SideFile) -> None:
    import tarfile

    try:
        if archive.lower().endswith((".zip", ".jar")):
            shutil.unpack_archive(archive, folder, "zip")
        else:
            with tarfile.open(archive) as members:
                members.extractall(folder, filter="data")
    except (shutil.ReadError, tarfile.TarError) as error:
        raise UsageError(f"The archive {file.uri.display} cannot be unpacked as zip, jar or tar: {error}") from None
