"""Marking a working folder with its run, so that a later run can tell when it has been abandoned."""

from __future__ import annotations

import json
import time

from howdah.fs import FileStatus, Storage, Uri
from howdah.processes import Process

_FILE = "owner.json"
_KEPT = "on-a-cluster"
_VERSION = 1
# A process on another machine cannot be asked after.
_ABANDONED_SECONDS = 14 * 24 * 3600
# The mark follows the folder at once, unless the run died in between.
_UNMARKED_SECONDS = 60


def claim(storage: Storage, folder: Uri) -> None:
    storage.filesystem(folder).make_folder(folder, 0o700)
    mark = {"version": _VERSION, "process": Process.current(), "time": time.time()}
    storage.write_bytes(folder / _FILE, json.dumps(mark).encode())


def keep(storage: Storage, folder: Uri) -> None:
    """The run is on a cluster, so the end of its process no longer means that it is abandoned."""
    if not storage.status(folder / _KEPT):
        storage.write_bytes(folder / _KEPT, b"")


def release(storage: Storage, folder: Uri) -> None:
    """The mark goes last, so that a folder left half deleted is still known to be abandoned."""
    filesystem = storage.filesystem(folder)
    if filesystem.status(folder):
        for child in filesystem.children(folder):
            if child.uri.name != _FILE:
                filesystem.delete(child.uri)
        filesystem.delete(folder)


def is_abandoned(storage: Storage, folder: FileStatus) -> bool:
    try:
        mark = json.loads(storage.read_bytes(folder.uri / _FILE))
    except (FileNotFoundError, ValueError):
        return time.time() - folder.modified_ns / 1e9 > _UNMARKED_SECONDS
    process = Process(*mark.get("process", ("", 0, "")))
    if not process.is_here or storage.status(folder.uri / _KEPT):
        return bool(time.time() - mark["time"] > _ABANDONED_SECONDS)
    return not process.is_running()
