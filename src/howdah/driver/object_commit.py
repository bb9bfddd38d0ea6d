"""Publishing on an object store, which cannot rename.

A run takes the output by creating `_PUBLISHING` in it, which the store lets only one run do. It then copies its files
in, writes `_SUCCESS`, and removes the marker. Whoever finds the marker of a dead run deletes the files that it lists.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from howdah.driver import manifest, owner
from howdah.driver.manifest import PUBLISHING, SUCCESS
from howdah.fs import Storage, Uri

_THREADS = 8
# A run on another machine cannot be asked after, so it shows that it lives by adding to a folder as it copies.
_SIGN_SECONDS = 30
LEASE_SECONDS = 600


class ObjectCommit:
    def __init__(self, storage: Storage, output: Uri, run_folder: Uri) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(output)
        self._output = output
        self._run_folder = run_folder
        self._marker = output / PUBLISHING

    def publish(self, files: Mapping[str, Uri]) -> None:
        self.undo()  # A detached run may have been cut off while it published, and be trying again.
        if self._filesystem.status(self._output):
            raise FileExistsError
        manifest.write(self._storage, self._marker, files, run_folder=self._run_folder.name)
        if any(found.uri != self._marker and not found.is_folder for found in self._storage.walk(self._output)):
            self._filesystem.delete(self._marker)
            raise FileExistsError
        self._copy_in(files)
        if self._holder() != self._run_folder:
            raise FileExistsError
        manifest.write(self._storage, self._output / SUCCESS, files)

    def undo(self) -> None:
        """Remove this run's marker, and with it the files, unless they are whole."""
        self._withdraw(self._run_folder)

    def recover(self, is_run_folder: Callable[[Uri], bool], notice: Callable[[str], None]) -> None:
        holder = self._holder()
        if holder and is_run_folder(holder) and self._is_dead(holder):
            # First, so that a run which was only asleep has nothing left to copy in.
            owner.release(self._storage, holder)
            if self._withdraw(holder):
                notice(f"Removed the unfinished {self._output.display}, which an interrupted run had left.")

    def _holder(self) -> Uri | None:
        _, name = manifest.read(self._storage, self._marker)
        return self._output.parent / name if name else None

    def _withdraw(self, run_folder: Uri) -> bool:
        """Whether there was an unfinished output to remove."""
        files, holder = manifest.read(self._storage, self._marker)
        if holder != run_folder.name:
            return False
        is_unfinished = not self._filesystem.status(self._output / SUCCESS)
        if is_unfinished:
            listed = {self._output / name for name in files}
            with ThreadPoolExecutor(_THREADS) as pool:
                present = [found.uri for found in self._storage.walk(self._output) if found.uri in listed]
                list(pool.map(self._filesystem.delete, present))
        self._filesystem.delete(self._marker)
        return is_unfinished

    def _is_dead(self, run_folder: Uri) -> bool:
        folder, marker = self._filesystem.status(run_folder), self._filesystem.status(self._marker)
        if not folder or not marker or owner.is_abandoned(self._storage, folder):
            return True
        last_sign = max(sign.modified_ns for sign in [marker, *self._filesystem.children(run_folder / "alive")])
        return time.time() - last_sign / 1e9 > LEASE_SECONDS

    def _copy_in(self, files: Mapping[str, Uri]) -> None:
        pool = ThreadPoolExecutor(_THREADS)
        try:
            pending = {
                pool.submit(manifest.copy_written, self._storage, files[name], self._output / name) for name in files
            }
            while True:
                done, pending = wait(pending, _SIGN_SECONDS, FIRST_EXCEPTION)
                for copy in done:
                    copy.result()
                if not pending:
                    return
                self._storage.write_bytes(self._run_folder / "alive" / str(time.time_ns()), b"")
        finally:
            pool.shutdown(cancel_futures=True)  # No copy may land after the clean-up.
