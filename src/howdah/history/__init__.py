"""The record of every run."""

from howdah.history.records import STATES, Application, AttemptDetail, AttemptRecord, RunRecord, StepRecord
from howdah.history.store import History, LogEntry, UnknownRun

__all__ = [
    "STATES",
    "Application",
    "AttemptDetail",
    "AttemptRecord",
    "History",
    "LogEntry",
    "RunRecord",
    "StepRecord",
    "UnknownRun",
]
