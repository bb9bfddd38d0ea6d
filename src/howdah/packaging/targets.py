"""The Python and platform that libraries are chosen for, and how those of a cluster's nodes are learnt."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from howdah import home
from howdah.conf import Configuration, keys
from howdah.errors import HowdahError, UsageError
from howdah.packaging import start

PYTHON_VERSION = "howdah.node.python.version"
PLATFORM = "howdah.node.platform"
_OLDEST_PYTHON = (3, 11)
_PLATFORMS = re.compile(r"\w+-(manylinux_2_\d+|unknown-linux-musl|apple-darwin|pc-windows-msvc)")
_FIX = (
    "Name a Python 3.11 or later with --node-python PATH (`howdah doctor` looks for one), "
    "or send one with --node-python-archive FILE."
)


class Target(NamedTuple):
    python: str
    """Such as 3.11."""
    platform: str
    """As uv spells it, such as x86_64-manylinux_2_28."""

    def __str__(self) -> str:
        return f"Python {self.python} on {self.platform}"


class Node(NamedTuple):
    """What a machine says of itself. `python` is empty if it has no `executable`."""

    host: str
    executable: str
    python: str = ""
    system: str = ""
    machine: str = ""
    glibc: str = ""

    @classmethod
    def here(cls) -> Node:
        return cls(**start.describe())

    @classmethod
    def all_reported_in(cls, text: str) -> list[Node]:
        nodes = []
        for report in re.findall(start.MARK + r"(\{.*?\})", text):
            try:
                nodes.append(cls(**json.loads(report)))
            except (TypeError, ValueError):  # A log may be cut short.
                continue
        return nodes

    @classmethod
    def reported_in(cls, text: str) -> Node | None:
        """The node that refused to start a task, given that task's log."""
        return next(iter(cls.all_reported_in(text)), None)

    @property
    def problem(self) -> str | None:
        """Why no choice of libraries would let this node run tasks."""
        if not self.python:
            return f"The node {self.host} has no {self.executable}. {_FIX}"
        if _numbers(self.python) < _OLDEST_PYTHON:
            return f"On the node {self.host}, {self.executable} is Python {self.python}, which is too old. {_FIX}"
        return None

    @property
    def target(self) -> Target:
        if self.glibc:  # Two steps are enough, and keep one set of libraries good for nodes of different ages.
            system = "manylinux_2_28" if _numbers(self.glibc) >= (2, 28) else "manylinux_2_17"
        else:
            system = {"darwin": "apple-darwin", "win32": "pc-windows-msvc"}.get(self.system, "unknown-linux-musl")
        return Target(self.python, f"{self.machine}-{system}")

    def fits(self, target: Target) -> bool:
        return start.fits(self._asdict(), *target)


def target_for(conf: Configuration, cluster: str) -> Target:
    """What the settings say; else what was learnt of this cluster; else this Python, on Linux."""
    here = Node.here()
    try:
        known = Target(**json.loads(_memory(conf, cluster).read_bytes()))
    except (FileNotFoundError, ValueError):
        known = here.target if here.glibc else Target(here.python, "x86_64-manylinux_2_28")
    target = Target(conf.get(PYTHON_VERSION, known.python), conf.get(PLATFORM, known.platform))
    if not re.fullmatch(r"3\.\d+", target.python) or _numbers(target.python) < _OLDEST_PYTHON:
        raise UsageError(f"The nodes' Python version must be 3.11 or later, in that form, not {target.python}.")
    if not _PLATFORMS.fullmatch(target.platform):
        raise UsageError(
            f"{target.platform} is not a platform. Write one such as x86_64-manylinux_2_28, aarch64-manylinux_2_17, "
            "aarch64-apple-darwin or x86_64-pc-windows-msvc."
        )
    return target


def remember(node: Node, conf: Configuration, cluster: str) -> None:
    file = _memory(conf, cluster)
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(node.target._asdict()), encoding="utf-8")


def corrected(node: Node, tried: Target, conf: Configuration, cluster: str) -> Target:
    """The target to submit for, now and from now on, after a node has refused `tried`."""
    if node.problem:
        raise HowdahError(node.problem)
    remember(node, conf, cluster)
    target = target_for(conf, cluster)
    if not node.fits(target):
        settings = " and ".join(conf.describe(key) for key in (PYTHON_VERSION, PLATFORM) if key in conf)
        raise HowdahError(
            f"The node {node.host} has {node.target}, but the job's libraries are for {tried}. "
            f"Correct or remove {settings}."
        )
    return target


def _memory(conf: Configuration, cluster: str) -> Path:
    python = conf.get(keys.NODE_PYTHON, "python3"), conf.get(keys.NODE_PYTHON_ARCHIVE)
    return home.cache_folder() / "nodes-1" / f"{hashlib.sha256(repr((cluster, python)).encode()).hexdigest()[:32]}.json"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))
