"""The failed record, or key and values, as text that can travel in a result and wait in the history."""

from __future__ import annotations

import base64
import io
import pickle
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from howdah import counters
from howdah.columns.pickling import snapshot
from howdah.tasks.position import GroupPosition, RecordPosition
from howdah.units import MIB

if TYPE_CHECKING:
    from howdah.tasks.context import TaskContext

MAX_BYTES = MIB
"""Of one packed item, before it is written as text."""
SCRIPT = "howdah_script"
"""Starts the name of the module that stands for a run's `__main__` in a replay."""
_MAX_PICKLE_BYTES = 16 * MIB
_MAX_VALUES = 1 << 18


def gather(context: TaskContext) -> dict[str, Any] | None:
    position = context.position
    if isinstance(position, RecordPosition) and position.activity == "map":
        unread = len(position.batch.keys) - position.index
        earlier = context.counters.value(counters.MAP_INPUT_RECORDS) - unread
        return {
            "earlier": earlier,
            "input": position.split.file.input_name,
            "packed": pack((position.key, position.value)),
        }
    if isinstance(position, GroupPosition):
        values = position.values
        count = _fitting(values)
        while not (packed := pack((position.key, tuple(values[:count])))) and count:
            count //= 2
        return {"values": len(values), "kept": count, "packed": packed}
    return None


def pack(item: object) -> str | None:
    """None if it is too large, or cannot be pickled."""
    try:
        data = snapshot(item)
    except Exception:  # Pickling runs the item's own code.
        return None
    if len(data) > _MAX_PICKLE_BYTES or len(data := zlib.compress(data, 1)) > MAX_BYTES:
        return None
    return base64.b64encode(data).decode()


def unpack(packed: str, script: str) -> Any:
    """This can run code. `script` is the name under which the run's `__main__` has now been imported."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(script if module.startswith(("__main__", SCRIPT)) else module, name)

    return Unpickler(io.BytesIO(zlib.decompress(base64.b64decode(packed)))).load()


def _fitting(values: Iterable[Any]) -> int:
    """How many values can be held at once. They may be more than the task's memory."""
    count = size = 0
    for value in values:
        size += len(snapshot(value))
        if count == _MAX_VALUES or size > _MAX_PICKLE_BYTES:
            break
        count += 1
    return count
