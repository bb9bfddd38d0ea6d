"""What `check` and `why` share: a job and its input files, ready to run in this process."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from howdah.cli.job_command import with_inputs
from howdah.cli.reporting import notice
from howdah.cli.run import restart_with_fixed_hashes
from howdah.driver.inputs import find_inputs, fixed_files
from howdah.driver.scratch import scratch_folder
from howdah.formats import InputFile
from howdah.fs import Storage
from howdah.job import Chain
from howdah.job.launch import Launch
from howdah.plan import JobSpec
from howdah.runners.terminal import quitting_explained


class Study(NamedTuple):
    steps: Sequence[JobSpec]
    files: Sequence[InputFile]
    scratch: str


@contextlib.contextmanager
def studying(job: Chain, launch: Launch, paths: Sequence[str]) -> Iterator[Study]:
    if not (paths or launch.inputs):
        raise click.UsageError("Give at least one INPUT after the job.")
    request = with_inputs(launch, paths).request(job)
    restart_with_fixed_hashes()
    storage = Storage(request.conf)
    found = find_inputs(request.inputs, storage, notice)
    with scratch_folder(storage) as scratch, quitting_explained():
        yield Study(request.steps, fixed_files(found, storage, scratch), scratch)
