"""The commands of `howdah fs` that copy and move."""

from __future__ import annotations

import contextlib
import errno
import sys
import time
from collections.abc import Callable, Iterator, Sequence

import click

from howdah.cli.fs.printing import is_bookkeeping
from howdah.cli.fs.shell import Item, Shell, flag, subcommand
from howdah.fs import Uri
from howdah.fs.filesystem import os_error
from howdah.fs.glob import is_pattern
from howdah.fs.operations import Operations, inside

_QUIET_SECONDS = 0.5
_overwrite = flag("-f", "overwrite", help="Replace files that exist.")
_preserve = flag("-p", "preserve", help="Keep times, permissions and groups.")
_sources_and_target = click.argument("paths", nargs=-1, required=True, metavar="SOURCE... TARGET")


@subcommand("put")
@_overwrite
@_preserve
@_sources_and_target
def put(shell: Shell, paths: Sequence[str], overwrite: bool, preserve: bool) -> None:
    """Copy files from this machine, or - for standard input. A lone SOURCE goes to your home folder."""
    *sources, target = paths if len(paths) > 1 else (*paths, ".")
    if sources == ["-"]:
        with _showing_progress(shell, []) as operations:
            operations.upload(sys.stdin.buffer, shell.resolve(target), overwrite=overwrite)
    else:
        _copy(shell, _pairs(shell, sources, target, from_local=True), overwrite, preserve)


@subcommand("get")
@_overwrite
@_preserve
@_sources_and_target
def get(shell: Shell, paths: Sequence[str], overwrite: bool, preserve: bool) -> None:
    """Copy files to this machine. A lone SOURCE goes to the current folder."""
    *sources, target = paths if len(paths) > 1 else (*paths, ".")
    _copy(shell, _pairs(shell, sources, target, to_local=True), overwrite, preserve)


@subcommand("cp")
@_overwrite
@_preserve
@click.argument("sources", nargs=-1, required=True)
@click.argument("target")
def cp(shell: Shell, sources: Sequence[str], target: str, overwrite: bool, preserve: bool) -> None:
    """Copy files, within a filesystem or between any two."""
    _copy(shell, _pairs(shell, sources, target), overwrite, preserve)


@subcommand("mv")
@click.argument("sources", nargs=-1, required=True)
@click.argument("target")
def mv(shell: Shell, sources: Sequence[str], target: str) -> None:
    """Move or rename files within a filesystem."""
    for item, place in _pairs(shell, sources, target):
        with shell.attempt(item):
            shell.operations.move(item.status, place)


@subcommand("moveFromLocal")
@click.argument("sources", nargs=-1, required=True)
@click.argument("target")
def move_from_local(shell: Shell, sources: Sequence[str], target: str) -> None:
    """Like -put, but delete each source once it has been copied."""
    pairs = _pairs(shell, sources, target, from_local=True)
    with _showing_progress(shell, [item for item, _ in pairs]) as operations:
        for item, place in pairs:
            with shell.attempt(item):
                operations.copy(item.status, place)
                operations.remove(item.uri, recursive=True, skip_trash=True)


@subcommand("getmerge")
@flag("-nl", "line_feeds", help="Add a line feed after each file.")
@flag("-skip-empty-file", "skip_empty", help="Add none after an empty file.")
@click.argument("sources", nargs=-1, required=True)
@click.argument("target")
def getmerge(shell: Shell, sources: Sequence[str], target: str, line_feeds: bool, skip_empty: bool) -> None:
    """Join files, and those directly in folders, into one on this machine, which is replaced if it exists."""
    found = [
        file for item in shell.expand(sources) for file in (shell.children(item) if item.status.is_folder else [item])
    ]
    if shell.has_failed:
        return
    files = [file for file in found if not file.status.is_folder and not is_bookkeeping(file)]
    place = shell.resolve(target, is_local=True)
    with _showing_progress(shell, files) as operations, operations.writing(place, overwrite=True) as writer:
        for file in files:
            with shell.storage.open(file.uri) as reader:
                operations.pour(reader, writer)
            if line_feeds and (file.status.size or not skip_empty):
                writer.write(b"\n")


def _pairs(
    shell: Shell, sources: Sequence[str], target: str, *, from_local: bool = False, to_local: bool = False
) -> list[tuple[Item, Uri]]:
    """Each source with the path that it is to have."""
    items = list(shell.expand(sources, is_local=from_local))
    place = shell.resolve(target, is_local=to_local)
    if is_pattern(target) and (matches := shell.find(target, is_local=to_local)):
        if len(matches) > 1:
            raise OSError(f"`{target}': Too many matches")
        place = matches[0].uri
    status = shell.storage.status(place)
    are_several = len(sources) > 1 or len(items) > 1
    # A lone folder becomes a target that is missing, with or without a slash.
    needs_folder = are_several or (target.endswith("/") and not all(item.status.is_folder for item in items))
    is_folder = status.is_folder if status else needs_folder and place.is_object_store
    if is_folder:
        return [(item, inside(place, item.uri.name)) for item in items]
    if needs_folder:
        raise os_error(errno.ENOTDIR if status else errno.ENOENT, place)
    return [(item, place) for item in items]


def _copy(shell: Shell, pairs: Sequence[tuple[Item, Uri]], overwrite: bool, preserve: bool) -> None:
    with _showing_progress(shell, [item for item, _ in pairs]) as operations:
        for item, place in pairs:
            with shell.attempt(item):
                operations.copy(item.status, place, overwrite=overwrite, preserve=preserve)


@contextlib.contextmanager
def _showing_progress(shell: Shell, items: Sequence[Item]) -> Iterator[Operations]:
    """On a terminal, a bar appears once a copy has lasted a moment, so that a small one pays nothing for it."""
    if not sys.stderr.isatty():
        yield shell.operations
        return
    started, copied = time.monotonic(), 0
    show: Callable[[int], None] | None = None

    def advance(size: int) -> None:
        nonlocal copied, show
        copied += size
        if show is None and time.monotonic() - started >= _QUIET_SECONDS:
            show = stack.enter_context(_bar(_total(shell, items)))
        if show:
            show(copied)

    with contextlib.ExitStack() as stack:
        yield Operations(shell.storage, advance)


def _total(shell: Shell, items: Sequence[Item]) -> int | None:
    with contextlib.suppress(OSError):
        return sum(shell.operations.usage(item.status).size for item in items) or None
    return None


@contextlib.contextmanager
def _bar(total: int | None) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    sizes = progress.DownloadColumn(binary_units=True)
    columns = progress.BarColumn(), sizes, progress.TransferSpeedColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda copied: bar.update(task, completed=copied)
