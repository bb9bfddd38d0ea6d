"""The process that Streaming starts in a container."""

from __future__ import annotations

import base64
import faulthandler
import os
import pickle
import subprocess
import sys
from typing import NoReturn

from howdah.plan import ReduceTask
from howdah.runners.remote.task import Plan, RemoteAttempt, log_tail
from howdah.runners.worker import claim_standard_streams, load_libraries

PLAN = "howdah-plan"
LOG = "python"
"""In the container's log folder."""

# A process of its own, since a slow call into C can hold up every thread of this one. It ends when its input does.
_HEARTBEAT = "while read -t 1; [ $? -gt 128 ]; do echo reporter:status:running >&2; done"


def main() -> NoReturn:
    source, sink = claim_standard_streams()
    heartbeat = subprocess.Popen(["bash", "-c", _HEARTBEAT], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    log = _divert_output()
    load_libraries()
    if sys.argv[1] == "map":
        task = pickle.loads(base64.b64decode(source.read().split()[-1]))
    else:
        task = ReduceTask(int(os.environ["mapreduce_task_partition"]))  # noqa: SIM112
    number = int(os.environ["mapreduce_task_attempt_id"].rpartition("_")[2])  # noqa: SIM112
    with open(PLAN, "rb") as file:
        plan: Plan = pickle.load(file)
    if plan.conf.get("hadoop.security.authentication", "simple") == "simple":
        os.environ["HADOOP_USER_NAME"] = os.environ["USER"]  # The process itself may run as the NodeManager.
    run = RemoteAttempt(plan, task, number, source, sink)
    outcome = run.outcome()
    outcome.result.host = os.environ.get("NM_HOST", "")
    outcome.log = log_tail(log)
    if outcome.result.failure:
        print(outcome.result.failure, file=sys.stderr, flush=True)
    run.mailbox.finish(run.key, outcome)
    heartbeat.kill()
    os._exit(1 if outcome.result.failure else 0)


def _divert_output() -> str:
    """To a log of its own, where Streaming cannot take a line of it for a report."""
    path = os.path.join(os.environ["LOG_DIRS"].split(",")[0], LOG)
    with open(path, "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()
    return path
