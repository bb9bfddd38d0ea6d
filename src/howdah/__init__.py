"""Howdah."""

__version__ = "0.1.0"
