"""Why a job failed, when no task could say so itself."""

from __future__ import annotations

import re
from collections.abc import Callable

from howdah.errors import HowdahError
from howdah.plan import Failure, JobFailed, Step
from howdah.runners.yarn import task
from howdah.runners.yarn.rest import Report, TaskAttempt

_ADVICE = {
    "beyond physical memory|beyond the 'PHYSICAL' memory": "Raise --memory, or hold less in the job.",
    "beyond virtual memory|beyond the 'VIRTUAL' memory": (
        "The cluster limits address space as well as memory (yarn.nodemanager.vmem-check-enabled). Raise --memory."
    ),
    "capability required is more than|Invalid resource request": "Lower --memory.",
    "unknown queue|non-leaf queue": "Name a queue with --queue.",
    r"(load main class|ClassNotFoundException:( Class)?) org\.apache\.hadoop": (
        "The nodes keep Hadoop's jars somewhere else. List the folders of the MapReduce and Streaming jars in "
        "mapreduce.application.classpath, or submit through Hadoop's own client with -D howdah.yarn.submit=java."
    ),
    "failed with code 137": "Python was killed, perhaps because its node ran out of memory.",
    "failed with code 132": "Python met an instruction that the node's processor lacks.",
    "failed with code 13[4-69]": "Python crashed, most likely in a compiled library.",
}
_NOISE = re.compile(r"\s+at |\s+\.\.\. \d+ more|\s*\|-|Dump of the process|log4j:|SLF4J:|OpenJDK |reporter:|\s*$")


def explain(said: str, log: str = "") -> str:
    """Hadoop's diagnostics without Java's stack traces, then a log, then the fix if one is known."""
    advice = [fix for pattern, fix in _ADVICE.items() if re.search(pattern, said + log)][:1]
    said = re.sub(r"Error: java\.lang\.RuntimeException: PipeMapRed\.waitOutputThreads\(\): subprocess", "Python", said)
    return "\n".join([*_lines(said)[:20], *_lines(log)[-40:], *advice])


def job_failure(step: Step, report: Report, found: tuple[TaskAttempt, Callable[[str], str]] | None) -> HowdahError:
    logs = f"All of its logs: yarn logs -applicationId {report.id}"
    if found is None:
        return HowdahError(f"{step.spec.name} failed on the cluster.\n{explain(report.diagnostics)}\n{logs}")
    attempt, log = found
    *_, kind, number, count = attempt.id.split("_")
    error = explain(attempt.diagnostics, log(task.LOG) or log("stderr"))
    failure = Failure(
        step.spec.name,
        f"{step.number}_{kind}_{number}_{count}",
        f"running a {'map' if kind == 'm' else 'reduce'} task",
        f"Its last attempt, on {attempt.node.rpartition(':')[0]}, ended without a result.\n{error}\n{logs}",
    )
    return JobFailed(failure)


def _lines(text: str) -> list[str]:
    return list(dict.fromkeys(line for line in text.splitlines() if not _NOISE.match(line)))
