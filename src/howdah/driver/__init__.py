"""A run, once for all runners: its inputs and splits, its steps, publishing its output, and its record."""

from howdah.driver.request import RunRequest
from howdah.driver.result import Result
from howdah.driver.run import run

__all__ = ["Result", "RunRequest", "run"]
