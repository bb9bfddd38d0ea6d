"""Publishing on a filesystem that renames atomically.

A run gathers the committed files in `new`, renames any earlier output to `old`, and renames `new` into place.
So a run folder that holds both was cut off between the renames.
"""

from __future__ import annotations

import stat
from collections.abc import Callable, Mapping

from howdah.driver import manifest
from howdah.driver.interrupts import uninterrupted
from howdah.fs import FileStatus, Storage, Uri


class RenameCommit:
    def __init__(self, storage: Storage, output: Uri, run_folder: Uri) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(output)
        self._output = output
        self._new = run_folder / "new"
        self._old = run_folder / "old"

    def publish(self, files: Mapping[str, Uri], check: Callable[[], FileStatus | None]) -> None:
        """`check` gives the earlier output that may be replaced."""
        self._gather(files)
        earlier = check()
        if earlier:
            self._take_permissions(earlier)
        with uninterrupted():
            if earlier:
                self._filesystem.rename(self._output, self._old)
            self._filesystem.rename(self._new, self._output)

    def restore(self, notice: Callable[[str], None]) -> bool:
        """Put back an output that was moved aside and not replaced. False if it must stay where it is."""
        if self._filesystem.status(self._old) and self._filesystem.status(self._new):
            try:
                self._filesystem.rename(self._old, self._output)
            except FileExistsError:
                notice(f"An earlier output, which an interrupted run moved aside, is kept in {self._old.display}.")
                return False
            notice(f"Restored {self._output.display}, which an interrupted run had moved aside.")
        return True

    def _gather(self, files: Mapping[str, Uri]) -> None:
        # A detached run may have been cut off here, and be trying again.
        is_retry = self._filesystem.status(self._new) is not None
        for folder in sorted({self._new, *((self._new / name).parent for name in files)}):
            self._filesystem.make_folder(folder)
        for name, source in files.items():
            if is_retry:
                if not self._storage.status(source) and self._filesystem.status(self._new / name):
                    continue
                self._filesystem.delete(self._new / name)
            if source[:2] == self._new[:2]:
                self._filesystem.rename(source, self._new / name)
            else:
                manifest.copy_written(self._storage, source, self._new / name)
        if is_retry:
            self._filesystem.delete(self._new / manifest.SUCCESS)
        manifest.write(self._storage, self._new / manifest.SUCCESS, files)

    def _take_permissions(self, earlier: FileStatus) -> None:
        self._filesystem.set_permission(self._new, earlier.permission, earlier.group)
        if (new := self._filesystem.status(self._new)) and new.group != earlier.group:
            # The user is not in the old group, and its rights must not pass to another.
            self._filesystem.set_permission(self._new, earlier.permission & ~stat.S_IRWXG)
