"""A run's private local folder, for spills and copies."""

from __future__ import annotations

import contextlib
import os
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
                status = storage.status(Uri.of_local(root) / name)
                is_ours = status and (os.name == "nt" or status.owner == str(os.getuid()))
                is_link = os.path.islink(os.path.join(root, name))
                if status and is_ours and not is_link and owner.is_abandoned(storage, status):
                    owner.release(storage, status.uri)
