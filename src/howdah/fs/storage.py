"""Every filesystem that one configuration can name."""

from __future__ import annotations

import importlib.util
import io
import os
import shutil
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import TYPE_CHECKING, BinaryIO, cast

from howdah import counters
from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.fs.filesystem import FileStatus, FileSystem
from howdah.fs.local import LocalFileSystem
from howdah.fs.uri import OBJECT_STORES, Uri
from howdah.units import MIB

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

    from howdah.fs.s3 import S3FileSystem

# Imported at first use. Each class is made with the URI of its root, and the configuration.
_REMOTE_FILESYSTEMS = {"hdfs": "howdah.fs.hdfs:HdfsFileSystem"} | dict.fromkeys(
    OBJECT_STORES, "howdah.fs.s3:S3FileSystem"
)


class Storage:
    """Resolves paths, keeps one connection to each filesystem, and counts the bytes that pass."""

    def __init__(self, conf: Configuration | None = None, totals: counters.Counters | None = None) -> None:
        self.conf = Configuration() if conf is None else conf
        self.counters = counters.Counters() if totals is None else totals
        self._filesystems: dict[tuple[str, str], FileSystem] = {}

    def resolve(self, path: str | os.PathLike[str]) -> Uri:
        """The full URI of a path as a user gives it: one without a scheme follows `fs.defaultFS`."""
        text = os.fspath(path)
        if not text:
            raise UsageError("A path is empty. If it comes from a shell variable, check that the variable is set.")
        if uri := Uri.parse(text):
            if "@" in uri.authority or (uri.is_object_store and ":" in uri.authority):
                raise UsageError(
                    f"A path that starts with {uri.scheme}:// holds a login, which would be shown and recorded. "
                    "Give that in the environment or the configuration, and only the server or bucket in the path."
                )
            return uri if uri.authority or uri.is_local else uri._replace(authority=self._authority_for(uri))
        default = self._default()
        if default.is_local:
            return Uri.of_local(text)
        text = text.replace(os.sep, "/")
        return (default if text.startswith("/") else self.filesystem(default).working_folder()) / text

    def filesystem(self, uri: Uri) -> FileSystem:
        key = uri.scheme, uri.authority
        if key not in self._filesystems:
            self._filesystems[key] = self._connect(uri._replace(path="/"))
        return self._filesystems[key]

    def status(self, uri: Uri) -> FileStatus | None:
        return self.filesystem(uri).status(uri)

    def walk(self, folder: Uri) -> Iterator[FileStatus]:
        """Everything under a folder, in name order, each folder before its contents."""
        for child in self.filesystem(folder).children(folder):
            yield child
            if child.is_folder:
                yield from self.walk(child.uri)

    def open(self, uri: Uri, *also_count: counters.Name) -> BinaryIO:
        return self._metered(self.filesystem(uri).open(uri), counters.bytes_read(uri.scheme), *also_count)

    def create(self, uri: Uri, *also_count: counters.Name, permission: int | None = None) -> BinaryIO:
        stream = self.filesystem(uri).create(uri, permission)
        return self._metered(stream, counters.bytes_written(uri.scheme), *also_count)

    def read_bytes(self, uri: Uri) -> bytes:
        with self.open(uri) as stream:
            return stream.read()

    def write_bytes(self, uri: Uri, data: bytes, permission: int | None = None) -> None:
        with self.create(uri, permission=permission) as stream:
            stream.write(data)

    def copy(self, source: FileStatus, target: Uri) -> None:
        """Copy a file or a folder to a new path, on any filesystem."""
        if source.is_folder:
            self.filesystem(target).make_folder(target)
            for child in self.filesystem(source.uri).children(source.uri):
                self.copy(child, target / child.uri.name)
            return
        within_bucket = target.is_object_store and source.uri[:2] == target[:2]
        if not (within_bucket and cast("S3FileSystem", self.filesystem(target)).copy_within(source, target)):
            with self.open(source.uri) as reader, self.create(target) as writer:
                shutil.copyfileobj(reader, writer, MIB)

    def _authority_for(self, uri: Uri) -> str:
        for known in self._default(), Uri.parse(self.conf.get(keys.CLUSTER_FS, "").strip()):
            if known and known.scheme == uri.scheme and known.authority:
                return known.authority
        raise UsageError(
            f"{uri} names no server. Write {uri.scheme}://NAME{uri.path}, or say which is meant with "
            f"-fs, --cluster or HADOOP_CONF_DIR."
        )

    def _default(self) -> Uri:
        text = self.conf[keys.DEFAULT_FS].strip()
        # Hadoop still takes the oldest spellings: "local", and a bare host:port for HDFS.
        uri = Uri.parse("file:///" if text == "local" else text if "/" in text else f"hdfs://{text}")
        if uri is None:
            raise UsageError(f"{self.conf.describe(keys.DEFAULT_FS)} must be a URI, such as hdfs://namenode:8020.")
        if not uri.authority and not uri.is_local:
            raise UsageError(f"{self.conf.describe(keys.DEFAULT_FS)} names no server, as hdfs://namenode:8020 does.")
        return uri._replace(path="/")

    def _connect(self, root: Uri) -> FileSystem:
        if root.is_local:
            if root.authority not in ("", "localhost") and os.name != "nt":
                raise UsageError(f"file://{root.authority} names a host. A local path has three slashes: file:///data.")
            return LocalFileSystem()
        if root.scheme not in _REMOTE_FILESYSTEMS:
            known = ", ".join(["file", *_REMOTE_FILESYSTEMS])
            raise UsageError(f"Howdah has no filesystem for {root.scheme}://. It has: {known}.")
        if root.is_object_store and not importlib.util.find_spec("obstore"):
            raise UsageError(f"{root.scheme}:// needs Howdah's s3 extra. Install it with: pip install 'howdah[s3]'")
        module, _, name = _REMOTE_FILESYSTEMS[root.scheme].partition(":")
        filesystem: FileSystem = getattr(importlib.import_module(module), name)(root, self.conf)
        return filesystem

    def _metered(self, stream: BinaryIO, *names: counters.Name) -> BinaryIO:
        def count(size: int) -> None:
            for name in names:
                self.counters.add(name, size)

        count(0)
        return cast(BinaryIO, _MeteredStream(stream, count))


class _MeteredStream(io.BufferedIOBase):
    def __init__(self, stream: BinaryIO, count: Callable[[int], None]) -> None:
        self._stream = stream
        self._count = count

    def read(self, size: int | None = -1) -> bytes:
        data = self._stream.read(-1 if size is None else size)
        self._count(len(data))
        return data

    read1 = read

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def write(self, data: ReadableBuffer) -> int:
        size = memoryview(data).nbytes
        self._stream.write(data)
        self._count(size)
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def readable(self) -> bool:
        return self._stream.readable()

    def writable(self) -> bool:
        return self._stream.writable()

    def seekable(self) -> bool:
        return self._stream.seekable()

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._stream.close()

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        """An upload must learn that its block failed."""
        super().close()
        self._stream.__exit__(kind, error, at)

    def __del__(self) -> None:
        """The stream under it knows what being dropped should mean."""
