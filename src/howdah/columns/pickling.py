"""Snapshots of the objects that fit no column."""

import pickle
from typing import Any

from howdah.columns.shapes import PICKLED, shape_of
from howdah.errors import JobError, brief

PROTOCOL = 5


def snapshot(item: object) -> bytes:
    """The item as it is now, whatever the job does to it later."""
    try:
        return pickle.dumps(item, PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError):
        return _snapshot_with_code(item)


def frozen(item: Any) -> Any:
    """The item itself if it cannot change, and else a copy."""
    return pickle.loads(snapshot(item)) if shape_of(item) == PICKLED else item


def _snapshot_with_code(item: object) -> bytes:
    """For instances of classes that no import finds, such as those defined inside a function."""
    import cloudpickle

    try:
        data: bytes = cloudpickle.dumps(item, PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise JobError(
            f"{brief(item)} cannot be yielded, because it cannot be pickled: {error}. "
            "Yield plain data in its place, such as a list or a tuple."
        ) from None
    return data
