"""Naming a process so that it is never confused with a later one that has the same id."""

from __future__ import annotations

import os
import platform
import sys
from typing import NamedTuple


class Process(NamedTuple):
    host: str
    pid: int
    started: str

    @classmethod
    def current(cls) -> Process:
        return cls.of(os.getpid())

    @classmethod
    def of(cls, pid: int) -> Process:
        return cls(_host(), pid, _start_of(pid) or "")

    @property
    def is_here(self) -> bool:
        """A process on another machine cannot be asked after."""
        return self.host == _host()

    def is_running(self) -> bool:
        """For a process that is here."""
        return _start_of(self.pid) == self.started


def _start_of(pid: int) -> str | None:
    """None if it has ended. On Linux, psutil's start time moves with the clock, and psutil is slow to import."""
    if sys.platform == "linux":
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id") as boot:
                state, *fields = stat.read().rpartition(b")")[2].split()
                return None if state in b"ZX" else f"{boot.read().strip()} {int(fields[18])}"
        except (FileNotFoundError, ProcessLookupError):
            return None
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else repr(process.create_time())
    except psutil.Error:
        return None


def _host() -> str:
    """Containers may share a host name, but not their process ids."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.islink("/proc/self/ns/pid") else ""
    return f"{platform.node()} {namespace}".strip()
