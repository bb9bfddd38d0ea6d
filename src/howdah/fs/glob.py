"""Hadoop's path patterns: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and backslash escapes."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator

from howdah.errors import UsageError
from howdah.fs.filesystem import FileStatus, FileSystem
from howdah.fs.uri import Uri

_SPECIAL = re.compile(r"[*?\[{\\]")
_MAX_ALTERNATIVES = 100_000


def glob(filesystem: FileSystem, pattern: Uri) -> list[FileStatus]:
    """What a pattern matches, in name order. A path that exists under its literal name matches only itself."""
    if literal := filesystem.status(pattern):
        return [literal]
    if not is_pattern(pattern.path):
        return []
    # Braces or backslashes in the name of a folder that exists, such as the current one, are not a pattern.
    root = pattern.parent
    while root.path != "/" and _SPECIAL.search(root.path) and not filesystem.status(root):
        root = root.parent
    found: dict[Uri, FileStatus] = {}
    for count, path in enumerate(_expand_braces(pattern.path.removeprefix(root.path))):
        if count == _MAX_ALTERNATIVES:
            raise UsageError(f"The braces in {pattern.display} make over {_MAX_ALTERNATIVES:,} paths. Use * instead.")
        found.update((match.uri, match) for match in _matches(filesystem, root, path.strip("/").split("/")))
    return [found[uri] for uri in sorted(found)]


def is_pattern(text: str) -> bool:
    return bool(_SPECIAL.search(text))


def split_commas(text: str) -> list[str]:
    """Cut at each comma that is neither escaped nor inside braces."""
    cuts = [at for at, mark, depth in _punctuation(text) if mark == "," and depth == 0]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _punctuation(text: str) -> Iterator[tuple[int, str, int]]:
    """The place of each brace and comma, and how many braces are open around it."""
    depth = 0
    for match in re.finditer(r"\\.|[{},]", text):
        if match[0] == "}" and depth:
            depth -= 1
        yield match.start(), match[0], depth
        depth += match[0] == "{"


def _expand_braces(text: str) -> Iterator[str]:
    outermost = [(at, mark) for at, mark, depth in _punctuation(text) if depth == 0]
    start = next((at for at, mark in outermost if mark == "{"), len(text))
    end = next((at for at, mark in outermost if mark == "}" and at > start), None)
    if end is None:
        yield text
        return
    for choice in split_commas(text[start + 1 : end]):
        yield from _expand_braces(text[:start] + choice + text[end + 1 :])


def _matches(filesystem: FileSystem, folder: Uri, components: list[str]) -> Iterator[FileStatus]:
    first, *rest = components
    if rest and not _SPECIAL.search(first):
        yield from _matches(filesystem, folder / first, rest)
        return
    if literal := filesystem.status(folder / first):
        candidates = [literal]
    elif _SPECIAL.search(first) and (status := filesystem.status(folder)) and status.is_folder:
        pattern = re.sub(r"\\(.)|\[\^", _as_fnmatch, first)
        candidates = [child for child in filesystem.children(folder) if fnmatch.fnmatchcase(child.uri.name, pattern)]
    else:
        candidates = []
    for candidate in candidates:
        if not rest:
            yield candidate
        elif candidate.is_folder:
            yield from _matches(filesystem, candidate.uri, rest)


def _as_fnmatch(match: re.Match[str]) -> str:
    escaped = match[1]
    return "[!" if escaped is None else f"[{escaped}]" if escaped in "*?[" else escaped
