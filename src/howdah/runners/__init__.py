"""Where and when tasks run. A runner knows nothing of what they do."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from howdah.runners.runner import Capacity, ClusterRunner, Observer, Runner, RunSetup

__all__ = ["RUNNERS", "Capacity", "ClusterRunner", "Observer", "RunSetup", "Runner", "runner_class"]

RUNNERS = {
    "local": "howdah.runners.local:LocalRunner",
    "inline": "howdah.runners.inline:InlineRunner",
    "yarn": "howdah.runners.yarn.runner:YarnRunner",
    "spark": "howdah.runners.spark.runner:SparkRunner",
}


def runner_class(name: str) -> Callable[[RunSetup], Runner]:
    module, _, attribute = RUNNERS[name].partition(":")
    return getattr(importlib.import_module(module), attribute)  # type: ignore[no-any-return]
