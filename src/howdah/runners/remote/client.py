"""What the client of any cluster does in the same way."""

from __future__ import annotations

import contextlib

from howdah import packaging
from howdah.errors import HowdahError
from howdah.plan import MapTask, Step, TaskResult
from howdah.runners.runner import RunSetup


class UnfitNode(HowdahError):
    def __init__(self, node: packaging.Node) -> None:
        super().__init__(node.problem or f"The job's libraries do not suit {node.host}, which has {node.target}.")
        self.node = node


def sample_here(setup: RunSetup, step: Step, task: MapTask) -> TaskResult:
    """It reads little, so a worker here is done long before a job could start."""
    from howdah.runners.local import LocalRunner

    with contextlib.closing(LocalRunner(setup._replace(may_share_process=False))) as local:
        return local.sample(step, task)
