"""What people do with files, for the command line and the file browser alike."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

from howdah.fs import trash
from howdah.fs.filesystem import COPYING, FileStatus, Usage, os_error
from howdah.fs.storage import Storage
from howdah.fs.uri import Uri
from howdah.units import MIB

if TYPE_CHECKING:
    from howdah.fs.hdfs import HdfsFileSystem
    from howdah.fs.s3 import S3FileSystem

_FOLDER_MARK = ".keep"


class Operations:
    """Faults are OSErrors. `progress` is told of each piece that is copied, by its size."""

    def __init__(self, storage: Storage, progress: Callable[[int], None] = lambda size: None) -> None:
        self._storage = storage
        self._progress = progress

    def existing(self, uri: Uri) -> FileStatus:
        status = self._storage.status(uri)
        if status is None:
            raise os_error(errno.ENOENT, uri)
        return status

    def listing(self, uri: Uri) -> list[FileStatus]:
        """A folder's children in name order, or the one file."""
        status = self.existing(uri)
        return self._storage.filesystem(uri).children(uri) if status.is_folder else [status]

    def usage(self, status: FileStatus) -> Usage:
        if not status.is_folder:
            return Usage(0, 1, status.size, status.size * status.replication)
        if status.uri.scheme == "hdfs":
            return cast("HdfsFileSystem", self._storage.filesystem(status.uri)).usage(status.uri)
        folders, files, size = 1, 0, 0
        for found in self._storage.walk(status.uri):
            folders, files, size = folders + found.is_folder, files + (not found.is_folder), size + found.size
        return Usage(folders, files, size, size)

    def make_folder(self, uri: Uri, *, parents: bool = False) -> None:
        if found := self._storage.status(uri):
            if not (parents and found.is_folder):
                raise os_error(errno.EEXIST, uri)
        elif uri.is_object_store:
            self._storage.write_bytes(uri / _FOLDER_MARK, b"")
        else:
            if not parents:
                self._check_parent(uri)
            self._storage.filesystem(uri).make_folder(uri)

    def upload(self, stream: BinaryIO, target: Uri, *, overwrite: bool = False) -> None:
        with self.writing(target, overwrite=overwrite) as writer:
            self.pour(stream, writer)

    def pour(self, reader: BinaryIO, writer: BinaryIO) -> None:
        # The HDFS client sends and fetches a few megabytes ahead, so with pieces this small both ends keep working.
        while piece := reader.read(MIB):
            writer.write(piece)
            self._progress(len(piece))

    @contextlib.contextmanager
    def writing(self, target: Uri, *, overwrite: bool = False, permission: int | None = None) -> Iterator[BinaryIO]:
        """The file appears whole or not at all. One that it replaces stays till then, and lends its permissions."""
        filesystem = self._storage.filesystem(target)
        earlier = filesystem.status(target)
        if earlier and earlier.is_folder:
            raise os_error(errno.EISDIR, target)
        if earlier and not earlier.is_stream and not overwrite:
            raise os_error(errno.EEXIST, target)
        if earlier and (earlier.is_stream or target.is_descriptor):
            writing: contextlib.AbstractContextManager[BinaryIO] = open(target.local_path, "ab")  # noqa: SIM115
        elif target.is_object_store:
            writing = cast("S3FileSystem", filesystem).create(target, replace=overwrite)
        else:
            writing = self._under_another_name(filesystem.canonical(target), earlier, permission)
        with writing as writer:
            yield writer

    def copy(self, source: FileStatus, target: Uri, *, overwrite: bool = False, preserve: bool = False) -> None:
        """A folder is merged into one that exists. `preserve` keeps times, permissions and, if allowed, groups."""
        from_there, to_there = self._storage.filesystem(source.uri), self._storage.filesystem(target)
        if from_there.canonical(source.uri).contains(to_there.canonical(target)):
            raise OSError(f"Cannot copy {source.uri.display} onto or into itself.")
        preserve = preserve and not target.is_object_store
        permission = source.permission if preserve and not source.uri.is_object_store else None
        if source.is_folder:
            children = from_there.children(source.uri)
            if not ((found := to_there.status(target)) and found.is_folder):
                self._check_parent(target)
                to_there.make_folder(target, None if permission is None else permission | 0o700)
            for child in children:
                self.copy(child, inside(target, child.uri.name), overwrite=overwrite, preserve=preserve)
        else:
            with (
                from_there.open(source.uri) as reader,
                self.writing(target, overwrite=overwrite, permission=permission) as writer,
            ):
                self.pour(reader, writer)
        if preserve and source.modified_ns:
            to_there.set_modified(target, source.modified_ns)
        if permission is not None:
            to_there.set_permission(target, permission, source.group)

    def move(self, source: FileStatus, target: Uri) -> None:
        if source.uri[:2] != target[:2]:
            raise OSError(f"{target.display} is on another filesystem than {source.uri.display}. Copy, then remove.")
        if self._storage.status(target):
            raise os_error(errno.EEXIST, target)
        if source.uri.contains(target):
            raise OSError(f"Cannot move {source.uri.display} into itself.")
        self._check_parent(target)
        filesystem = self._storage.filesystem(target)
        if target.is_object_store:
            self._storage.copy(source, target)
            filesystem.delete(source.uri)
        else:
            filesystem.rename(source.uri, target)

    def trash_is_on(self, uri: Uri) -> bool:
        return trash.is_on(self._storage, uri)

    def remove(self, uri: Uri, *, recursive: bool = False, skip_trash: bool = False) -> Uri | None:
        """Returns its place in the trash, or None if it is gone for good. If the trash fails, nothing is deleted."""
        if self.existing(uri).is_folder and not recursive:
            raise os_error(errno.EISDIR, uri)
        if uri.path == "/":
            raise OSError(f"Will not remove {uri.display}, which is the whole filesystem.")
        if not skip_trash and self.trash_is_on(uri):
            try:
                if place := trash.move(self._storage, uri):
                    return place
            except OSError as error:
                raise OSError(
                    f"Could not move {uri.display} to the trash: {str(error).rstrip('.')}. "
                    "howdah fs -rm -skipTrash deletes for good."
                ) from None
        self._storage.filesystem(uri).delete(uri)
        return None

    def remove_empty_folder(self, uri: Uri) -> None:
        if not self.existing(uri).is_folder:
            raise os_error(errno.ENOTDIR, uri)
        filesystem = self._storage.filesystem(uri)
        if any(not uri.is_object_store or child.uri.name != _FOLDER_MARK for child in filesystem.children(uri)):
            raise os_error(errno.ENOTEMPTY, uri)
        filesystem.delete(uri)

    @contextlib.contextmanager
    def _under_another_name(
        self, target: Uri, earlier: FileStatus | None, permission: int | None
    ) -> Iterator[BinaryIO]:
        filesystem = self._storage.filesystem(target)
        partial = target.parent / (target.name + COPYING)
        permission = earlier.permission if earlier else permission
        try:
            writer = filesystem.create(partial, permission)
        except FileExistsError:  # A copy that was killed left it.
            filesystem.delete(partial)
            writer = filesystem.create(partial, permission)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise os_error(error.errno or errno.ENOENT, target.parent) from None
        try:
            with writer:
                yield writer
                size = writer.tell()
            if self.existing(partial).size != size:
                raise OSError(f"Something else is writing {target.display} too.")
            if earlier:
                filesystem.set_permission(partial, earlier.permission, earlier.group)
            filesystem.rename(partial, target, replace=earlier is not None)
        except BaseException:
            with contextlib.suppress(OSError):
                filesystem.delete(partial)
            raise

    def _check_parent(self, uri: Uri) -> None:
        if not uri.is_object_store and not self.existing(uri.parent).is_folder:
            raise os_error(errno.ENOTDIR, uri.parent)


def inside(folder: Uri, name: str) -> Uri:
    """A name that HDFS allows could, on Windows, lead out of the folder."""
    if folder.is_local and os.name == "nt" and ("\\" in name or ":" in name):
        raise OSError(f"Windows cannot have a file named {name}. Copy it on its own, under another name.")
    return folder / name
