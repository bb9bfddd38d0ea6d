"""The full name of a file, on any filesystem."""

from __future__ import annotations

import ntpath
import os
import posixpath
import re
from typing import NamedTuple

# A scheme has two letters or more, so that C:/data is a path.
_WITH_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
_DRIVE = re.compile(r"(?:file:/*)?([A-Za-z]:[/\\].*)", re.DOTALL)
OBJECT_STORES = ("s3", "s3a")


class Uri(NamedTuple):
    """As in Hadoop, the path is literal: nothing in it is percent-encoded."""

    scheme: str
    authority: str
    path: str

    @classmethod
    def parse(cls, text: str) -> Uri | None:
        """None if the text has no scheme."""
        if drive := _DRIVE.fullmatch(text):
            return cls("file", "", _normal(drive[1].replace("\\", "/")))
        match = _WITH_SCHEME.fullmatch(text)
        return cls(match[1].lower(), match[2] or "", _normal(match[3])) if match else None

    @classmethod
    def of_local(cls, path: str | os.PathLike[str]) -> Uri:
        full = os.path.abspath(path).replace(os.sep, "/")
        if os.name == "nt" and full.startswith("//"):
            host, _, share = full[2:].partition("/")
            return cls("file", host, _normal(share))
        return cls("file", "", _normal(full))

    @property
    def is_local(self) -> bool:
        return self.scheme == "file"

    @property
    def is_object_store(self) -> bool:
        return self.scheme in OBJECT_STORES

    @property
    def is_descriptor(self) -> bool:
        """Such as /dev/stdin, which may look like a file but names something else in another process."""
        return self.is_local and self.path.startswith(("/dev/std", "/dev/fd/", "/proc/"))

    @property
    def local_path(self) -> str:
        if os.name != "nt":
            return self.path
        # Without its slash, C: would be the current folder on that drive.
        return ntpath.normpath(f"//{self.authority}{self.path}" if self.authority else f"{self.path[1:]}/")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Uri:
        return self._replace(path=posixpath.dirname(self.path))

    @property
    def display(self) -> str:
        """What a person would type: a plain path for a local file."""
        return self.local_path if self.is_local else str(self)

    def contains(self, other: Uri) -> bool:
        """Whether `other` is this path or lies under it."""
        return self[:2] == other[:2] and f"{other.path}/".startswith(self.path.rstrip("/") + "/")

    def __truediv__(self, relative: str) -> Uri:
        return Uri(self.scheme, self.authority, _normal(f"{self.path}/{relative}"))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))
