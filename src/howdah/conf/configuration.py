"""Merged settings. Values are stored as written, and `${...}` is expanded on reading, as in Hadoop."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeVar

from howdah.conf import keys
from howdah.conf.secrets import MASK, is_secret, mask_text
from howdah.errors import UsageError
from howdah.units import parse_size

T = TypeVar("T")
_REFERENCE = re.compile(r"\$\{([^${} ]+)\}")
_MAX_SUBSTITUTIONS = 20


class Layer(IntEnum):
    """A higher layer wins, whenever it is added."""

    DEFAULT = 0
    SITE_FILE = 1
    CONF_FILE = 2
    JOB = 3
    CALLER = 4


class Setting(NamedTuple):
    raw: str
    source: str
    layer: Layer
    final: bool = False


class Configuration(Mapping[str, str]):
    """An immutable mapping of settings, under current and old key names alike."""

    def __init__(self, settings: Mapping[str, Setting] | None = None) -> None:
        defaults = {key: Setting(value, "default", Layer.DEFAULT) for key, value in keys.DEFAULTS.items()}
        self._settings = {**defaults, **(settings or {})}

    def with_settings(self, settings: Iterable[tuple[str, Setting]]) -> Configuration:
        merged = dict(self._settings)
        for name, setting in settings:
            key = keys.current_name(name)
            held = merged.get(key)
            if held is None or (setting.layer >= held.layer and not (held.final and setting.layer < Layer.JOB)):
                merged[key] = setting
        return Configuration(merged)

    def with_values(
        self, values: Mapping[str, object], source: str = "the caller", layer: Layer = Layer.CALLER
    ) -> Configuration:
        """Add Python values; None sets nothing."""
        return self.with_settings(
            (key, Setting(str(value).lower() if isinstance(value, bool) else str(value), source, layer))
            for key, value in values.items()
            if value is not None
        )

    def setting(self, key: str) -> Setting | None:
        return self._settings.get(keys.current_name(key))

    def layer(self, key: str) -> Layer:
        setting = self.setting(key)
        return setting.layer if setting else Layer.DEFAULT

    def describe(self, key: str) -> str:
        """A setting and its source, for messages."""
        return f"{key}={self.masked(key)} (from {self._settings[keys.current_name(key)].source})"

    def __getitem__(self, key: str) -> str:
        return self._expand(keys.current_name(key), hide_secrets=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._settings)

    def __len__(self) -> int:
        return len(self._settings)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and keys.current_name(key) in self._settings

    def __repr__(self) -> str:
        return f"<Configuration of {len(self)} settings>"

    def masked(self, key: str) -> str:
        """The value as it may be shown or stored: without secrets, even those that `${...}` pulls in."""
        key = keys.current_name(key)
        if is_secret(key):
            return MASK
        try:
            return mask_text(self._expand(key, hide_secrets=True))
        except UsageError:
            return mask_text(self._settings[key].raw)

    def with_environment_expanded(self) -> Configuration:
        """Fix `${env.X}` and `${user.name}` to this machine's values, so that tasks elsewhere read the same."""
        pinned = {}
        for setting in self._settings.values():
            for name in _REFERENCE.findall(setting.raw):
                if name not in self._settings and (value := _from_environment(name)) is not None:
                    pinned[name] = Setting(value, "the environment", Layer.DEFAULT)
        return Configuration({**self._settings, **pinned})

    def integer(self, key: str, default: int = 0, minimum: int = 0) -> int:
        number = self._parsed(key, lambda text: int(text, 16 if "x" in text.lower() else 10), default, "a whole number")
        if key in self and number < minimum:
            raise UsageError(f"{self.describe(key)} must be at least {minimum}.")
        return number

    def size(self, key: str, default: int = 0) -> int:
        return self._parsed(key, parse_size, default, "a size, such as 512M or 2G")

    def flag(self, key: str, default: bool = False) -> bool:
        return self._parsed(key, lambda text: bool(("false", "true").index(text.lower())), default, "true or false")

    def _parsed(self, key: str, parse: Callable[[str], T], default: T, expected: str) -> T:
        if key not in self:
            return default
        try:
            return parse(self[key].strip())
        except ValueError:
            raise UsageError(f"{self.describe(key)} must be {expected}.") from None

    def _expand(self, key: str, *, hide_secrets: bool) -> str:
        text = raw = self._settings[key].raw
        for _ in range(_MAX_SUBSTITUTIONS):
            reference = _REFERENCE.search(text)
            if not reference:
                return text
            setting = self.setting(reference[1])
            value = setting.raw if setting else _from_environment(reference[1])
            if value is None:
                return text
            if reference[0] in value:
                return raw
            if hide_secrets and is_secret(reference[1]):
                value = MASK
            text = text[: reference.start()] + value + text[reference.end() :]
        raise UsageError(f"The ${{...}} references in {key} (from {self._settings[key].source}) form a loop.")


def _from_environment(name: str) -> str | None:
    """Environment variables, and the Java system properties that site files commonly use."""
    if name.startswith("env."):
        variable, separator, default = re.fullmatch(r"(.*?)(?:(:-|-)(.*))?", name[4:], re.DOTALL).groups()  # type: ignore[union-attr]
        value = os.environ.get(variable)
        return default if value is None or (separator == ":-" and not value) else value
    if name == "user.name":
        return user_name()
    return os.path.expanduser("~") if name == "user.home" else None


def user_name() -> str | None:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
