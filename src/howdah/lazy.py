"""Polars and NumPy, imported at first use: they take a quarter of a second, which a driver should not pay."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["np", "pl"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(importlib.import_module(self.__name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import numpy as np
    import polars as pl
else:
    np = _LazyModule("numpy")
    pl = _LazyModule("polars")
