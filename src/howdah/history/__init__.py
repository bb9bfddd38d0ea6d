"""The record of every run."""

from howdah.history.records import STATES, Application, AttemptRecord, ProfileLine, RunRecord, StepRecord
from howdah.history.store import History, LogEntry, UnknownRun

__all__ = [
    "STATES",
    "Application",
    "AttemptRecord",
    "History",
    "LogEntry",
    "ProfileLine",
    "RunRecord",
    "StepRecord",
    "UnknownRun",
]
