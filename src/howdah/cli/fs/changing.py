"""The commands of `howdah fs` that make, remove and change files."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Sequence

import click

from howdah.cli.fs.shell import Item, Shell, flag, paths_argument, say, subcommand
from howdah.fs import permissions

_recursive = flag("-R", "recursive", help="Change everything under a folder too.")


@subcommand("mkdir")
@flag("-p", "parents", help="Make missing parents, and accept a folder that exists.")
@paths_argument
def mkdir(shell: Shell, paths: Sequence[str], parents: bool) -> None:
    """Make folders."""
    for path in paths:
        with shell.attempt():
            shell.operations.make_folder(shell.resolve(path), parents=parents)


@subcommand("touchz")
@paths_argument
def touchz(shell: Shell, paths: Sequence[str]) -> None:
    """Make empty files."""
    for path in paths:
        with shell.attempt():
            uri = shell.resolve(path)
            if (status := shell.storage.status(uri)) and status.size:
                raise OSError(f"`{path}': Not a zero-length file")
            shell.operations.upload(io.BytesIO(), uri, overwrite=True)


@subcommand("rm")
@flag("-f", "force", help="Say nothing of a path that does not exist.")
@flag("-r", "-R", "recursive", help="Remove folders, with all that is in them.")
@flag("-skipTrash", "skip_trash", help="Delete for good, even if the trash is on.")
@paths_argument
def rm(shell: Shell, paths: Sequence[str], force: bool, recursive: bool, skip_trash: bool) -> None:
    """Remove files: to the trash, if fs.trash.interval is set here or on the NameNode."""
    for item in list(shell.expand(paths, may_be_missing=force)):
        with shell.attempt(item):
            place = shell.operations.remove(item.uri, recursive=recursive, skip_trash=skip_trash)
            say(f"Moved: '{item.uri}' to trash at: {place}" if place else f"Deleted {item.shown}")


@subcommand("rmdir")
@paths_argument
def rmdir(shell: Shell, paths: Sequence[str]) -> None:
    """Remove empty folders."""
    for item in shell.expand(paths):
        with shell.attempt(item):
            shell.operations.remove_empty_folder(item.uri)


@subcommand("chmod", ignore_unknown_options=True)  # A mode may start with a dash.
@_recursive
@click.argument("mode")
@paths_argument
def chmod(shell: Shell, mode: str, paths: Sequence[str], recursive: bool) -> None:
    """Change permissions, to a MODE such as 750 or u+x,go-w."""
    try:
        permissions.changed(0, mode, is_folder=False)
    except ValueError:
        raise click.UsageError(f"{mode} is not a mode, such as 750 or u+x,go-w.") from None

    def change(item: Item) -> None:
        permission = permissions.changed(item.status.permission, mode, is_folder=item.status.is_folder)
        shell.storage.filesystem(item.uri).set_permission(item.uri, permission)

    _change_all(shell, shell.expand(paths), change, recursive)


@subcommand("chown")
@_recursive
@click.argument("names", metavar="[OWNER][:GROUP]")
@paths_argument
def chown(shell: Shell, names: str, paths: Sequence[str], recursive: bool) -> None:
    """Change the owner, the group, or both."""
    owner, _, group = names.partition(":")
    _change_owner(shell, paths, owner, group, recursive)


@subcommand("chgrp")
@_recursive
@click.argument("group")
@paths_argument
def chgrp(shell: Shell, group: str, paths: Sequence[str], recursive: bool) -> None:
    """Change the group."""
    _change_owner(shell, paths, "", group, recursive)


def _change_owner(shell: Shell, paths: Sequence[str], owner: str, group: str, recursive: bool) -> None:
    if not owner and not group:
        raise click.UsageError("Name an owner or a group.")

    def change(item: Item) -> None:
        shell.storage.filesystem(item.uri).set_owner(item.uri, owner, group)

    _change_all(shell, shell.expand(paths), change, recursive)


def _change_all(shell: Shell, items: Iterable[Item], change: Callable[[Item], None], recursive: bool) -> None:
    for item in items:
        with shell.attempt(item):
            change(item)
        if recursive and item.status.is_folder:
            with shell.attempt(item):
                # As with the system's own commands, a link does not lead the change out of the folder.
                inner = [child for child in shell.children(item) if not _is_link(child)]
                _change_all(shell, inner, change, recursive)


def _is_link(item: Item) -> bool:
    return item.uri.is_local and os.path.islink(item.uri.local_path)
