"""Finding two keys that first differ in type, such as "1" and 1, even when different tasks yield them."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from howdah.columns import Items, shapes
from howdah.errors import JobError, brief
from howdah.lazy import np, pl
from howdah.shuffle import keys
from howdah.shuffle.sorting import gather, group_starts

# For each form of key, this many different first fields are remembered. That covers every key with a tag in front.
# Past it, keys are still compared with their neighbours in the reducer.
_WITNESSES = 32
_MAX_ENTRIES = 2000


class KeyTypes:
    """For each start of a key that was seen, the type that came next and an example. It stores as JSON."""

    def __init__(self) -> None:
        self.seen: dict[str, Sequence[str]] = {}

    def add(self, key: object) -> None:
        example, start = brief(key, 80), ""
        for name, encoding in _tokens(key):
            if name:
                self._note(start, name, example)
            start = (start if len(start) < 64 else f"{len(start)}:{zlib.crc32(start.encode())}:{start[-32:]}") + (
                encoding.hex() if len(encoding) < 32 else f"{encoding[:24].hex()}{zlib.crc32(encoding):08x}"
            )

    def merge(self, seen: Mapping[str, Sequence[str]]) -> None:
        for start, (name, example) in seen.items():
            self._note(start, name, example)

    def _note(self, start: str, name: str, example: str) -> None:
        if start not in self.seen and len(self.seen) < _MAX_ENTRIES:
            self.seen[start] = name, example
        earlier_name, earlier = self.seen.get(start, (name, example))
        if earlier_name != name:
            raise JobError(
                f"The keys {earlier} and {example} differ in type: {earlier_name} and {name}. "
                "Keys are sorted together, so convert them to one type before yielding them."
            )


def witnesses(distinct: Items) -> list[Any]:
    """A few of the keys that show all their forms."""
    return [key for _, part in distinct.by_shape() for key in _witnesses(part)]


def signature(key: object) -> object:
    """Equal for keys that have the same types in the same places."""
    return tuple(map(signature, key)) if isinstance(key, tuple) else (type(key), getattr(key, "tzinfo", None) is None)


def check_neighbours(ordered: Iterable[object]) -> None:
    """In sorted keys, any two types that clash meet side by side."""
    previous = previous_form = None
    for key in ordered:
        form = signature(key)
        if form != previous_form:
            types = KeyTypes()
            types.add(previous)
            types.add(key)
        previous, previous_form = key, form


def _tokens(key: object) -> Iterator[tuple[str, bytes]]:
    """The key's parts in order, each with its type's name. None and the end of a tuple clash with nothing."""
    if isinstance(key, tuple):
        yield "tuple", b"("
        for field in key:
            yield from _tokens(field)
        yield "", b"\0"
    else:
        yield "" if key is None else keys.type_name(key), keys.encode(key)


def _witnesses(part: Items) -> list[Any]:
    if part.shape == shapes.PICKLED:
        by_form: dict[object, dict[object, object]] = {}
        for key in part.to_list():
            firsts = by_form.setdefault(signature(key), {})
            if len(firsts) < _WITNESSES:
                firsts.setdefault(key[:1] if isinstance(key, tuple) else (), key)
        return [key for firsts in by_form.values() for key in firsts.values()]
    first, *others = part.columns
    form = [column.is_null() for column in part.columns if column.has_nulls()]
    if others:
        form.append(first.alias("first"))
    if not form:
        return [part.item(0)]
    # Sorted keys mostly have the form of the one before, and comparing with that is far quicker than hashing.
    changes = group_starts(form, np.arange(len(part)))
    rows = pl.DataFrame(gather(form, changes)).select(pl.struct(pl.all()).arg_unique()).to_series()
    return part.take(changes[rows.head(_WITNESSES).to_numpy()]).to_list()
