"""`howdah why`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from howdah.cli.job_command import JobCommand
from howdah.cli.local_study import studying
from howdah.cli.reporting import notice, say
from howdah.debug.bench import Bench
from howdah.debug.why import why
from howdah.driver.splits import step_tasks
from howdah.formats import ReadContext
from howdah.fs import Storage
from howdah.job import Chain
from howdah.job.launch import Launch
from howdah.runners.memory import local_capacity


def _why(job: Chain, launch: Launch, paths: Sequence[str], key: str | None = None, lines: int = 20) -> None:
    if key is None:
        raise click.UsageError("Name the key: --key KEY.")
    with studying(job, launch, paths) as (steps, files, scratch):
        conf = steps[0].conf
        capacity = local_capacity(conf, in_process=True)
        tasks = step_tasks(Bench.of(steps[0], scratch).step, files, capacity, ReadContext(Storage(conf)), notice)
        for line in why(steps, [task.splits for task in tasks], key, lines, scratch):
            say(line)


command = JobCommand(
    "why",
    _why,
    "INPUT...",
    [
        click.Option(["--key"], metavar="KEY", help="As the output shows it, or as a Python literal: ('a', 1)."),
        click.Option(["--lines"], type=click.IntRange(1), default=20, metavar="N", help="How many to show; 20."),
    ],
    help="""Show the input lines that produced one key, the values that reached reduce, and what came out.

    The job runs in this process. For a chain, the key is followed back through every step.
    """,
)
