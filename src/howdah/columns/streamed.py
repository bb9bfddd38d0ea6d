"""A way for a sequence larger than memory to pass through columns to a writer in the same process."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

_tokens = itertools.count()
_in_transit: dict[int, Streamed] = {}


class Streamed:
    """Stands for a tuple of `fields`. It pickles as a token, which can be redeemed once."""

    def __init__(self, fields: Iterable[object]) -> None:
        self.fields = fields

    def __reduce__(self) -> tuple[Callable[[int], Streamed], tuple[int]]:
        token = next(_tokens)
        _in_transit[token] = self
        return _redeem, (token,)


def _redeem(token: int) -> Streamed:
    return _in_transit.pop(token)
