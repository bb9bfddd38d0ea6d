"""The text of a Python object, as it is written to an output."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Collection, Mapping, Set
from datetime import date, time
from typing import Any

from howdah.errors import JobError, brief
from howdah.lazy import np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def to_text(item: object) -> str:
    """One field: None is empty, dates are ISO 8601 and containers are JSON."""
    kind = type(item)
    if kind is str or kind is int or kind is float:
        return str(item)
    if kind is list or kind is dict:
        return to_json(item)
    if item is None:
        return ""
    if isinstance(item, str):
        return str.__str__(item)
    if isinstance(item, int | float):
        return str(item)
    plain = _plain(item)
    return to_json(plain) if isinstance(plain, list | dict) else to_text(plain)


def to_json(item: object) -> str:
    try:
        return _encode_json(item)
    except (TypeError, ValueError) as error:
        raise JobError(
            f"{brief(item)} cannot be written as JSON: {error}. Format it in the job, "
            'or set output_format = "records", which keeps any Python object.'
        ) from None


def dataclass_fields(item: object) -> dict[str, Any] | None:
    """None if the item is not an instance of a dataclass."""
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
    return None


def _plain(item: Any) -> object:
    """The nearest thing that JSON has."""
    if isinstance(item, date | time):
        return item.isoformat()
    if isinstance(item, bytes | bytearray):
        return item.decode()
    if isinstance(item, np.datetime64):
        return str(item)
    if isinstance(item, np.generic | np.ndarray):
        return item.tolist()
    if (fields := dataclass_fields(item)) is not None:
        return fields
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, Set):
        return _sorted(item)
    if not any("__str__" in vars(owner) for owner in type(item).__mro__[:-1]):
        if isinstance(item, Collection):
            return list(item)
        if _ADDRESS.search(repr(item)):
            raise JobError(
                f"An object of type {type(item).__name__} has no text of its own, so it cannot be written. "
                'Give the class a __str__ method, format it in the job, or set output_format = "records".'
            )
    return str(item)


def _sorted(members: Set[Any]) -> list[Any]:
    try:
        return sorted(members)
    except TypeError:  # Members of several types still need one order.
        return sorted(members, key=lambda member: (member is not None, type(member).__name__, to_json(member)))


_encode_json = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
