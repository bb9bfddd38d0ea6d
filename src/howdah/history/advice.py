"""What to change, from a run's own figures. A rule speaks only if the fault cost time worth having."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from howdah import counters
from howdah.conf import keys
from howdah.history.records import AttemptRecord, RunRecord, StepRecord
from howdah.history.resources import format_seconds
from howdah.units import MIB, format_size

WORTHWHILE_SECONDS = 5.0
JAVA = "java"
"""The runner of a job that Howdah did not submit."""


class Advice(NamedTuple):
    step: int
    topic: str
    finding: str
    change: str


def advise(run: RunRecord, attempts: Sequence[AttemptRecord]) -> Iterator[Advice]:
    for step in run.steps:
        done = [attempt for attempt in attempts if attempt.step == step.number and attempt.state == "succeeded"]
        maps, reduces = ([attempt for attempt in done if attempt.phase == phase] for phase in ("map", "reduce"))
        if maps and len(maps) >= step.maps and len(reduces) == step.reducers:
            review = _Review(step, maps, reduces, run.runner == JAVA)
            rules = {
                "Skew": review.skew,
                "No combiner": review.missing_combiner,
                "One reducer": review.one_reducer,
                "Spills": review.spills,
                "Unsplittable file": review.unsplittable_file,
            }
            yield from (Advice(step.number, topic, *found) for topic, rule in rules.items() if (found := rule()))


class _Review:
    """Of a step that finished. Each rule gives a finding and a change, or nothing."""

    def __init__(self, step: StepRecord, maps: list[AttemptRecord], reduces: list[AttemptRecord], is_java: bool):
        self._step, self._maps, self._reduces, self._is_java = step, maps, reduces, is_java
        self._seconds = _span(maps + reduces)
        self._records = step.counters.value(counters.REDUCE_INPUT_RECORDS)
        self._groups = step.counters.value(counters.REDUCE_INPUT_GROUPS)

    def skew(self) -> tuple[str, str] | None:
        if len(self._reduces) < 2 or not self._records:
            return None
        largest = max(self._reduces, key=lambda attempt: attempt.records_in or 0)
        records = largest.records_in or 0
        others = len(self._reduces) - 1
        delay = largest.seconds - (sum(attempt.seconds for attempt in self._reduces) - largest.seconds) / others
        if records < 2 * (self._records - records) / others or delay < WORTHWHILE_SECONDS:
            return None
        finding = (
            f"Of {len(self._reduces)} reducers, number {largest.number} got {records / self._records:.0%} of the "
            f"records, and took {format_seconds(delay)} longer than the others."
        )
        hot = [
            f"{key} ({count / self._records:.0%})"
            for key, count, reducer in self._step.largest_groups
            if reducer == largest.number and count >= records / 10
        ]
        if hot:
            return f"{finding} The keys behind it: {', '.join(hot)}.", (
                "Shrink their values with `combine`, or add a field to those keys to spread them and merge the pieces "
                "in a second step. More reducers cannot split a key."
            )
        setting = "mapreduce.job.partitioner.class" if self._is_java else "`partition_key` or `partition`"
        return finding, f"Spread the keys more evenly with {setting}."

    def missing_combiner(self) -> tuple[str, str] | None:
        value = self._step.counters.value
        if (
            not self._step.may_combine
            or value(counters.COMBINE_INPUT_RECORDS)
            or self._records < 10 * self._groups * len(self._maps)
            or not 0 < value(counters.REDUCE_OUTPUT_RECORDS) <= self._groups
            or self._records < 100_000
            or self._seconds < WORTHWHILE_SECONDS
            or _span(self._reduces) < self._seconds / 10
        ):
            return None
        setting = "set mapreduce.job.combine.class" if self._is_java else "add `combine` (often `combine = reduce`)"
        return (
            f"{self._records:,} records were shuffled for only {self._groups:,} keys.",
            f"If a key's values can be reduced in pieces, as for a sum or a maximum, {setting}.",
        )

    def one_reducer(self) -> tuple[str, str] | None:
        if len(self._reduces) != 1:
            return None
        seconds = self._reduces[0].seconds
        hottest = max((count for _, count, _ in self._step.largest_groups), default=0)
        if seconds < max(WORTHWHILE_SECONDS, self._seconds / 2) or self._groups < 2 or hottest > self._records * 0.8:
            return None
        setting = f"raise {keys.REDUCES}" if self._is_java else 'use --reducers auto, or `reducers = "auto"` in the job'
        return (
            f"The only reducer took {format_seconds(seconds)} of the step's {format_seconds(self._seconds)}.",
            f"Unless it must see every key, as for a rank or a top ten, {setting}.",
        )

    def spills(self) -> tuple[str, str] | None:
        # Howdah writes each record once at the least. Hadoop's reducers count it a second time.
        times = self._step.counters.value(counters.SPILLED_RECORDS) / max(1, self._records)
        if not self._records or times < (3 if self._is_java else 2) or self._seconds < 2 * WORTHWHILE_SECONDS:
            return None
        return (
            f"Sorting ran out of memory, and wrote each record to disk {times:.1f} times.",
            "Raise mapreduce.task.io.sort.mb." if self._is_java else "Raise --memory.",
        )

    def unsplittable_file(self) -> tuple[str, str] | None:
        name, size = self._step.unsplit_file or ("", 0)
        seconds = max(self._maps, key=lambda attempt: attempt.bytes_in or 0).seconds
        if size < MIB or seconds < max(WORTHWHILE_SECONDS, _span(self._maps) * 0.75):
            return None
        if (
            sum((attempt.bytes_in or 0) > size / 2 for attempt in self._maps) > 1
        ):  # Files like it kept other cores busy.
            return None
        return (
            f"{name} ({format_size(size)}) cannot be split, so one task read it all, in {format_seconds(seconds)}.",
            f"Store it uncompressed ({keys.COMPRESS}=false in the job that wrote it), or as several files.",
        )


def _span(attempts: Sequence[AttemptRecord]) -> float:
    ends = [attempt.started + attempt.seconds for attempt in attempts]
    return max(ends) - min(attempt.started for attempt in attempts) if attempts else 0.0
