"""Hadoop's own commands, for a cluster whose web services want a login or take no submissions."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from howdah.errors import HowdahError
from howdah.runners.yarn.rest import NotFound, Report, Unreachable, application_id
from howdah.runners.yarn.streaming import StreamingJob, configuration_xml, java_path, java_uri


class JavaClient:
    def __init__(self, program: Path, user: str) -> None:
        self._program = program
        self._user = user

    @classmethod
    def find(cls, user: str) -> JavaClient | None:
        home = os.environ.get("HADOOP_HOME")
        program = (home and shutil.which("hadoop", path=os.path.join(home, "bin"))) or shutil.which("hadoop")
        return cls(Path(program), user) if program else None

    def submit(self, job: StreamingJob, settings: Mapping[str, str]) -> str:
        options = {
            "-files": ",".join(java_uri(file.uri, name) for name, file in job.files.items()),
            "-archives": ",".join(java_uri(file.uri, name) for name, file in job.archives.items()),
            "-input": ",".join(map(java_path, job.inputs)),
            "-output": str(job.output),
            "-mapper": job.mapper,
            "-combiner": job.combiner,
            "-reducer": job.reducer,
            "-inputformat": job.input_format,
            "-outputformat": job.output_format,
            "-partitioner": job.partitioner,
        }
        words = [word for option, value in options.items() if value for word in (option, value)]
        words += [word for name, value in job.environment.items() for word in ("-cmdenv", f"{name}={value}")]
        with tempfile.TemporaryDirectory(prefix="howdah-") as folder:
            file = Path(folder, "job.xml")
            file.write_bytes(configuration_xml(settings))
            said = self._run(self._streaming_command(), "-conf", str(file), *words, "-background")
        if not (submitted := re.search(r"Submitted application (application_\d+_\d+)", said)):
            raise HowdahError(f"Hadoop's client did not say that it had submitted the job:\n{_tail(said)}")
        return submitted[1]

    def report(self, application: str) -> Report:
        said = self._run(["yarn", "application"], "-status", application_id(application))
        fields = dict(re.findall(r"^\t([\w-]+) : (.*)$", said, re.MULTILINE))
        diagnostics = re.search(
            r"^\tDiagnostics : (.*?)(?=^\tUnmanaged Application|\Z)", said, re.MULTILINE | re.DOTALL
        )
        return Report(
            fields["Application-Id"],
            fields["Application-Name"],
            fields["User"],
            fields["Queue"],
            fields["State"],
            fields["Final-State"],
            float(fields["Progress"].rstrip("%").replace(",", ".")) / 100,
            diagnostics[1].strip() if diagnostics else "",
        )

    def kill(self, application: str, reason: str = "") -> None:
        self._run(["yarn", "application"], "-kill", application_id(application))

    def _streaming_command(self) -> list[str]:
        """Hadoop 2 has no `mapred streaming`."""
        home = Path(os.environ.get("HADOOP_HOME") or self._program.resolve().parent.parent)
        jar = next(home.glob("share/hadoop/tools/lib/hadoop-streaming-2.*[0-9].jar"), None)
        return ["hadoop", "jar", str(jar)] if jar else ["mapred", "streaming"]

    def _run(self, command: list[str], *arguments: str) -> str:
        environment = {**os.environ, "HADOOP_USER_NAME": self._user, "HADOOP_ROOT_LOGGER": "INFO,console"}
        words = [str(self._program.with_stem(command[0])), *command[1:], *arguments]
        done = subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        said = (done.stderr + done.stdout).decode(errors="replace")
        if done.returncode:
            kind = NotFound if "doesn't exist in RM" in said else Unreachable if command[0] == "yarn" else HowdahError
            raise kind(f"`{' '.join(command[:2])}` exited with status {done.returncode}:\n{_tail(said)}")
        return said


def _tail(said: str) -> str:
    lines = [line for line in said.splitlines() if not re.match(r"\s+at |.{0,30}\bINFO\b", line)]
    return "\n".join(lines[-12:])
