"""What a caller asks for, in Python or on the command line, and the run that it means."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from howdah import formats
from howdah.conf import Configuration, Layer, keys, load_configuration
from howdah.conf.clusters import with_cluster
from howdah.driver import RunRequest
from howdah.errors import UsageError, brief, did_you_mean
from howdah.job.compiler import compile_job, job_folder, side_file, with_job_settings
from howdah.job.declarations import flag_of
from howdah.job.runnable import Paths, Runnable
from howdah.job.settings import SETTINGS
from howdah.plan import JobSpec, SideFile
from howdah.plan.modules import being_loaded, package_of


@dataclass(frozen=True)
class Launch:
    inputs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    output: str | None = None
    settings: Mapping[str, object] = field(default_factory=dict)
    """By their names in SETTINGS."""
    conf: Mapping[str, object] = field(default_factory=dict)
    conf_files: Sequence[str] = ()
    files: Sequence[str] = ()
    archives: Sequence[str] = ()
    overwrite: bool = False
    is_command_line: bool = False

    def configuration(self, folder: Path | None) -> Configuration:
        """Without any job's own settings. `folder` is the job's."""
        conf = load_configuration(folder, list(map(Path, self.conf_files)))
        conf = conf.with_values(self.conf, "the command line" if self.is_command_line else "run(conf=...)")
        for name, value in self.settings.items():
            if name not in SETTINGS:
                raise UsageError(
                    f"run() has no setting {name}.{did_you_mean(name, SETTINGS)} "
                    f"A job's own options go to its class: MyJob({name}=...).run(...)."
                )
            if name.endswith("_format") and not isinstance(value, str | None):
                raise UsageError(f'run({name}=...) takes a name, such as "csv". Set any other {name} on the job.')
            source = flag_of(name) if self.is_command_line else f"run({name}=...)"
            conf = conf.with_values({SETTINGS[name].key: value}, source)
        return with_cluster(conf)

    def request(self, runnable: Runnable) -> RunRequest:
        if loading := being_loaded():
            raise UsageError(
                f"{loading} starts a run as soon as it is imported, and Howdah must import it to load the job. "
                'Put that code under `if __name__ == "__main__":`.'
            )
        jobs = runnable._steps()
        package = next(filter(None, (package_of(type(job).__module__) for job in jobs)), None)
        conf = self.configuration(package.parent if package else job_folder(type(jobs[0])))
        extra = [side_file(path, Path.cwd()) for path in self.files]
        extra += [side_file(path, Path.cwd(), is_archive=True) for path in self.archives]
        extra += _packaged_files(package, but={file.name for file in extra}) if package else []
        steps = []
        for at, job in enumerate(jobs):
            own = with_cluster(with_job_settings(conf, job)).with_environment_expanded()
            steps.append(compile_job(job, own, extra, is_first=at == 0, is_last=at == len(jobs) - 1))
        for job in jobs:
            conf = with_cluster(with_job_settings(conf, job))
        if self.output is None:
            steps[-1] = dataclasses.replace(steps[-1], output_format=formats.Records())
        self._check_inputs(steps[0])
        name = getattr(runnable, "job_name", None) or " > ".join(step.name for step in steps)
        if conf.layer(keys.JOB_NAME) == Layer.CALLER:
            name = conf[keys.JOB_NAME]
        inputs = {name: self.inputs[name] for name in steps[0].sources}
        return RunRequest(name, steps, inputs, self.output, conf, self.overwrite, self.is_command_line)

    def _check_inputs(self, first: JobSpec) -> None:
        given = {name for name, paths in self.inputs.items() if paths}
        if given == first.sources.keys():
            return
        if "" in first.sources:
            problem = f"{first.name} declares no `inputs`, so give its input without a name." if given else ""
            raise UsageError(
                problem or f"{first.name} was given no input. If a pattern made the list, it matched nothing."
            )
        if self.is_command_line:
            form = " ".join(f"--input {name}=PATH" for name in first.sources) + " OUTPUT"
        else:
            form = "run({" + ", ".join(f"{name!r}: path" for name in first.sources) + "}, output)"
        unknown = "".join(f" It has none named {name}." for name in given - first.sources.keys() if name)
        raise UsageError(f"{first.name} has named inputs, and needs each of them: {form}.{unknown}")


def _packaged_files(path: Path, but: set[str]) -> list[SideFile]:
    """Those given with -files and -archives when the package was made."""
    from howdah.packaging.packages import Package

    return [file for file in Package(path).side_files() if file.name not in but]


def as_paths(paths: Paths) -> list[str]:
    try:
        return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(path) for path in paths]
    except TypeError:
        raise UsageError(f"Expected a path or a list of paths, not {brief(paths)}.") from None
