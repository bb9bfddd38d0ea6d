"""Marking a working folder with its run, so that a later run can tell when it has been abandoned."""

from __future__ import annotations

import json
import os
import platform
import time

from howdah.fs import FileStatus, Storage, Uri

_FILE = "owner.json"
_VERSION = 1
# A process on another machine cannot be asked after.
_ABANDONED_SECONDS = 14 * 24 * 3600
# The mark follows the folder at once, unless the run died in between.
_UNMARKED_SECONDS = 60


def claim(storage: Storage, folder: Uri) -> None:
    storage.filesystem(folder).make_folder(folder, 0o700)
    mark = {"version": _VERSION, "host": _host(), "pid": os.getpid(), "time": time.time()}
    storage.write_bytes(folder / _FILE, json.dumps(mark).encode())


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
    if mark["host"] != _host():
        return bool(time.time() - mark["time"] > _ABANDONED_SECONDS)
    return not is_running(mark["pid"], mark["time"])


def is_running(pid: int, seen_at: float) -> bool:
    """Whether the process that had this id at that time still has it."""
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= seen_at + 60
    except psutil.NoSuchProcess:
        return False


def _host() -> str:
    """Containers may share a host name, but not their process ids."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.islink("/proc/self/ns/pid") else ""
    return f"{platform.node()} {namespace}".strip()
