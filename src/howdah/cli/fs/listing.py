"""The commands of `howdah fs` that describe files, in the layouts that scripts know from Hadoop."""

from __future__ import annotations

import re
import stat
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import click

from howdah.cli.fs.shell import Item, Shell, flag, paths_argument, say, subcommand
from howdah.fs import FileStatus

_readable = flag("-h", "readable", help="Show sizes such as 1.5 M.")


@dataclass
class _Table:
    """As in Hadoop, a column widens for each folder that needs it and never narrows again."""

    readable: bool
    paths_only: bool
    widths: tuple[int, ...] = (3, 0, 0, 10)

    def widen(self, items: Sequence[Item]) -> None:
        for status, *_ in items:
            cells = status.replication, status.owner, status.group, status.size
            self.widths = tuple(max(width, len(str(cell))) for width, cell in zip(self.widths, cells, strict=True))

    def show(self, item: Item) -> None:
        status, (copies, owner, group, size) = item.status, self.widths
        details = (
            f"{_mode(status)} {'-' if status.is_folder else status.replication:>{copies}} {status.owner:<{owner}} "
            f"{status.group:<{group}} {_size(status.size, self.readable):>{size}} "
            f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(status.modified_ns // 10**9))} "
        )
        say(item.shown if self.paths_only else details + item.shown)


@subcommand("ls")
@flag("-C", "paths_only", help="Show only the paths.")
@flag("-d", "plain", help="Show a folder itself, not what is in it.")
@_readable
@flag("-R", "recursive", help="List folders within folders.")
@flag("-t", "by_time", help="Newest first.")
@flag("-S", "by_size", help="Largest first.")
@flag("-r", "reverse", help="Reverse the order.")
@click.argument("paths", nargs=-1)
def ls(shell: Shell, paths: Sequence[str], readable: bool, paths_only: bool, plain: bool, **how: bool) -> None:
    """List files, by default those of your home folder."""
    table = _Table(readable, paths_only)

    def order(item: Item) -> int | str:
        return -item.status.modified_ns if how["by_time"] else -item.status.size if how["by_size"] else item.uri.name

    def show_folder(folder: Item) -> None:
        with shell.attempt(folder):
            children = sorted(shell.children(folder), key=order, reverse=how["reverse"])
            if children and not paths_only and not how["recursive"]:
                say(f"Found {len(children)} items")
            table.widen(children)
            for child in children:
                table.show(child)
                if how["recursive"] and child.status.is_folder:
                    show_folder(child)

    for item in shell.expand(paths or ["."]):
        if item.status.is_folder and not plain:
            show_folder(item)
        else:
            table.widen([item])
            table.show(item)


@subcommand("du")
@flag("-s", "summary", help="Show one total for each path.")
@_readable
@flag("-v", "header", help="Show a header line.")
@click.argument("paths", nargs=-1)
def du(shell: Shell, paths: Sequence[str], summary: bool, readable: bool, header: bool) -> None:
    """Show the size of each thing in a folder, and the space that all its replicas take."""
    rows = [("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME")] if header else []
    for item in shell.expand(paths or ["."]):
        with shell.attempt(item):
            for part in shell.children(item) if item.status.is_folder and not summary else [item]:
                with shell.attempt(part):
                    usage = shell.operations.usage(part.status)
                    rows.append((_size(usage.size, readable), _size(usage.size_with_replicas, readable), part.shown))
    first, second = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for size, replicated, path in rows:
        say(f"{size:<{first}}  {replicated:<{second}}  {path}")


@subcommand("count")
@_readable
@paths_argument
def count(shell: Shell, paths: Sequence[str], readable: bool) -> None:
    """Count the folders, files and bytes under each path."""
    for item in shell.expand(paths):
        with shell.attempt(item):
            folders, files, size, _ = (_size(number, readable) for number in shell.operations.usage(item.status))
            say(f"{folders:>12} {files:>12} {size:>18} {item.shown}")


_FIELDS: dict[str, Callable[[FileStatus], object]] = {
    "a": lambda status: f"{status.permission:o}",
    "A": lambda status: _mode(status)[1:],
    "b": lambda status: status.size,
    "F": lambda status: "directory" if status.is_folder else "regular file",
    "g": lambda status: status.group,
    "n": lambda status: status.uri.name,
    "o": lambda status: status.block_size,
    "r": lambda status: status.replication,
    "u": lambda status: status.owner,
    "y": lambda status: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(status.modified_ns // 10**9)),
    "Y": lambda status: status.modified_ns // 10**6,
    "%": lambda status: "%",
}


@subcommand("stat")
@click.argument("paths", nargs=-1, required=True, metavar="[FORMAT] PATHS...")
def stat_(shell: Shell, paths: Sequence[str]) -> None:
    """Describe files in a format, by default %y.

    Permissions in octal %a or letters %A, size %b, type %F, group %g, name %n, block size %o, replication %r,
    owner %u, and the time of the last change in UTC %y or in milliseconds %Y.
    """
    format, paths = (paths[0], paths[1:]) if "%" in paths[0] and len(paths) > 1 else ("%y", paths)
    pieces = re.split(r"%(.)", format)
    if unknown := set(pieces[1::2]) - _FIELDS.keys():
        raise click.UsageError(f"There is no field %{min(unknown)}.")
    for item in shell.expand(paths):
        say("".join(str(_FIELDS[piece](item.status)) if at % 2 else piece for at, piece in enumerate(pieces)))


@subcommand("test")
@flag("-e", help="It exists.")
@flag("-d", help="It is a folder.")
@flag("-f", help="It is a file.")
@flag("-s", help="It is not empty.")
@flag("-z", help="It is empty.")
@click.argument("path")
def test(shell: Shell, path: str, **tests: bool) -> None:
    """Exit with 0 if the test holds, and 1 if not."""
    if sum(tests.values()) != 1:
        raise click.UsageError("Give exactly one of -e, -d, -f, -s and -z.")
    items = shell.find(path)
    shell.has_failed = not items
    for status, *_ in items:
        holds = {"e": True, "d": status.is_folder, "f": not status.is_folder, "s": status.size, "z": not status.size}
        shell.has_failed |= not any(holds[name] for name, is_asked in tests.items() if is_asked)


def _mode(status: FileStatus) -> str:
    return stat.filemode((stat.S_IFDIR if status.is_folder else stat.S_IFREG) | status.permission)


def _size(size: int, readable: bool) -> str:
    if not readable or size < 1024:
        return str(size)
    power = (size.bit_length() - 1) // 10
    if size % 1024**power == 0:
        return f"{size // 1024**power} {' KMGTPE'[power]}"
    power += size / 1024**power >= 1023.95
    tenths = (size * 20 // 1024**power + 1) // 2  # Java rounds a half up.
    return f"{tenths // 10}.{tenths % 10} {' KMGTPE'[power]}"
