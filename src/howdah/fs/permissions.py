"""Permissions as people write them: 750, or u+x,go-w."""

from __future__ import annotations

import re
import stat

from howdah.conf import Configuration
from howdah.errors import UsageError

UMASK = "fs.permissions.umask-mode"
_CLAUSE = re.compile(r"([ugoa]*)([-+=])([rwxXt]*)")
_WHO = {"u": 0o700, "g": 0o070, "o": 0o1007, "a": 0o1777}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111, "t": stat.S_ISVTX}


def changed(permission: int, mode: str, *, is_folder: bool) -> int:
    """The permission after `chmod MODE`. Raises ValueError if that is no mode."""
    if re.fullmatch(r"\+?0?[01]?[0-7]{3}", mode):
        return int(mode, 8)
    for clause in mode.split(","):
        match = _CLAUSE.fullmatch(clause.strip())
        if not match:
            raise ValueError(mode)
        who, sign, letters = match.groups()
        affected = _bits(_WHO, who or "a")
        rights = _bits(_RIGHTS, letters.replace("X", "x" if is_folder or permission & 0o111 else ""))
        rights &= affected | stat.S_ISVTX
        if sign == "=":
            permission &= ~affected
        permission = permission & ~rights if sign == "-" else permission | rights
    return permission


def umask(conf: Configuration) -> int:
    """In octal it names the rights to take away, and in letters those to keep."""
    text = conf.get(UMASK, "022").strip()
    try:
        return (int(text, 8) if text.isdigit() else ~changed(0, text, is_folder=True)) & 0o777
    except ValueError:
        raise UsageError(f"{conf.describe(UMASK)} must be a umask, such as 022 or u=rwx,g=rx,o=.") from None


def _bits(table: dict[str, int], letters: str) -> int:
    bits = 0
    for letter in letters:
        bits |= table[letter]
    return bits
