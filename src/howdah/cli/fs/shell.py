"""What the commands of `howdah fs` share: finding paths, showing them as typed, and going on after a fault."""

from __future__ import annotations

import contextlib
import errno
import io
import posixpath
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import click

from howdah.cli.generic import conf_options, configuration_from
from howdah.cli.reporting import notice
from howdah.conf import keys
from howdah.errors import HowdahError, UsageError, printable
from howdah.fs import FileStatus, Storage, Uri
from howdah.fs.filesystem import os_error
from howdah.fs.glob import glob
from howdah.fs.operations import Operations


class Item(NamedTuple):
    status: FileStatus
    shown: str
    """Relative, absolute or with a scheme, as the user's own path was."""
    is_named: bool = False
    """Named outright, not by a pattern or as part of a folder."""

    @property
    def uri(self) -> Uri:
        return self.status.uri


class Shell:
    def __init__(self, name: str, storage: Storage, cluster: str | None) -> None:
        self.storage = storage
        self.operations = Operations(storage)
        self.has_failed = False
        self._name = name
        self._cluster = cluster

    def resolve(self, path: str, *, is_local: bool = False) -> Uri:
        """`is_local` is for the side of -put and -get that is this machine's."""
        if Uri.parse(path) or not path:
            return self.storage.resolve(path)
        if is_local:
            return Uri.of_local(path)
        uri = self.storage.resolve(path)
        if self._cluster and uri[:2] != (Uri.parse(self.storage.conf.get(keys.CLUSTER_FS, "")) or uri)[:2]:
            raise UsageError(
                f"--cluster does not change what {path} means, which is {uri}. "
                f"For the cluster's files, write hdfs:///PATH; for this one, leave --cluster out."
            )
        return uri

    def find(self, path: str, *, is_local: bool = False) -> list[Item]:
        pattern = self.resolve(path, is_local=is_local)
        filesystem = self.storage.filesystem(pattern)
        items = []
        for match in glob(filesystem, pattern):
            if Uri.parse(path):
                shown = str(match.uri)
            elif path.startswith("/"):
                shown = match.uri.path
            else:
                shown = posixpath.relpath(match.uri.path, filesystem.working_folder().path)
            items.append(Item(match, shown, match.uri == pattern))
        return items

    def expand(self, paths: Sequence[str], *, is_local: bool = False, may_be_missing: bool = False) -> Iterator[Item]:
        for path in paths:
            items: list[Item] = []
            with self.attempt():
                items = self.find(path, is_local=is_local)
                if not items and not may_be_missing:
                    raise OSError(f"`{path}': No such file or directory")
            yield from items

    def children(self, folder: Item) -> list[Item]:
        prefix = "" if folder.shown == "." else folder.shown.removesuffix("/") + "/"
        found = self.storage.filesystem(folder.uri).children(folder.uri)
        return [Item(child, prefix + child.uri.name) for child in found]

    @contextlib.contextmanager
    def attempt(self, item: Item | None = None) -> Iterator[None]:
        """A fault is reported, and the command goes on to its next path."""
        try:
            yield
        except (BrokenPipeError, UsageError):
            raise
        except (OSError, HowdahError) as error:
            self.has_failed = True
            message = str(error)
            if isinstance(error, OSError) and error.filename:
                path = item.shown if item and error.filename == item.uri.display else error.filename
                message = f"`{path}': {error.strerror}"
            notice(f"{self._name}: {message}")


class Subcommand(click.Command):
    """Its function takes a Shell first."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.params += conf_options()
        self.context_settings["help_option_names"] = ["--help"]  # -h asks for readable sizes.

    def invoke(self, ctx: click.Context) -> None:
        assert self.callback is not None
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():  # A script gets a name's own bytes.
            sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
        cluster = ctx.params["cluster"]
        shell = Shell(self.name or "", Storage(configuration_from(ctx.params)), cluster)
        with shell.attempt():
            ctx.invoke(self.callback, shell, **ctx.params)
        ctx.exit(int(shell.has_failed))


def subcommand(name: str, **settings: Any) -> Callable[[Callable[..., None]], Subcommand]:
    return click.command(name, cls=Subcommand, context_settings=settings)


def flag(*names: str, help: str) -> Callable[[Any], Any]:
    return click.option(*names, is_flag=True, help=help)


def say(line: str) -> None:
    """A name's control characters reach a script as they are, and a terminal as escapes."""
    sys.stdout.write(f"{printable(line) if sys.stdout.isatty() else line}\n")


def require_file(item: Item) -> None:
    if item.status.is_folder:
        raise os_error(errno.EISDIR, item.uri)


paths_argument = click.argument("paths", nargs=-1, required=True)
