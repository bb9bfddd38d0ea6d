"""This machine's files."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from typing import BinaryIO

from howdah.fs.filesystem import FileStatus
from howdah.fs.uri import Uri


class LocalFileSystem:
    def status(self, uri: Uri) -> FileStatus | None:
        try:
            return _status(uri)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows, asked about a glob.
                return None
            raise

    def children(self, folder: Uri) -> list[FileStatus]:
        found = []
        for name in sorted(os.listdir(folder.local_path)):
            uri = folder / name
            if status := self.status(uri):
                found.append(status)
            elif os.path.islink(uri.local_path):  # Listed, so that reading it fails and is not skipped.
                found.append(FileStatus(uri, False, 0, 0))
        return found

    def open(self, uri: Uri) -> BinaryIO:
        return open(uri.local_path, "rb")

    def create(self, uri: Uri, permission: int | None = None) -> BinaryIO:
        mode = 0o666 if permission is None else permission
        return open(uri.local_path, "xb", opener=lambda path, flags: os.open(path, flags, mode))

    def make_folder(self, uri: Uri, permission: int | None = None) -> None:
        os.makedirs(uri.local_path, 0o777 if permission is None else permission, exist_ok=True)

    def rename(self, source: Uri, target: Uri) -> None:
        # Between the check and the rename, only an empty folder or a file could still be replaced.
        if not os.path.lexists(target.local_path):
            try:
                return os.rename(source.local_path, target.local_path)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target.local_path)

    def delete(self, uri: Uri) -> None:
        path = uri.local_path
        with contextlib.suppress(FileNotFoundError):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)

    def set_permission(self, uri: Uri, permission: int, group: str = "") -> None:
        if group and hasattr(os, "chown"):
            with contextlib.suppress(PermissionError):
                shutil.chown(uri.local_path, group=int(group) if group.isdigit() else group)
        os.chmod(uri.local_path, permission)

    def canonical(self, uri: Uri) -> Uri:
        return Uri.of_local(os.path.realpath(uri.local_path))

    def working_folder(self) -> Uri:
        return Uri.of_local(os.getcwd())


def _status(uri: Uri) -> FileStatus:
    found = os.stat(uri.local_path)
    is_folder = stat.S_ISDIR(found.st_mode)
    return FileStatus(
        uri,
        is_folder,
        size=0 if is_folder else found.st_size,
        modified_ns=found.st_mtime_ns,
        permission=stat.S_IMODE(found.st_mode),
        owner=str(found.st_uid),
        group=str(found.st_gid),
        is_stream=not is_folder and not stat.S_ISREG(found.st_mode),
    )
