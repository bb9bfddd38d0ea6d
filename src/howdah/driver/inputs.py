"""From the paths that a user gives to the files that a job reads, in order."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import BinaryIO

from howdah.conf import Layer, keys
from howdah.driver import manifest
from howdah.driver.output import RUN_FOLDER
from howdah.driver.request import STANDARD_STREAM
from howdah.errors import UsageError, did_you_mean
from howdah.formats import InputFile
from howdah.fs import FileStatus, Storage, Uri
from howdah.fs.filesystem import COPYING
from howdah.fs.glob import glob, is_pattern, split_commas
from howdah.units import MIB


def find_inputs(
    inputs: Mapping[str, Sequence[str]], storage: Storage, notice: Callable[[str], None]
) -> list[tuple[str, FileStatus | None]]:
    """Each file with its input's name. None stands for standard input."""
    found: list[tuple[str, FileStatus | None]] = []
    hidden: list[str] = []
    for name, paths in inputs.items():
        for path in paths:
            if path == STANDARD_STREAM:
                found.append((name, None))
                continue
            for uri, matches in _matches(path, storage):
                if is_hidden(uri) and [match.uri for match in matches if not match.is_folder] == [uri]:
                    hidden.append(uri.display)
                else:
                    found += [(name, file) for file in _whole_files(uri, matches, storage)]
    if hidden:
        problem = f"As in Hadoop, files whose names start with _ or . are not input: {', '.join(hidden)}."
        if not found:
            raise UsageError(f"{problem} Rename the file, or pipe it in and give - as the input.")
        notice(problem)
    return found


def fixed_files(found: Sequence[tuple[str, FileStatus | None]], storage: Storage, scratch: str) -> list[InputFile]:
    """Standard input and pipes are copied to scratch, so that tasks can split them and read them again."""
    files = []
    for name, status in found:
        if status is None:
            files.append(_spooled(sys.stdin.buffer, "<stdin>", storage, scratch)._replace(input_name=name))
        elif status.is_stream or status.uri.is_descriptor:
            with storage.open(status.uri) as stream:
                files.append(_spooled(stream, status.uri.display, storage, scratch)._replace(input_name=name))
        else:
            files.append(InputFile.of(status, name))
    return files


def is_hidden(uri: Uri) -> bool:
    return uri.name.startswith(("_", ".")) or uri.name.endswith(COPYING)


def _matches(path: str, storage: Storage) -> list[tuple[Uri, list[FileStatus]]]:
    """Each pattern with what it matches. Commas separate patterns, unless the whole text matches something."""
    uri = storage.resolve(path)
    if matches := glob(storage.filesystem(uri), uri):
        return [(uri, matches)]
    if len(pieces := split_commas(path)) > 1 and any(pieces):
        try:
            return [found for piece in pieces if piece for found in _matches(piece, storage)]
        except UsageError as error:
            error.add_note(f"Nothing has the whole name {path} either, so its commas were taken to separate paths.")
            raise
    problem = "matches nothing" if is_pattern(path) else "does not exist"
    raise UsageError(f"The input {uri.display} {problem}.{_advice(path, uri, storage)}")


def _advice(path: str, uri: Uri, storage: Storage) -> str:
    if not uri.is_local and not Uri.parse(path) and storage.conf.layer(keys.DEFAULT_FS) > Layer.DEFAULT:
        return (
            f" A path without a scheme follows {storage.conf.describe(keys.DEFAULT_FS)}. "
            f"For a local file, write {Uri.of_local(path)} or add -fs file:///."
        )
    names = []
    with contextlib.suppress(OSError):
        names = [child.uri.name for child in storage.filesystem(uri).children(uri.parent)]
    return did_you_mean(uri.name, names[:10_000]) or " Check the path, and the folder that you are in."


def _whole_files(pattern: Uri, matches: list[FileStatus], storage: Storage) -> list[FileStatus]:
    """On an object store, a folder may be an output whose parts are still arriving."""
    if not pattern.is_object_store:
        return _files_of(pattern, matches, storage)
    checked: set[Uri] = set()
    while True:
        files = _files_of(pattern, matches, storage)
        folders = {file.uri.parent for file in files}
        if folders <= checked:
            return files
        for folder in sorted({above for match in matches for above in _folders_above(match.uri)}):
            with contextlib.suppress(PermissionError):  # Keys are often good only under some prefix.
                _refuse_unfinished(folder, storage)
        checked |= folders
        # List again, as a run that was publishing during the listing may have finished before that look.
        matches = glob(storage.filesystem(pattern), pattern)


def _folders_above(uri: Uri) -> Iterator[Uri]:
    while (uri := uri.parent).path != "/":
        yield uri


def _refuse_unfinished(folder: Uri, storage: Storage) -> None:
    if manifest.is_unfinished(storage, folder):
        raise UsageError(
            f"The input {folder.display} is not whole: a run is still publishing it, or died doing so. "
            "Wait for that run, or run its job again."
        )


def _files_of(pattern: Uri, matches: list[FileStatus], storage: Storage) -> list[FileStatus]:
    """A hidden folder is read if it is named outright. No wildcard leads into the folder that a run works in."""
    spares_runs = not RUN_FOLDER.search(pattern.path)
    visible = [
        match
        for match in matches
        if match.uri == pattern or not (is_hidden(match.uri) or (spares_runs and RUN_FOLDER.search(match.uri.path)))
    ]
    if not visible:
        raise UsageError(f"The input {pattern.display} matches only hidden files, whose names start with _ or a dot.")
    return [file for match in visible for file in _files_in(match, storage)]


def _files_in(status: FileStatus, storage: Storage) -> Iterator[FileStatus]:
    if not status.is_folder:
        yield status
        return
    for child in storage.filesystem(status.uri).children(status.uri):
        if child.uri.name == manifest.PUBLISHING:
            _refuse_unfinished(status.uri, storage)
        if is_hidden(child.uri):
            continue
        if not child.is_folder or storage.conf.flag(keys.RECURSIVE):
            yield from _files_in(child, storage)
        elif not storage.conf.flag(keys.IGNORE_SUBFOLDERS):
            raise UsageError(
                f"The input {status.uri.display} holds the folder {child.uri.name}. "
                "Add --recursive to read folders within folders, or name the files with a pattern such as '*.txt'."
            )


def _spooled(stream: BinaryIO, name: str, storage: Storage, scratch: str) -> InputFile:
    suffix = os.path.splitext(name)[1]
    with tempfile.NamedTemporaryFile(prefix="input-", suffix=suffix, dir=scratch, delete=False) as copy:
        shutil.copyfileobj(stream, copy, MIB)
    status = storage.status(Uri.of_local(copy.name))
    assert status is not None
    return InputFile.of(status)._replace(name=name)
