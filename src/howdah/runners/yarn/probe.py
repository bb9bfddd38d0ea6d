"""Running one shell script on a node, to learn what the node has."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from howdah.conf import Configuration
from howdah.errors import HowdahError
from howdah.fs import Storage
from howdah.runners import staging
from howdah.runners.yarn import containers, diagnosis
from howdah.runners.yarn.cluster import Cluster
from howdah.runners.yarn.streaming import FileSplit, StreamingJob

_SETTINGS = {
    "stream.map.output": "keyonlytext",
    "mapreduce.map.maxattempts": 1,
    "mapreduce.output.fileoutputformat.compress": False,
}


def run_script(conf: Configuration, script: str, notice: Callable[[str], None] = lambda text: None) -> str:
    """Returns what `sh` printed. `notice` hears what the job is waiting for."""
    storage = Storage(conf)
    cluster = Cluster(storage, notice)
    folder = staging.new_run_folder(storage, staging.home_folder(storage, cluster.filesystem), os.urandom(8).hex())
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(storage.filesystem(folder).delete, folder)
        line = staging.put(storage, folder / "input", b"\n")
        job = StreamingJob(
            "Howdah probe",
            inputs=[line.uri],
            splits=[FileSplit(line.uri, 0, line.size)],
            output=folder / "output",
            mapper="sh probe.sh",
            files={"probe.sh": staging.put(storage, folder / "probe.sh", f"cat >/dev/null\n{script}".encode())},
            settings={**containers.settings(conf, 1, 0), **_SETTINGS},
        )
        application = cluster.submit(job)
        cleanup.callback(cluster.stop, application)
        *_, report = cluster.follow(application)
        if report.outcome != "succeeded":
            found = cluster.failed_attempt(application) if report.state == "FINISHED" else None
            said = (found[0].diagnostics, found[1]("stderr")) if found else (report.diagnostics,)
            raise HowdahError(f"The probe job {application} did not succeed.\n{diagnosis.explain(*said)}")
        return storage.read_bytes(job.output / "part-00000").decode(errors="replace")
