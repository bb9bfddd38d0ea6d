"""Publishing an output, all or nothing.

A run works in a hidden folder beside its output. It gathers the committed files in `new`, renames any earlier output
to `old`, renames `new` into place, and deletes the rest. So a folder that holds both was cut off between the renames.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Mapping, Sequence

from howdah.driver import owner
from howdah.driver.interrupts import uninterrupted
from howdah.errors import HowdahError, UsageError
from howdah.fs import FileStatus, Storage, Uri

SUCCESS = "_SUCCESS"
_MANIFEST_VERSION = 1
_PART = re.compile(r"part-(?:[mr]-)?\d{5,}(?:\.(?:gz|bz2|deflate|zst|snappy|lz4))?")


class Output:
    def __init__(self, storage: Storage, uri: Uri, run_id: str, *, overwrite: bool) -> None:
        self._storage = storage
        self._filesystem = storage.filesystem(uri)
        self._overwrite = overwrite
        self.uri = self._filesystem.canonical(uri)
        self._prefix = f".{self.uri.name[:50]}.howdah-"
        self.run_folder = self.uri.parent / (self._prefix + run_id)

    def recover(self, notice: Callable[[str], None]) -> None:
        """Clear what killed runs left, after putting back any output that one of them had moved aside."""
        parent = self._filesystem.status(self.uri.parent)
        with contextlib.suppress(PermissionError):
            siblings = self._filesystem.children(self.uri.parent) if parent and parent.is_folder else []
            for folder in siblings:
                with contextlib.suppress(OSError):  # Another user's, or another run is clearing it too.
                    if folder.uri.name.startswith(self._prefix) and owner.is_abandoned(self._storage, folder):
                        self._clear(folder.uri, notice)

    def check(self, inputs: Sequence[Uri] = ()) -> FileStatus | None:
        """Refuse an output that may not be written. Returns the earlier output that would be replaced."""
        existing, shown = self._filesystem.status(self.uri), self.uri.display
        if existing is None:
            return None
        if not existing.is_folder:
            raise UsageError(
                f"The output {shown} already exists, and is a file. The last argument must name a folder to create."
            )
        if not self._overwrite:
            raise UsageError(f"The output {shown} already exists. Choose another, or add --overwrite to replace it.")
        for uri in inputs:
            if self.uri.contains(uri) or self.uri.contains(self._storage.filesystem(uri).canonical(uri)):
                raise UsageError(f"--overwrite will not replace {shown}: it holds the input {uri.display}.")
        if stranger := self._first_foreign_file():
            raise UsageError(
                f"--overwrite will not replace {shown}: it holds {stranger}, which no job wrote. "
                "Move that away, or choose another output."
            )
        return existing

    def claim(self) -> None:
        try:
            owner.claim(self._storage, self.run_folder)
        except OSError as error:
            raise UsageError(f"Cannot write in {self.uri.parent.display}, where the output goes: {error}") from None

    def publish(self, files: Mapping[str, Uri]) -> None:
        """`files` are the committed attempts' files, by their names in the output."""
        new, old = self.run_folder / "new", self.run_folder / "old"
        for folder in sorted({new, *((new / name).parent for name in files)}):
            self._filesystem.make_folder(folder)
        for name, source in files.items():
            self._bring(source, new / name)
        manifest = {"version": _MANIFEST_VERSION, "files": sorted(files)}
        self._storage.write_bytes(new / SUCCESS, json.dumps(manifest, indent=1, ensure_ascii=False).encode() + b"\n")
        try:
            with uninterrupted():
                if earlier := self.check():
                    # Renaming a folder needs the right to write in it, so that right is taken away last.
                    self._filesystem.set_permission(new, earlier.permission | 0o700, earlier.group)
                    self._filesystem.rename(self.uri, old)
                self._filesystem.rename(new, self.uri)
                if earlier and earlier.permission & 0o700 != 0o700:
                    self._filesystem.set_permission(self.uri, earlier.permission)
        except (UsageError, FileExistsError) as error:
            raise HowdahError(f"Something else wrote {self.uri.display} while this job ran. {error}") from None

    def discard(self, notice: Callable[[str], None]) -> None:
        with uninterrupted():
            try:
                self._clear(self.run_folder, notice)
            except (OSError, HowdahError) as error:
                notice(f"Could not remove {self.run_folder.display}: {error}. The next run will.")

    def _clear(self, run_folder: Uri, notice: Callable[[str], None]) -> None:
        old = run_folder / "old"
        if self._filesystem.status(old) and self._filesystem.status(run_folder / "new"):
            try:
                self._filesystem.rename(old, self.uri)
            except FileExistsError:
                notice(f"An earlier output, which an interrupted run moved aside, is kept in {old.display}.")
                return
            notice(f"Restored {self.uri.display}, which an interrupted run had moved aside.")
        owner.release(self._storage, run_folder)

    def _bring(self, source: Uri, target: Uri) -> None:
        if source[:2] == target[:2]:
            self._filesystem.rename(source, target)
        elif status := self._storage.status(source):
            self._storage.copy(status, target)
        else:
            raise HowdahError(f"{source.display}, which a task wrote, has disappeared.")

    def _first_foreign_file(self) -> str | None:
        listed = {SUCCESS, *listed_files(self._storage, self.uri)}
        for found in self._storage.walk(self.uri):
            name = found.uri.path.removeprefix(self.uri.path).lstrip("/")
            checked = re.sub(r"(^|/)\.([^/]+)\.crc$", r"\1\2", name)
            if not found.is_folder and checked not in listed and not _PART.fullmatch(checked):
                return name
        return None


def listed_files(storage: Storage, output: Uri) -> list[str]:
    """The files that an output's `_SUCCESS` names. Hadoop's own is empty."""
    try:
        return [str(name) for name in json.loads(storage.read_bytes(output / SUCCESS))["files"]]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []
