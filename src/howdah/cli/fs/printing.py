"""The commands of `howdah fs` that print what files hold."""

from __future__ import annotations

import contextlib
import itertools
import re
import sys
import time
from collections.abc import Iterator, Sequence

import click

from howdah.cli.fs.shell import Item, Shell, flag, paths_argument, require_file, say, subcommand
from howdah.units import KIB

_BOOKKEEPING = re.compile(r"_SUCCESS|\..+\.crc")


def is_bookkeeping(item: Item) -> bool:
    """Hadoop's `_SUCCESS` is empty, so `-cat out/*` is a habit. Howdah's is not, and must not end up among the data."""
    return not item.is_named and bool(_BOOKKEEPING.fullmatch(item.uri.name))


@subcommand("cat")
@paths_argument
def cat(shell: Shell, paths: Sequence[str]) -> None:
    """Print files as they are."""
    for item in _data_files(shell, paths):
        with shell.attempt(item), shell.storage.open(item.uri) as reader:
            shell.operations.pour(reader, sys.stdout.buffer)


@subcommand("text")
@paths_argument
def text(shell: Shell, paths: Sequence[str]) -> None:
    """Print files of any format or codec that Howdah reads, as text."""
    from howdah.formats import InputFile, ReadContext, preview

    for item in _data_files(shell, paths):
        lines = preview(InputFile.of(item.status), ReadContext(shell.storage))
        with shell.attempt(item), contextlib.closing(lines):
            for line in lines:
                say(line)


@subcommand("head")
@click.argument("path")
def head(shell: Shell, path: str) -> None:
    """Print the first kilobyte of a file."""
    for item in _data_files(shell, [path]):
        with shell.attempt(item), shell.storage.open(item.uri) as reader:
            sys.stdout.buffer.write(reader.read(KIB))


@subcommand("tail")
@flag("-f", "follow", help="Go on printing what is added.")
@click.option("-s", "pause", type=click.IntRange(1), default=5000, metavar="MS", help="How often -f looks.")
@click.argument("path")
def tail(shell: Shell, path: str, follow: bool, pause: int) -> None:
    """Print the last kilobyte of a file."""
    for item in _data_files(shell, [path]):
        with shell.attempt(item):
            offset = _print_from(shell, item, max(item.status.size - KIB, 0))
            while follow:
                time.sleep(pause / 1000)
                offset = _print_from(shell, item, offset)


def _print_from(shell: Shell, item: Item, offset: int) -> int:
    with shell.storage.open(item.uri) as reader:
        reader.seek(offset)
        shell.operations.pour(reader, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return reader.tell()


def _data_files(shell: Shell, paths: Sequence[str]) -> Iterator[Item]:
    for item in itertools.filterfalse(is_bookkeeping, shell.expand(paths)):
        with shell.attempt(item):
            require_file(item)
        if not item.status.is_folder:
            yield item
