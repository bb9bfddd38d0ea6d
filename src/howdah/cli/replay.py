"""`howdah replay`."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from howdah.cli.generic import conf_options, launch_from
from howdah.cli.reporting import notice, say
from howdah.cli.run import restart_with_fixed_hashes
from howdah.debug.as_test import passes, write_test
from howdah.debug.replay import FailedRun, Replay
from howdah.driver.choice import is_debugger_attached
from howdah.driver.scratch import scratch_folder
from howdah.errors import UsageError
from howdah.fs import Storage
from howdah.home import cache_folder
from howdah.job import Job, chain
from howdah.job.finding import find_job
from howdah.plan import JobFailed
from howdah.runners.debugger import own_traceback
from howdah.runners.terminal import quitting_explained


@click.command("replay", params=conf_options(), context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--no-debugger", is_flag=True, help="Only report: exit status 1 if it still fails.")
@click.option("--as-test", is_flag=True, help="Write a pytest test of the record, in tests/ or in this folder.")
@click.option("--whole", is_flag=True, help="Run the job again from its input, and not just the record.")
@click.option("--job", metavar="JOB", help="The failed step's job, if it has moved or was in a notebook.")
@click.option("--option", "options", multiple=True, metavar="NAME=VALUE", help="Set a job's option, such as a secret.")
def command(
    run_id: str | None,
    no_debugger: bool,
    as_test: bool,
    whole: bool,
    job: str | None,
    options: Sequence[str],
    **generic: Any,
) -> int:
    """Run the record or key on which RUN failed, with today's code, and stop in the debugger where it raises.

    RUN is an id, or its start or end. By default it is the latest run that failed.
    """
    run = FailedRun.find(run_id)
    restart_with_fixed_hashes()
    _restore_search_path(run.kept["search_path"], has_other_job=bool(job))
    if run.kept["user"]:
        os.environ.setdefault("HADOOP_USER_NAME", run.kept["user"])
    if no_debugger or as_test:
        os.environ["PYTHONBREAKPOINT"] = "0"
    generic["conf_files"] = list(map(os.path.abspath, generic["conf_files"]))
    notice(f"Replaying run {run.id} of {run.failure.job}: {run.subject}.")
    kind = _step_of(job, run) if job else None
    replay = Replay(run, launch_from(generic), notice, _named(options), kind)
    if not job and cache_folder() in Path(run.kept["jobs"][-1]["file"]).parents:
        notice("The run was of a package, and this is the package's code. For your own copy, add --job FILE.py.")
    if as_test:
        path = write_test(replay, Path("tests" if os.path.isdir("tests") else "."))
        say(f"Wrote {path}")
        if passes(path):
            notice("It passes already: the job has been corrected, or fails only after earlier records or keys.")
        return 0
    has_ide = is_debugger_attached()
    folder = run.kept["folder"] if os.path.isdir(run.kept["folder"]) else "."
    faulthandler.enable(2)  # The failure may have been a crash.
    try:
        with scratch_folder(Storage(replay.spec.conf)) as scratch, contextlib.chdir(folder), quitting_explained():
            passed = replay.perform(scratch, debug=not (no_debugger or has_ide), whole=whole)
    except JobFailed as error:
        return _still_failing(error, run, was_shown=not (no_debugger or has_ide), has_ide=has_ide and not no_debugger)
    say(f"It passes now: {passed}.")
    if run.is_code_unchanged() and not whole:
        notice(
            "But the job's file has not changed. If nothing else has, the failure needs the task's earlier records or "
            f"keys, or the machine that it ran on. Try: howdah replay {run.id} --whole"
        )
    return 0


def _restore_search_path(folders: Sequence[str], *, has_other_job: bool) -> None:
    """What the run found first is found first again, unless it was for another Python or the job is another copy."""
    standard = os.path.dirname(os.__file__)
    if standard in folders and not has_other_job:
        sys.path[:0] = folders[: folders.index(standard)]
    sys.path += [folder for folder in folders if folder not in sys.path]


def _still_failing(error: JobFailed, run: FailedRun, *, was_shown: bool, has_ide: bool) -> int:
    """Left uncaught, the job's own exception stops an attached debugger in the job's frame."""
    failure, cause = error.failure, error.__cause__
    if not (was_shown and cause):
        notice(str(failure))
    is_same = (failure.error, failure.place) == (run.failure.error, run.failure.place)
    notice("It still fails." if is_same else f"It fails in another way now. In the run: {run.failure.error}")
    if has_ide and cause and (frames := own_traceback(cause)):
        raise cause.with_traceback(frames) from None
    return 1


def _step_of(text: str, run: FailedRun) -> type[Job]:
    steps = chain(find_job(text)).steps
    return type(steps[min(len(steps), len(run.kept["jobs"])) - 1])


def _named(options: Sequence[str]) -> dict[str, str]:
    if not all("=" in option for option in options):
        raise UsageError("--option takes NAME=VALUE, as in --option min_length=5.")
    return {name.replace("-", "_"): value for name, _, value in (option.partition("=") for option in options)}
