"""Hadoop's trash: ~/.Trash/Current, followed by the path that a file had."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, cast

from howdah.fs.storage import Storage
from howdah.fs.uri import Uri

if TYPE_CHECKING:
    from howdah.fs.hdfs import HdfsFileSystem


def is_on(storage: Storage, uri: Uri) -> bool:
    """Either the client's settings or the NameNode's turn it on. An object store has none."""
    if uri.is_object_store:
        return False
    if storage.conf.get("fs.trash.interval", "0").strip().strip("0."):
        return True
    return uri.scheme == "hdfs" and cast("HdfsFileSystem", storage.filesystem(uri)).server_keeps_trash()


def move(storage: Storage, uri: Uri) -> Uri | None:
    """Returns where it went, or None, having done nothing, if it is in the trash already."""
    filesystem = storage.filesystem(uri)
    trash = (Uri.of_local(os.path.expanduser("~")) if uri.is_local else filesystem.working_folder()) / ".Trash"
    if trash.contains(uri):
        return None
    if uri.contains(trash):
        raise OSError(f"Cannot move {uri.display} to the trash, which is inside it.")
    filesystem.make_folder(trash, 0o700)
    target = trash / "Current"
    names = uri.path.replace(":", "").strip("/").split("/")  # The colon of a Windows drive.
    for depth, name in enumerate(names, 1):
        filesystem.make_folder(target, 0o700)
        target /= name
        taken = filesystem.status(target)
        if taken and (not taken.is_folder or depth == len(names)):
            target = target.parent / f"{name}{time.time_ns() // 1_000_000}"
    filesystem.rename(uri, target)
    return target
