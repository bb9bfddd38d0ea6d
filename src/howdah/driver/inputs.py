"""From the paths that a user gives to the files that a job reads, in order."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import BinaryIO

from howdah.conf import Layer, keys
from howdah.driver.request import STANDARD_STREAM
from howdah.errors import UsageError, did_you_mean
from howdah.formats import InputFile
from howdah.fs import FileStatus, Storage, Uri
from howdah.fs.glob import glob, split_commas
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
            for match in _matches(path, storage):
                if is_hidden(match.uri) and not (match.is_folder and match.uri == storage.resolve(path)):
                    hidden += [match.uri.display] if match.uri == storage.resolve(path) else []
                else:
                    found += [(name, file) for file in _files_in(match, storage)]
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
        elif status.is_stream:
            with storage.open(status.uri) as stream:
                files.append(_spooled(stream, status.uri.display, storage, scratch)._replace(input_name=name))
        else:
            files.append(InputFile.of(status, name))
    return files


def is_hidden(uri: Uri) -> bool:
    return uri.name.startswith(("_", "."))


def _matches(path: str, storage: Storage) -> list[FileStatus]:
    uri = storage.resolve(path)
    if matches := glob(storage.filesystem(uri), uri):
        if all(is_hidden(match.uri) and match.uri != uri for match in matches):
            raise UsageError(f"The input {uri.display} matches only hidden files, whose names start with _ or a dot.")
        return matches
    if len(pieces := split_commas(path)) > 1 and all(pieces):
        return [match for piece in pieces for match in _matches(piece, storage)]
    raise UsageError(f"The input {uri.display} does not exist.{_advice(path, uri, storage)}")


def _advice(path: str, uri: Uri, storage: Storage) -> str:
    if not uri.is_local and not Uri.parse(path) and storage.conf.layer(keys.DEFAULT_FS) > Layer.DEFAULT:
        return (
            f" A path without a scheme follows {storage.conf.describe(keys.DEFAULT_FS)}. "
            f"For a local file, write {Uri.of_local(path)} or add -fs file:///."
        )
    folder = storage.status(uri.parent)
    names = (
        [child.uri.name for child in storage.filesystem(uri).children(uri.parent)]
        if folder and folder.is_folder
        else []
    )
    return did_you_mean(uri.name, names[:10_000]) or " Check the path, and the folder that you are in."


def _files_in(status: FileStatus, storage: Storage) -> Iterator[FileStatus]:
    if not status.is_folder:
        yield status
        return
    for child in storage.filesystem(status.uri).children(status.uri):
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
