"""The map task and the reduce task: the only code that calls a user's job. Every runner calls these two."""

from howdah.tasks.attempt import Attempt
from howdah.tasks.map_task import run_map_task
from howdah.tasks.reduce_task import run_reduce_task

__all__ = ["Attempt", "run_map_task", "run_reduce_task"]
