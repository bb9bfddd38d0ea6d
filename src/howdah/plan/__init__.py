"""The frozen description that a job compiles to, and what comes back from its tasks. Runners only read it."""

from howdah.plan.results import Failure, JobFailed, TaskResult
from howdah.plan.step import JobSpec, MapTask, ReduceTask, SideFile, Source, Step, Task

__all__ = [
    "Failure",
    "JobFailed",
    "JobSpec",
    "MapTask",
    "ReduceTask",
    "SideFile",
    "Source",
    "Step",
    "Task",
    "TaskResult",
]
