"""The record of every run."""

from howdah.history.store import History, RunRecord

__all__ = ["History", "RunRecord"]
