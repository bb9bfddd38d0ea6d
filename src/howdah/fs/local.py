"""This machine's files."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import shutil
import stat
import sys
import time
from typing import BinaryIO

from howdah.fs.filesystem import FileStatus, os_error
from howdah.fs.uri import Uri


class LocalFileSystem:
    def status(self, uri: Uri) -> FileStatus | None:
        try:
            return _status(uri)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENAMETOOLONG):  # A glob on Windows, or a long list with commas.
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

    def rename(self, source: Uri, target: Uri, *, replace: bool = False) -> None:
        if replace:
            return os.replace(source.local_path, target.local_path)
        # Between the check and the rename, only an empty folder or a file could still be replaced.
        if not os.path.lexists(target.local_path):
            try:
                return os.rename(source.local_path, target.local_path)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
        raise os_error(errno.EEXIST, target)

    def delete(self, uri: Uri) -> None:
        path = uri.local_path
        with contextlib.suppress(FileNotFoundError):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)

    def set_permission(self, uri: Uri, permission: int, group: str = "") -> None:
        if group:
            with contextlib.suppress(OSError):
                self.set_owner(uri, "", group)
        os.chmod(uri.local_path, permission)

    def set_owner(self, uri: Uri, owner: str, group: str) -> None:
        if sys.platform == "win32":
            raise OSError(f"Cannot change the owner of {uri.display} on Windows.")
        ids = [int(name) if name.isdigit() else name or -1 for name in (owner, group)]
        try:
            shutil.chown(uri.local_path, *ids)
        except LookupError as error:
            raise OSError(f"Cannot change the owner of {uri.display}: {error}.") from None

    def set_modified(self, uri: Uri, modified_ns: int) -> None:
        os.utime(uri.local_path, ns=(time.time_ns(), modified_ns))

    def canonical(self, uri: Uri) -> Uri:
        return Uri.of_local(os.path.realpath(uri.local_path))

    def working_folder(self) -> Uri:
        return Uri.of_local(os.getcwd())


def _status(uri: Uri) -> FileStatus:
    found = os.stat(uri.local_path)
    is_folder = stat.S_ISDIR(found.st_mode)
    owner, group = _names(found.st_uid, found.st_gid)
    return FileStatus(
        uri,
        is_folder,
        size=0 if is_folder else found.st_size,
        modified_ns=found.st_mtime_ns,
        permission=stat.S_IMODE(found.st_mode),
        owner=owner,
        group=group,
        is_stream=not is_folder and not stat.S_ISREG(found.st_mode),
    )


@functools.cache
def _names(uid: int, gid: int) -> tuple[str, str]:
    owner, group = str(uid), str(gid)
    if sys.platform != "win32":
        import grp
        import pwd

        with contextlib.suppress(KeyError):
            owner = pwd.getpwuid(uid).pw_name
        with contextlib.suppress(KeyError):
            group = grp.getgrgid(gid).gr_name
    return owner, group
