"""Which runner a run uses, and why."""

from __future__ import annotations

import sys

from howdah.conf import Configuration, Layer, keys
from howdah.driver.request import RunnerChoice
from howdah.errors import UsageError, did_you_mean
from howdah.runners import RUNNERS

_DECIDING_KEYS = keys.RUNNER, keys.JOB_TRACKER, keys.FRAMEWORK


def choose_runner(conf: Configuration) -> RunnerChoice:
    """The setting from the highest layer decides; within a layer, the first of these."""
    key = max((key for key in _DECIDING_KEYS if key in conf), key=conf.layer)
    name, setting = conf[key].strip().lower(), conf.setting(key)
    assert setting is not None
    reason = conf.describe("mapred.job.tracker" if key == keys.JOB_TRACKER else key)
    if setting.layer == Layer.DEFAULT:
        reason = "the default"
    elif key == keys.RUNNER and setting.source.startswith(("--", "run(")):
        reason = setting.source
    if key == keys.JOB_TRACKER and name != "local":
        name = "yarn"
    if name == "classic":
        raise UsageError(f"{reason} asks for a Hadoop 1 JobTracker. Howdah needs YARN, from Hadoop 2 on.")
    if name not in RUNNERS:
        raise UsageError(
            f"There is no runner {name!r}, which {reason} asks for.{did_you_mean(name, RUNNERS)} "
            f"Choose one of {', '.join(RUNNERS)} with --runner."
        )
    if conf.flag(keys.DETACH) and name != "yarn":
        raise UsageError(f"--detach leaves a job on a cluster, but the runner is {name} ({reason}). Add --runner yarn.")
    if conf.flag(keys.PDB):
        if name not in ("local", "inline"):
            raise UsageError(
                f"--pdb cannot stop a task on the {name} runner, which {reason} asks for. "
                "Add --runner local, or let the run fail and use `howdah replay`."
            )
        return RunnerChoice("inline", "--pdb")
    if name == "local" and is_debugger_attached():
        return RunnerChoice("inline", "a debugger is attached")
    return RunnerChoice(name, reason)


def is_debugger_attached() -> bool:
    """Coverage tools trace too, and notebooks import pydevd with no debugger, so neither of those counts."""
    bdb, pydevd = sys.modules.get("bdb"), sys.modules.get("pydevd")
    if bdb and isinstance(getattr(sys.gettrace(), "__self__", None), bdb.Bdb):
        return True
    if pydevd and getattr(pydevd, "get_global_debugger", bool)():
        return True
    monitoring = getattr(sys, "monitoring", None)
    return bool(monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID))
