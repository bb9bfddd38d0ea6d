"""S3 and the stores that speak its protocol. A folder exists only while some object's name starts with it."""

from __future__ import annotations

import contextlib
import errno
import io
import re
from collections.abc import Iterator
from types import TracebackType
from typing import TYPE_CHECKING, BinaryIO, cast

import obstore
from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import S3Store

from howdah.conf import Configuration
from howdah.fs.filesystem import FileStatus, os_error
from howdah.fs.ranges import RangeReader
from howdah.fs.s3_settings import CREDENTIALS_ADVICE, BucketSettings
from howdah.fs.uri import Uri
from howdah.units import GIB, MIB

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from obstore import ObjectMeta, WritableFile

LARGEST_COPY = "howdah.s3.copy.maxsize"
# A range is fetched whole, as a store drops a connection that a slow job leaves idle.
_LARGEST_RANGE = 16 * MIB
_MAX_KEY_BYTES = 1024
_MAX_PARTS = 10_000


class S3FileSystem:
    def __init__(self, root: Uri, conf: Configuration) -> None:
        settings = BucketSettings(root.authority, conf)
        self._root = root
        self._part_size = max(conf.size(settings.key("multipart.size"), 16 * MIB), 5 * MIB)
        self._largest_copy = conf.size(LARGEST_COPY, 5 * GIB)
        with _translated(root):
            self._store = settings.connect()

    def status(self, uri: Uri) -> FileStatus | None:
        key = _key(uri)
        if len(key.encode(errors="replace")) >= _MAX_KEY_BYTES:
            return None
        with _translated(uri):
            with contextlib.suppress(FileNotFoundError):
                if key:
                    return self._status(self._store.head(key))
            is_folder = any(self._store.list(key, chunk_size=1)) or not key
        return _folder(uri) if is_folder else None

    def children(self, folder: Uri) -> list[FileStatus]:
        with _translated(folder):
            listing = self._store.list_with_delimiter(_key(folder))
        # Other tools mark a folder with an empty object of its name and a slash, which is listed inside it.
        files = [self._status(found) for found in listing["objects"] if found["path"] != _key(folder)]
        return sorted(files + [_folder(self._root / prefix) for prefix in listing["common_prefixes"]])

    def open(self, uri: Uri) -> BinaryIO:
        with _translated(uri):
            found = self._store.head(_key(uri))

        def fetch(offset: int, length: int) -> Iterator[bytes]:
            with _translated(uri):
                options = {"range": (offset, offset + length), "if_match": found["e_tag"]}
                yield self._store.get(_key(uri), options=cast("obstore.GetOptions", options)).bytes().to_bytes()

        return cast(BinaryIO, RangeReader(str(uri), found["size"], fetch, _LARGEST_RANGE))

    def create(self, uri: Uri, permission: int | None = None, *, replace: bool = False) -> BinaryIO:
        """The object appears whole when the stream is closed, and not at all if a `with` block on it fails."""
        return cast(BinaryIO, _Upload(self._store, uri, self._part_size, replace))

    def copy_within(self, source: FileStatus, target: Uri) -> bool:
        """Have the store copy a file itself. False if the file is larger than it will copy."""
        if source.size > self._largest_copy:
            return False
        with _translated(source.uri):
            self._store.copy(_key(source.uri), _key(target))
        return True

    def make_folder(self, uri: Uri, permission: int | None = None) -> None:
        pass

    def rename(self, source: Uri, target: Uri, *, replace: bool = False) -> None:
        raise OSError(f"Cannot rename {source}: an object store can only copy and delete.")

    def delete(self, uri: Uri) -> None:
        """An object and a folder may share a name. It then means the object alone, as it does to `status`."""
        with _translated(uri):
            try:
                self._store.head(_key(uri))
            except FileNotFoundError:
                for batch in self._store.list(_key(uri), chunk_size=1000):
                    self._store.delete([found["path"] for found in batch])
            else:
                self._store.delete(_key(uri))

    def set_permission(self, uri: Uri, permission: int, group: str = "") -> None:
        raise OSError(f"{uri} has no permissions of its own: the bucket's policy decides who may use it.")

    def set_owner(self, uri: Uri, owner: str, group: str) -> None:
        raise OSError(f"{uri} has no owner of its own: the bucket's policy decides who may use it.")

    def set_modified(self, uri: Uri, modified_ns: int) -> None:
        raise OSError(f"Cannot set the time of {uri}: an object store keeps the time of the upload.")

    def canonical(self, uri: Uri) -> Uri:
        return uri

    def working_folder(self) -> Uri:
        return self._root

    def _status(self, found: ObjectMeta) -> FileStatus:
        modified_ns = round(found["last_modified"].timestamp() * 1000) * 1_000_000
        return FileStatus(self._root / found["path"], False, found["size"], modified_ns, permission=0o666)


class _Upload(io.BufferedIOBase):
    """A small file is one request, which the store itself refuses if the name is taken. A large one goes in parts."""

    def __init__(self, store: S3Store, uri: Uri, part_size: int, replace: bool) -> None:
        self._store = store
        self._uri = uri
        self._part_size = part_size
        self._replace = replace
        self._size = 0
        self._held = bytearray()
        self._parts: WritableFile | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, data: ReadableBuffer) -> int:
        size = memoryview(data).nbytes
        self._size += size
        if self._size > self._part_size * _MAX_PARTS:
            raise OSError(f"{self._uri} needs over {_MAX_PARTS:,} parts. Raise fs.s3a.multipart.size.")
        self._held += memoryview(data)
        if len(self._held) >= (MIB if self._parts else self._part_size):
            with _translated(self._uri):
                self._parts = self._parts or self._start_parts()
                self._parts.write(bytes(self._held))
            self._held.clear()
        return size

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        with _translated(self._uri):
            if self._parts:
                self._parts.write(bytes(self._held))
                self._parts.close()
            else:
                mode: obstore.PutMode = "overwrite" if self._replace else "create"
                self._store.put(_key(self._uri), bytes(self._held), mode=mode, use_multipart=False)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        if error is None or self.closed:
            return self.close()
        super().close()
        if self._parts:
            with contextlib.suppress(BaseError, OSError):
                self._parts.__exit__(kind, error, at)
        return None

    def __del__(self) -> None:
        """A stream that was merely dropped is not a whole file."""

    def _start_parts(self) -> WritableFile:
        with contextlib.suppress(FileNotFoundError):
            if not self._replace and self._store.head(_key(self._uri)):
                raise AlreadyExistsError
        return obstore.open_writer(self._store, _key(self._uri), buffer_size=self._part_size, max_concurrency=2)


def _key(uri: Uri) -> str:
    return uri.path[1:]


def _folder(uri: Uri) -> FileStatus:
    return FileStatus(uri, True, 0, 0, permission=0o777)


@contextlib.contextmanager
def _translated(uri: Uri) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise os_error(errno.ENOENT, uri) from None
    except AlreadyExistsError:
        raise os_error(errno.EEXIST, uri) from None
    except PreconditionError:
        raise OSError(f"{uri} was replaced while it was being read.") from None
    except (BaseError, OSError, ValueError) as error:
        raise _explained(str(error).partition("\n\nDebug source")[0], uri) from None


def _explained(text: str, uri: Uri) -> OSError:
    """A refusal's body is left out, as it can repeat the signed request with its session token."""
    code = match[1] if (match := re.search(r"<Code>(\w+)</Code>", text)) else ""
    request = text.partition("<")[0].rstrip(": ")
    if code == "NoSuchBucket":
        return OSError(f"There is no bucket {uri.authority}. Check its name, and fs.s3a.endpoint or AWS_ENDPOINT_URL.")
    if re.search(r"status code: 40[13]", request):
        return PermissionError(
            f"Permission denied for {uri}{f' ({code})' if code else ''}. "
            f"Check your keys, and what the bucket's policy allows them. {CREDENTIALS_ADVICE}"
        )
    if "/latest/api/token" in request:
        return PermissionError(f"There are no credentials for {uri}. {CREDENTIALS_ADVICE}")
    if "redirect" in request.lower():
        return OSError(f"The bucket {uri.authority} is in another region. Set AWS_REGION or fs.s3a.endpoint.region.")
    if "error sending request" in request and (server := re.search(r"https?://[^/\s]+", request)):
        return ConnectionError(f"Cannot reach {server[0]} for {uri}. Check fs.s3a.endpoint or AWS_ENDPOINT_URL.")
    return OSError(f"{uri}: {request} {code}".strip())
