"""Dividing `--memory` between processes and their buffers."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.runners.runner import Capacity
from howdah.units import GIB, MIB, format_size
from howdah.worker_start import usable_cores

DRIVER_BYTES = 48 * MIB
_POLARS_BYTES = 32 * MIB
# A task's process peaks at about this much, plus so many times its buffer.
_PROCESS_BYTES = 120 * MIB
_COPIES_OF_BUFFER = 5
_SMALLEST_BUFFER = 4 * MIB
# Larger buffers sort no faster, since they fall out of the processor's cache.
_LARGEST_BUFFER = 128 * MIB
_KEPT_BYTES = 128 * MIB
_SMALLEST_TASK = _PROCESS_BYTES + _COPIES_OF_BUFFER * _SMALLEST_BUFFER


def local_capacity(conf: Configuration, *, in_process: bool) -> Capacity:
    wanted = 1 if in_process else conf.integer(keys.WORKERS, usable_cores(), minimum=1)
    memory = conf.size(keys.MEMORY, _default_memory(wanted))
    # A vectorised job's file has loaded Polars in the driver too.
    reserved = DRIVER_BYTES + _POLARS_BYTES * ("polars" in sys.modules and not in_process)
    room = memory - reserved
    slots = max(1, min(wanted, room // _SMALLEST_TASK))
    buffer = buffer_bytes(conf, room // slots, reserved)
    is_roomy = room // slots >= _PROCESS_BYTES + _COPIES_OF_BUFFER * buffer + _KEPT_BYTES
    return Capacity(slots, buffer, is_roomy=is_roomy)


def buffer_bytes(conf: Configuration, task_bytes: int, reserved: int = 0) -> int:
    """The buffer that keeps one task's process under `task_bytes`."""
    if task_bytes < _SMALLEST_TASK:
        raise UsageError(
            f"--memory {format_size(task_bytes + reserved)} is too little: Python, Polars and the smallest buffer "
            f"need {format_size(_SMALLEST_TASK + reserved)}. Give at least that, with a unit, as in --memory 512M."
        )
    room = (task_bytes - _PROCESS_BYTES) // _COPIES_OF_BUFFER
    return max(1, min(room, conf.size(keys.BUFFER_BYTES, _LARGEST_BUFFER)))


def _default_memory(workers: int) -> int:
    """A gibibyte for each worker, but no more than half of the machine or the container."""
    limits = [2 * GIB * workers]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_bytes()))
    return max(min(limits) // 2, DRIVER_BYTES + _POLARS_BYTES + _SMALLEST_TASK)
