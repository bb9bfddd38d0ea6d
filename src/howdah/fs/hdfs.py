"""HDFS, through its own RPC protocol and with no JVM."""

from __future__ import annotations

import contextlib
import errno
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

import hdfs_native

from howdah.conf import Configuration
from howdah.errors import UsageError
from howdah.fs import namenodes, permissions
from howdah.fs.filesystem import FileStatus, Usage, os_error
from howdah.fs.hdfs_errors import hadoop_user, translated
from howdah.fs.ranges import RangeReader
from howdah.fs.uri import Uri
from howdah.units import MIB

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BLOCK_SIZE = "dfs.blocksize"
_CHECKSUMMED_BYTES = 512
# A range is streamed, so its size costs no memory.
_LARGEST_RANGE = 256 * MIB
# The protocol's -1, in an unsigned field.
_UNCHANGED_TIME = 2**64 - 1


class HdfsFileSystem:
    def __init__(self, root: Uri, conf: Configuration) -> None:
        self._root = root
        self._conf = conf
        self._umask = permissions.umask(conf)
        self._client = namenodes.connect(root, conf)

    def status(self, uri: Uri) -> FileStatus | None:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), translated(uri):
            return _status(uri, self._client.get_file_info(uri.path))
        return None

    def children(self, folder: Uri) -> list[FileStatus]:
        with translated(folder):
            found = [
                _status(folder._replace(path=entry.path), entry) for entry in self._client.list_status(folder.path)
            ]
        if found and found[0].uri == folder:
            raise os_error(errno.ENOTDIR, folder)
        return sorted(found)

    def open(self, uri: Uri) -> BinaryIO:
        with translated(uri):
            file = self._client.read(uri.path)

        def fetch(offset: int, length: int) -> Iterator[bytes]:
            with translated(uri):
                yield from file.read_range_stream(offset, length)

        return cast(BinaryIO, RangeReader(str(uri), len(file), fetch, _LARGEST_RANGE))

    def create(self, uri: Uri, permission: int | None = None) -> BinaryIO:
        """Replication and block size are the NameNode's own, unless the configuration sets them."""
        block_size = self._conf.size(_BLOCK_SIZE)
        if block_size % _CHECKSUMMED_BYTES:
            raise UsageError(f"{self._conf.describe(_BLOCK_SIZE)} must be a multiple of {_CHECKSUMMED_BYTES}.")
        options = hdfs_native.WriteOptions(
            block_size=block_size or None,
            replication=self._conf.integer("dfs.replication", minimum=1) or None,
            permission=(0o666 if permission is None else permission) & ~self._umask,
            overwrite=False,
            create_parent=False,
        )
        with translated(uri):
            return cast(BinaryIO, _Writer(uri, self._client.create(uri.path, options)))

    def make_folder(self, uri: Uri, permission: int | None = None) -> None:
        usual = 0o777 & ~self._umask
        with translated(uri):
            if permission is not None:  # The NameNode would give it to the parents too.
                self._client.mkdirs(uri.parent.path, usual, True)
            self._client.mkdirs(uri.path, usual if permission is None else permission & usual, True)

    def rename(self, source: Uri, target: Uri, *, replace: bool = False) -> None:
        try:
            with translated(source):
                self._client.rename(source.path, target.path, replace)
        except FileExistsError:
            raise os_error(errno.EEXIST, target) from None

    def delete(self, uri: Uri) -> None:
        with contextlib.suppress(NotADirectoryError), translated(uri):
            self._client.delete(uri.path, True)

    def set_permission(self, uri: Uri, permission: int, group: str = "") -> None:
        if group:
            with contextlib.suppress(PermissionError):
                self.set_owner(uri, "", group)
        with self._for_the_owner_only(uri):
            self._client.set_permission(uri.path, permission)

    def set_owner(self, uri: Uri, owner: str, group: str) -> None:
        with self._for_the_owner_only(uri):
            self._client.set_owner(uri.path, owner or None, group or None)

    def set_modified(self, uri: Uri, modified_ns: int) -> None:
        with translated(uri):
            self._client.set_times(uri.path, modified_ns // 1_000_000, _UNCHANGED_TIME)

    def usage(self, uri: Uri) -> Usage:
        with translated(uri):
            summary = self._client.get_content_summary(uri.path)
        return Usage(summary.directory_count, summary.file_count, summary.length, summary.space_consumed)

    def server_keeps_trash(self) -> bool:
        """The client tells only by how it refuses to put the root in the trash, which it always does."""
        try:
            self._client.trash("/")
        except hdfs_native.TrashNotEnabledError:
            return False
        except (RuntimeError, ValueError):
            pass
        return True

    def canonical(self, uri: Uri) -> Uri:
        return uri

    def working_folder(self) -> Uri:
        return self._root / self._conf.get("dfs.user.home.dir.prefix", "/user") / hadoop_user()

    @contextlib.contextmanager
    def _for_the_owner_only(self, uri: Uri) -> Iterator[None]:
        """These refusals of the NameNode's do not say who the owner is."""
        try:
            with translated(uri):
                yield
        except PermissionError as error:
            status = self.status(uri)
            raise PermissionError(f"{error} It belongs to {status.owner}." if status else str(error)) from None


class _Writer(io.BufferedIOBase):
    """A write that fails is final: the client has by then forgotten its last block, so it cannot go on or close."""

    def __init__(self, uri: Uri, file: hdfs_native.FileWriter) -> None:
        self._uri = uri
        self._file = file
        self._size = 0
        self._fault: OSError | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer) -> int:
        # The client takes bytes at once, but any other buffer one item at a time.
        piece = bytes(data)
        with self._unless_failed():
            self._file.write(piece)
        self._size += len(piece)
        return len(piece)

    def tell(self) -> int:
        return self._size

    def close(self) -> None:
        if not self.closed:
            super().close()
            with self._unless_failed():
                self._file.close()

    @contextlib.contextmanager
    def _unless_failed(self) -> Iterator[None]:
        if self._fault:
            raise self._fault
        try:
            with translated(self._uri):
                yield
        except OSError as error:
            self._fault = error
            io.RawIOBase.close(self._file)  # Only marks it, or dropping it would try for 15 s to complete the file.
            raise


def _status(uri: Uri, found: hdfs_native.FileStatus) -> FileStatus:
    return FileStatus(
        uri,
        found.isdir,
        size=found.length,
        modified_ns=found.modification_time * 1_000_000,
        permission=found.permission & 0o1777,
        owner=found.owner,
        group=found.group,
        replication=found.replication or 0,
        block_size=found.blocksize or 0,
    )
