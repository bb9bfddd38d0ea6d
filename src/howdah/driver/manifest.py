"""The files of an output: those that tasks wrote, and those that say whether it is whole."""

from __future__ import annotations

import json
from collections.abc import Iterable

from howdah.errors import HowdahError
from howdah.fs import FileStatus, Storage, Uri

SUCCESS = "_SUCCESS"
PUBLISHING = "_PUBLISHING"
"""On an object store, where parts arrive one by one: present from before the first until after `_SUCCESS`."""
_VERSION = 1


def write(storage: Storage, uri: Uri, files: Iterable[str], **more: str) -> None:
    text = json.dumps({"version": _VERSION, **more, "files": sorted(files)}, indent=1, ensure_ascii=False)
    # Python's escape for a name that is not Unicode is JSON's too.
    storage.write_bytes(uri, f"{text}\n".encode(errors="backslashreplace"))


def read(storage: Storage, uri: Uri) -> tuple[list[str], str]:
    """The files that it lists, and the run folder that it names. Nothing if it is missing, or another tool's."""
    try:
        found = json.loads(storage.read_bytes(uri))
        return [str(name) for name in found["files"]], str(found.get("run_folder", ""))
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):
        return [], ""


def is_unfinished(storage: Storage, folder: Uri) -> bool:
    return bool(storage.status(folder / PUBLISHING)) and not storage.status(folder / SUCCESS)


def written(storage: Storage, uri: Uri) -> FileStatus:
    status = storage.status(uri)
    if status is None:
        raise HowdahError(f"{uri.display}, which a task wrote, has disappeared.")
    return status


def copy_written(storage: Storage, source: Uri, target: Uri) -> None:
    storage.copy(written(storage, source), target)
