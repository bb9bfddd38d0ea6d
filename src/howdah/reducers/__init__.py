"""Common reducers in one word: `reduce = howdah.Sum`. They combine by themselves, and work on whole columns."""

from howdah.reducers.base import Reducer
from howdah.reducers.distinct import CountDistinct
from howdah.reducers.extremes import Max, Min, Top
from howdah.reducers.sums import Count, Mean, Sum

__all__ = ["Count", "CountDistinct", "Max", "Mean", "Min", "Reducer", "Sum", "Top"]
