"""A run's private local folder, for spills and copies."""

from __future__ import annotations

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator

from howdah.conf import keys
from howdah.driver import owner
from howdah.driver.interrupts import uninterrupted
from howdah.errors import UsageError
from howdah.fs import Storage, Uri

_PREFIX = "howdah-scratch-"


@contextlib.contextmanager
def scratch_folder(storage: Storage) -> Iterator[str]:
    root = os.path.abspath(storage.conf.get(keys.SCRATCH) or tempfile.gettempdir())
    if not os.path.isdir(root):
        raise UsageError(f"{storage.conf.describe(keys.SCRATCH)} is not a folder. Create it, or name another.")
    _clear_abandoned(storage, root)
    folder = Uri.of_local(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
    try:
        owner.claim(storage, folder)
        yield folder.local_path
    finally:
        with uninterrupted(), contextlib.suppress(OSError):
            owner.release(storage, folder)


def _clear_abandoned(storage: Storage, root: str) -> None:
    for name in os.listdir(root):
        if name.startswith(_PREFIX):
            with contextlib.suppress(OSError):  # Another user's, or another run is clearing it too.
                found = os.lstat(os.path.join(root, name))
                is_ours = stat.S_ISDIR(found.st_mode) and (os.name == "nt" or found.st_uid == os.getuid())
                status = storage.status(Uri.of_local(root) / name) if is_ours else None
                if status and owner.is_abandoned(storage, status):
                    owner.release(storage, status.uri)
