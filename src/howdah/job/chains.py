"""Jobs of several steps."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from howdah.errors import UsageError, brief, did_you_mean
from howdah.job.declarations import Option, options_of
from howdah.job.job import Job
from howdah.job.runnable import Runnable, run_from_command_line


class Chain(Runnable):
    """Each step reads the pairs of the one before, with their types. Steps that name the same option share it."""

    def __init__(self, steps: Sequence[Job], job_name: str | None = None) -> None:
        self.steps = tuple(steps)
        self.job_name = job_name

    @property
    def options(self) -> dict[str, Option[Any]]:
        return {name: option for step in self.steps for name, option in options_of(type(step)).items()}

    def __call__(self, **options: Any) -> Chain:
        """A copy with options set, as calling a job's class gives."""
        for name in options.keys() - self.options:
            raise UsageError(f"No step of the chain has an option {name}.{did_you_mean(name, self.options)}")
        steps = [copy.copy(step) for step in self.steps]
        for step in steps:
            vars(step).update((name, options[name]) for name in options.keys() & options_of(type(step)))
        return Chain(steps, self.job_name)

    def main(self, arguments: Sequence[str] | None = None) -> None:
        """Make `python job.py INPUT... OUTPUT` do what `howdah run` does."""
        run_from_command_line(self, arguments)

    def _steps(self) -> Sequence[Job]:
        return self.steps


def chain(*steps: type[Job] | Job | Chain, job_name: str | None = None) -> Chain:
    """One job that runs the steps in turn. A step is a job's class, a job with its options, or another chain."""
    if not steps:
        raise UsageError("A chain needs at least one step.")
    return Chain([job for step in steps for job in _jobs(step)], job_name)


def _jobs(step: object) -> Sequence[Job]:
    if isinstance(step, type) and issubclass(step, Job):
        try:
            return [step()]
        except TypeError as error:
            raise UsageError(
                f"{step.__name__} cannot be made without arguments ({error}). Declare them as howdah.Option, "
                "or make the job yourself."
            ) from None
    if not isinstance(step, Runnable):
        raise UsageError(f"A step of a chain must be a job, not {brief(step)}. Write chain(First, Second).")
    return step._steps()
