"""Tests that need another program skip where it is missing, except in CI, where a skip would hide them."""

import os

import pytest


def require(condition: object, reason: str) -> None:
    __tracebackhide__ = True
    if condition:
        return
    if os.environ.get("HOWDAH_REQUIRE_SERVICES") == "1":
        pytest.fail(f"{reason} (and HOWDAH_REQUIRE_SERVICES=1 forbids skipping)", pytrace=False)
    pytest.skip(reason)
