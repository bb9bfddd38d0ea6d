"""`howdah check`."""

from __future__ import annotations

from collections.abc import Sequence

from howdah.cli.job_command import JobCommand
from howdah.cli.local_study import studying
from howdah.cli.reporting import notice, say
from howdah.debug import check
from howdah.driver.excerpt import excerpt
from howdah.driver.splits import asks_for_excerpt
from howdah.errors import UsageError
from howdah.formats import ReadContext
from howdah.fs import Storage
from howdah.job import Chain
from howdah.job.launch import Launch


def _check(job: Chain, launch: Launch, paths: Sequence[str]) -> int:
    with studying(job, launch, paths) as (steps, files, scratch):
        first = steps[0]
        if asks_for_excerpt(first.conf):
            splits = excerpt(first, files, ReadContext(Storage(first.conf)), notice)
        else:
            splits = check.sample(first, files)
        if not splits:
            raise UsageError("The input has no records, so it can show nothing about the job.")
        if not check.check(steps, splits, scratch, say):
            return 1
    say("The job gave one answer every time.")
    return 0


command = JobCommand(
    "check",
    _check,
    "INPUT...",
    [],
    help=f"""Run JOB on a sample in many ways, and show the first key whose result depends on the way.

    It varies the splits, the combiner's passes and the reducers, and runs twice. The sample is the start of a few
    files, {check.SAMPLE_RECORDS:,} records in all, unless --limit or --sample chooses. Exit status 1 means a finding.
    """,
)
