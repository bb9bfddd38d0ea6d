"""A job's data, of which each task gets its own copy."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from howdah.errors import UsageError


@dataclass(frozen=True)
class JobState:
    job: Any
    shared: dict[tuple[type, str], Any]
    """Class attributes, by their class and name."""
    is_disposable: bool = False
    """Already a copy, made for one task."""

    @contextmanager
    def private_copy(self) -> Iterator[Any]:
        """The job for one task. Class attributes are swapped on the class, so `type(self).seen` is private too."""
        job, shared = (self.job, self.shared) if self.is_disposable else self.copied(copy.deepcopy)
        originals = {(owner, name): vars(owner)[name] for owner, name in shared if name in vars(owner)}
        try:
            _assign(shared)
            yield job
        finally:
            _assign(originals)

    def copied(self, duplicate: Callable[[Any], Any]) -> Any:
        """`duplicate((job, shared))`. Class attributes that it refuses, such as a lock, stay with the class."""
        try:
            return duplicate((self.job, self.shared))
        except Exception:
            shared = {place: value for place, value in self.shared.items() if not _refusal(duplicate, value)}
        try:
            return duplicate((self.job, shared))
        except Exception as error:
            culprits = [f"self.{name}" for name, value in vars(self.job).items() if _refusal(duplicate, value)]
            raise UsageError(
                f"{type(self.job).__name__} cannot be copied to its tasks, because of "
                f"{', '.join(culprits) or 'a class attribute or a global that its methods use'}: {error}. "
                "Create files, connections and locks in map_setup or reduce_setup."
            ) from None


def _assign(attributes: dict[tuple[type, str], Any]) -> None:
    for (owner, name), value in attributes.items():
        setattr(owner, name, value)


def _refusal(duplicate: Callable[[Any], Any], value: object) -> Exception | None:
    try:
        duplicate(value)
    except Exception as error:
        return error
    return None
