"""A run's output, which appears all or nothing. The run works in a hidden folder beside it."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from howdah.driver import manifest, owner
from howdah.driver.interrupts import uninterrupted
from howdah.driver.rename_commit import RenameCommit
from howdah.errors import HowdahError, UsageError
from howdah.fs import FileStatus, Storage, Uri

if TYPE_CHECKING:
    from howdah.driver.object_commit import ObjectCommit

RUN_FOLDER = re.compile(r"/\.[^/]*\.howdah-[^/]+/")
_PART = re.compile(r"part-(?:[mr]-)?\d{5,}(?:\.(?:gz|bz2|deflate|zst|snappy|lz4))?")
_LONGEST_STEM = 50


class Output:
    def __init__(self, storage: Storage, uri: Uri, run_id: str, *, overwrite: bool) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(uri)
        self._overwrite = overwrite
        self.uri = self._filesystem.canonical(uri)
        self._prefix = f".{_stem(self.uri.name)}.howdah-"
        self.run_folder = self.uri.parent / (self._prefix + run_id)

    def recover(self, notice: Callable[[str], None]) -> None:
        """Clear what killed runs left, after putting back any output that one of them had moved aside."""
        if self.uri.is_object_store:
            self._object_commit().recover(self._is_run_folder, notice)
        siblings = []
        with contextlib.suppress(PermissionError, FileNotFoundError, NotADirectoryError):
            siblings = self._filesystem.children(self.uri.parent)
        for folder in siblings:
            with contextlib.suppress(OSError):  # Another user's, or another run is clearing it too.
                # Restoring does not wait for proof that the run is dead, which another machine cannot give.
                is_spare = self._is_run_folder(folder.uri) and self._restore(folder.uri, notice)
                if is_spare and owner.is_abandoned(self._storage, folder):
                    owner.release(self._storage, folder.uri)

    def check(self, inputs: Sequence[Uri] = ()) -> FileStatus | None:
        """Refuse an output that may not be written. Returns the earlier output that would be replaced."""
        existing, shown = self._filesystem.status(self.uri), self.uri.display
        if self.uri.path == "/":
            raise UsageError(f"The output {shown} is the root. Name a folder to create in it.")
        if self.uri.is_object_store:
            self._check_on_object_store(existing)
        if existing is None:
            return None
        if not existing.is_folder:
            raise UsageError(
                f"The output {shown} already exists, and is a file. The last argument must name a folder to create."
            )
        if not self._overwrite:
            raise UsageError(f"The output {shown} already exists. Choose another, or add --overwrite to replace it.")
        if reason := self._reason_to_keep(existing, inputs):
            raise UsageError(f"--overwrite will not replace {shown}: {reason}")
        return existing

    def claim(self) -> None:
        try:
            owner.claim(self._storage, self.run_folder)
        except OSError as error:
            raise UsageError(f"Cannot write in {self.uri.parent.display}, where the output goes: {error}") from None

    def publish(self, files: Mapping[str, Uri]) -> None:
        """`files` are the committed attempts' files, by their names in the output."""
        problem = f"Something else wrote {self.uri.display} while this job ran."
        try:
            if self.uri.is_object_store:
                self._object_commit().publish(files)
            else:
                RenameCommit(self._storage, self.uri, self.run_folder).publish(files, self.check)
        except UsageError as error:
            raise HowdahError(f"{problem} {error}") from None
        except FileExistsError:
            raise HowdahError(f"{problem} Give each run its own output.") from None

    def discard(self, notice: Callable[[str], None]) -> None:
        with uninterrupted():
            try:
                if self.uri.is_object_store:
                    self._object_commit().undo()
                if self._restore(self.run_folder, notice):
                    owner.release(self._storage, self.run_folder)
            except (OSError, HowdahError) as error:
                notice(f"Could not remove {self.run_folder.display}: {error}. The next run will.")

    def _object_commit(self) -> ObjectCommit:
        from howdah.driver.object_commit import ObjectCommit

        return ObjectCommit(self._storage, self.uri, self.run_folder)

    def _is_run_folder(self, uri: Uri) -> bool:
        return uri.parent == self.uri.parent and uri.name.startswith(self._prefix)

    def _restore(self, run_folder: Uri, notice: Callable[[str], None]) -> bool:
        return self.uri.is_object_store or RenameCommit(self._storage, self.uri, run_folder).restore(notice)

    def _check_on_object_store(self, existing: FileStatus | None) -> None:
        if existing and manifest.is_unfinished(self._storage, self.uri):
            raise UsageError(
                f"Another run is publishing {self.uri}. Choose another output. "
                "If that run has died on another machine, this one can start ten minutes after it did."
            )
        cure = "Choose a new output, or first remove the old one with howdah fs -rm -r."
        if self._overwrite:
            raise UsageError(f"--overwrite is refused for {self.uri}: an object store cannot swap folders. {cure}")
        if existing:
            raise UsageError(f"The output {self.uri} already exists. {cure}")

    def _reason_to_keep(self, existing: FileStatus, inputs: Sequence[Uri]) -> str | None:
        if held := next(filter(self._holds, inputs), None):
            return f"it holds the input {held.display}."
        if stranger := self._first_foreign_file():
            return f"it holds {stranger}, which no job wrote. Move that away, or choose another output."
        if not existing.permission & stat.S_IWUSR:
            return "it is write-protected. Allow writing with chmod u+w, or choose another output."
        if self.uri.is_local and os.path.ismount(self.uri.local_path):
            return "it is a mount point, which cannot be renamed. Name a folder inside it."
        return None

    def _holds(self, uri: Uri) -> bool:
        if self.uri.contains(uri) or self.uri.contains(self._storage.filesystem(uri).canonical(uri)):
            return True
        # One NameNode can have several names, and on many disks a name can have either case.
        if uri.scheme != self.uri.scheme or not uri.path.lower().startswith(self.uri.path.lower() + "/"):
            return False
        given, twin = self._storage.status(uri), self._filesystem.status(self.uri / uri.path[len(self.uri.path) :])
        return bool(given and twin and given[1:] == twin[1:])

    def _first_foreign_file(self) -> str | None:
        listed = {manifest.SUCCESS, *manifest.read(self._storage, self.uri / manifest.SUCCESS)[0]}
        for found in self._storage.walk(self.uri):
            name = found.uri.path.removeprefix(self.uri.path).lstrip("/")
            checked = re.sub(r"(^|/)\.([^/]+)\.crc$", r"\1\2", name)
            if not found.is_folder and checked not in listed and not _PART.fullmatch(checked):
                return name
        return None


def _stem(name: str) -> str:
    """Short enough to leave room in a file name, yet different for outputs whose names start alike."""
    if len(name) <= _LONGEST_STEM:
        return name
    return f"{name[:_LONGEST_STEM]}-{zlib.crc32(name.encode(errors='replace')):08x}"
