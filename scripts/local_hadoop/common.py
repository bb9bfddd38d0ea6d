"""What the other modules share: the error, the folders and the lock."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"


class ClusterError(Exception):
    """A failure whose message is all that the user needs."""


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "howdah-test-cluster"


def note(message: str) -> None:
    """Standard output is kept for NAME=value lines, which a shell can evaluate."""
    print(message, file=sys.stderr)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for other processes that hold `path`. The lock ends with the process, however that ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
