"""The geometry of a run's pictures. Both are 1000 units wide, and are stretched to the page."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from howdah.history import AttemptRecord, RunRecord, StepRecord

WIDTH = 1000
# Beyond this, attempts are too thin to point at, and are drawn together.
_SEPARATE_BARS = 400
_PARTITION_BARS = 100
_TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600]


class Bar(NamedTuple):
    kind: str
    path: str
    attempt: AttemptRecord | None


class Timeline(NamedTuple):
    lanes: int
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    """Percentages of the width, with their labels."""
    kinds: list[str]


class Partitions(NamedTuple):
    step: StepRecord
    bars: list[tuple[str, int]]
    """Which reducers each stands for, and the most records that one of them got."""
    largest: int
    mean: float


def timeline(run: RunRecord, attempts: Sequence[AttemptRecord]) -> Timeline | None:
    """Each attempt takes the lane that has been free longest, so there are as many as ever ran at once."""
    if not attempts:
        return None
    spans = sorted(((attempt.started, attempt.seconds, attempt) for attempt in attempts), key=lambda span: span[0])
    # A node's clock may differ from the driver's.
    origin = min(run.started, spans[0][0])
    seconds = max(0.01, run.started + run.seconds - origin, max(start + length for start, length, _ in spans) - origin)
    scale = WIDTH / seconds
    lanes: list[tuple[float, int]] = []
    bars = []
    for start, length, attempt in spans:
        lane = heapq.heappop(lanes)[1] if lanes and lanes[0][0] <= start else len(lanes)
        heapq.heappush(lanes, (start + length, lane))
        kind = attempt.phase if attempt.state == "succeeded" else attempt.state
        width = max(1.0, length * scale - 1)
        bars.append(Bar(kind, f"M{(start - origin) * scale:.1f} {lane}.1h{width:.1f}v.8h-{width:.1f}z", attempt))
    kinds = list(dict.fromkeys(bar.kind for bar in bars))
    if len(bars) > _SEPARATE_BARS:
        bars = [Bar(kind, "".join(bar.path for bar in bars if bar.kind == kind), None) for kind in kinds]
    return Timeline(len(lanes), bars, list(_ticks(seconds)), kinds)


def _ticks(seconds: float) -> Iterator[tuple[float, str]]:
    step = next((step for step in _TICK_SECONDS if seconds / step <= 7), 3600 * math.ceil(seconds / 3600 / 7))
    unit, name = (3600, "h") if step >= 3600 else (60, "min") if step >= 60 else (1, "s")
    for number in range(math.ceil(0.92 * seconds / step)):
        yield round(100 * number * step / seconds, 2), f"{number * step / unit:g} {name}"


def partitions(run: RunRecord, attempts: Sequence[AttemptRecord]) -> list[Partitions]:
    """For each step with several reducers, once one has finished."""
    done = [attempt for attempt in attempts if attempt.phase == "reduce" and attempt.state == "succeeded"]
    pictures = []
    for step in run.steps:
        sizes = {attempt.number: attempt.records_in for attempt in done if attempt.step == step.number}
        known = {number: size for number, size in sizes.items() if size is not None}
        if step.reducers < 2 or not known or len(known) < len(sizes):
            continue
        share = math.ceil(step.reducers / _PARTITION_BARS)
        groups = [range(first, min(first + share, step.reducers)) for first in range(0, step.reducers, share)]
        bars = [(_reducers(group), max(known.get(number, 0) for number in group)) for group in groups]
        pictures.append(Partitions(step, bars, max(known.values()), sum(known.values()) / len(known)))
    return pictures


def _reducers(group: range) -> str:
    return f"Reducer {group[0]}" if len(group) == 1 else f"Largest of reducers {group[0]} to {group[-1]}"
