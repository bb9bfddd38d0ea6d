"""Putting what tasks need on a filesystem that every node can reach."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable, Sequence

from howdah.errors import DataError, HowdahError, UsageError
from howdah.formats import InputFile
from howdah.fs import FileStatus, Storage, Uri
from howdah.packaging import Archive
from howdah.plan import MapTask, Step
from howdah.units import MIB, format_size

HOME = "howdah.cluster.dir"
KEPT_SECONDS = 14 * 24 * 3600
"""How long a run that has left its client may wait to be finished."""
_WORTH_A_NOTICE = 16 * MIB


def home_folder(storage: Storage, filesystem: Uri) -> Uri:
    """The user's own folder on the cluster, for archives and for the files of runs."""
    named = storage.conf.get(HOME)
    return filesystem / named if named else storage.filesystem(filesystem).working_folder() / ".howdah"


def new_run_folder(storage: Storage, home: Uri, run_id: str) -> Uri:
    """Also removes the folders of runs that nobody came back for."""
    filesystem, runs = storage.filesystem(home), home / "runs"
    try:
        for folder in (home, runs, runs / run_id):
            filesystem.make_folder(folder, 0o700)
    except PermissionError as error:
        raise UsageError(
            f"{error} Howdah needs a folder of yours on the cluster: name one with -D {HOME}=PATH."
        ) from None
    for old in filesystem.children(runs):
        if time.time() - old.modified_ns / 1e9 > KEPT_SECONDS:
            filesystem.delete(old.uri)
    return runs / run_id


def existing(storage: Storage, uri: Uri) -> FileStatus:
    if (status := storage.status(uri)) is None:
        raise HowdahError(f"{uri.display} has disappeared.")
    return status


def put(storage: Storage, uri: Uri, data: bytes) -> FileStatus:
    """A private file, with the time of change that a node will check."""
    storage.write_bytes(uri, data, 0o600)
    return existing(storage, uri)


def _is_private(uri: Uri) -> bool:
    """Whether only the client can read it. Credentials for an object store stay with the client."""
    return uri.is_local or uri.is_object_store


class Staging:
    """`folder` is private to the run, and is removed with it."""

    def __init__(self, storage: Storage, home: Uri, folder: Uri, notice: Callable[[str], None]) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(folder)
        self._home = home
        self._folder = folder
        self._notice = notice
        self._copies: dict[Uri, FileStatus] = {}

    def archives(self, archives: Sequence[Archive]) -> dict[str, FileStatus]:
        """A reusable archive is uploaded once, and keeps its time of change, so each node unpacks it once."""
        cache = self._private_cache()
        return {
            archive.name: self._cached(Uri.of_local(archive.path), cache)
            if archive.is_reusable
            else self.copy(Uri.of_local(archive.path))
            for archive in archives
        }

    def step(self, step: Step) -> Step:
        """With its local side files replaced by copies."""
        files = [
            file._replace(uri=self.copy(file.uri, "side file").uri) if _is_private(file.uri) else file
            for file in step.spec.side_files
        ]
        return dataclasses.replace(step, spec=dataclasses.replace(step.spec, side_files=tuple(files)))

    def tasks(self, maps: Sequence[MapTask]) -> list[MapTask]:
        """With their local files replaced by copies, which keep the names that the user knows."""
        local = dict.fromkeys(split.file for task in maps for split in task.splits if _is_private(split.file.uri))
        if (total := sum(file.size for file in local)) >= _WORTH_A_NOTICE:
            self._notice(f"Copying {format_size(total)} of input to the cluster.")
        moved = {file: self._input(file) for file in local}
        return [
            dataclasses.replace(task, splits=tuple(s._replace(file=moved.get(s.file, s.file)) for s in task.splits))
            for task in maps
        ]

    def copy(self, source: Uri, kind: str = "file") -> FileStatus:
        """Under the same last name, whose suffix may say how to read it."""
        if source not in self._copies:
            if (status := self._storage.status(source)) is None:
                raise UsageError(f"The {kind} {source.display} does not exist.")
            # HDFS allows no colon in a name.
            target = self._folder / "uploads" / os.urandom(8).hex() / source.name.replace(":", "_")
            self._filesystem.make_folder(target.parent)
            self._storage.copy(status, target)
            if status.permission & 0o100 and not status.is_folder:
                self._filesystem.set_permission(target, 0o700)
            self._copies[source] = existing(self._storage, target)
        return self._copies[source]

    def _input(self, file: InputFile) -> InputFile:
        copy, now = self.copy(file.uri, "input"), existing(self._storage, file.uri)
        if (copy.size, now.modified_ns) != (file.size, file.modified_ns):
            raise DataError(f"{file.name} changed while it was uploaded. Run the job again on a file that is complete.")
        return file._replace(uri=copy.uri, modified_ns=copy.modified_ns)

    def _private_cache(self) -> Uri:
        """Whoever could write there could run code as this user."""
        user, cache = existing(self._storage, self._folder).owner, self._home / "archives"
        for folder in (self._home, cache):
            if (status := self._storage.status(folder)) is None:
                self._filesystem.make_folder(folder, 0o700)
                status = existing(self._storage, folder)
            if status.owner != user or status.permission & 0o022:
                raise UsageError(
                    f"{folder.display} holds code that your tasks run, so it must belong to {user} and nobody else may "
                    f"write in it. Remove it, or name another folder with -D {HOME}=PATH."
                )
        return cache

    def _cached(self, source: Uri, cache: Uri) -> FileStatus:
        if found := self._storage.status(cache / source.name):
            return found
        status, draft = existing(self._storage, source), cache / f".{source.name}.{os.urandom(4).hex()}"
        if status.size >= _WORTH_A_NOTICE:
            self._notice(f"Uploading {source.name} ({format_size(status.size)}), which later runs will reuse.")
        try:
            self._storage.copy(status, draft)
            with contextlib.suppress(FileExistsError):  # Another run was quicker.
                self._filesystem.rename(draft, cache / source.name)
        finally:
            self._filesystem.delete(draft)
        return existing(self._storage, cache / source.name)
