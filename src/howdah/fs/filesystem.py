"""What Howdah needs of a filesystem."""

from __future__ import annotations

import os
from typing import BinaryIO, NamedTuple, Protocol

from howdah.fs.uri import Uri

COPYING = "._COPYING_"
"""Ends the name of a file until its copy is whole."""


class FileStatus(NamedTuple):
    uri: Uri
    is_folder: bool
    size: int
    modified_ns: int
    permission: int = 0
    owner: str = ""
    group: str = ""
    replication: int = 1
    block_size: int = 0
    is_stream: bool = False
    """A pipe or a device: it has no size, and can be read only once."""


class Usage(NamedTuple):
    """What a path and everything under it hold."""

    folders: int
    files: int
    size: int
    size_with_replicas: int


class FileSystem(Protocol):
    """Faults are raised as the built-in kinds of OSError, with a message that names the path."""

    def status(self, uri: Uri) -> FileStatus | None:
        """None only if the path is known not to exist."""

    def children(self, folder: Uri) -> list[FileStatus]:
        """In name order."""

    def open(self, uri: Uri) -> BinaryIO:
        """A seekable stream, whose reads fall short only at the end of the file."""

    def create(self, uri: Uri, permission: int | None = None) -> BinaryIO:
        """A new file in an existing folder. Without a permission, the umask decides."""

    def make_folder(self, uri: Uri, permission: int | None = None) -> None:
        """Makes missing parents too, by the umask. An existing folder is left as it is."""

    def rename(self, source: Uri, target: Uri, *, replace: bool = False) -> None:
        """Atomic, so an error on an object store. Never moves into the target; replaces a file only if told to."""

    def delete(self, uri: Uri) -> None:
        """With everything under it. A missing path is no error."""

    def set_permission(self, uri: Uri, permission: int, group: str = "") -> None:
        """Also changes the group, if one is given and the user may."""

    def set_owner(self, uri: Uri, owner: str, group: str) -> None:
        """An empty name leaves that one as it is."""

    def set_modified(self, uri: Uri, modified_ns: int) -> None: ...

    def canonical(self, uri: Uri) -> Uri:
        """The one name that all of a path's spellings and links share. The path need not exist."""

    def working_folder(self) -> Uri:
        """Where relative paths start."""


def os_error(number: int, uri: Uri) -> OSError:
    """The built-in kind of error for an errno, such as FileNotFoundError."""
    return OSError(number, os.strerror(number), uri.display)
