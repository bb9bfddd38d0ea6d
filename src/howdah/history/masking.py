"""Keeping a run's secrets out of its record, wherever their values turn up."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from howdah.conf.secrets import MASK, is_secret, mask_text
from howdah.errors import UsageError
from howdah.history.schema import storable
from howdah.plan import Failure, JobSpec

# Masking every "1" or "true" would leave nothing to read.
_SHORTEST_SECRET = 5
_FAILURE_TEXTS = ("error", "traceback", "record", "key", "values")


class Masker:
    def __init__(self, steps: Iterable[JobSpec] = ()) -> None:
        named = [(name, value) for name, value in os.environ.items() if name != "PWD"]
        for spec in steps:
            named += [(name, value) for name, value in spec.options.items() if isinstance(value, str)]
            for key in spec.conf:
                with contextlib.suppress(UsageError):  # Its references form a loop, so it has no value.
                    named.append((key, spec.conf[key]))
        secrets = {secret for name, value in named for secret in _secrets_in(name, value)}
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._secrets = sorted(
            (text for text in spellings if len(text) >= _SHORTEST_SECRET and text != "false"), key=len, reverse=True
        )

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return storable(mask_text(text))

    def failure(self, failure: Failure) -> Failure:
        texts: dict[str, Any] = {name: self(text) for name in _FAILURE_TEXTS if (text := getattr(failure, name))}
        place = failure.place and failure.place._replace(file=mask_text(failure.place.file))
        return dataclasses.replace(failure, place=place, **texts)


def _secrets_in(name: str, value: str) -> Iterable[str]:
    if is_secret(name):
        return [value]
    if ("=" in value or "@" in value) and (masked := mask_text(value)) != value:
        hidden = re.fullmatch("(.+?)".join(map(re.escape, masked.split(MASK))), value, re.DOTALL)
        return hidden.groups() if hidden else ()
    return ()


def _spellings(secret: str) -> Iterator[str]:
    """As a repr, JSON or a URL would hold it, and line by line, since logs are."""
    yield from (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(storable(secret), safe=""))
    yield from map(str.strip, secret.splitlines())
