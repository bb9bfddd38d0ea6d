"""What a job and a chain share: being run."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from howdah.errors import UsageError

if TYPE_CHECKING:
    from howdah.driver import Result
    from howdah.job.job import Job

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


class Runnable:
    def run(
        self,
        inputs: Paths | Mapping[str, Paths],
        output: PathLike | None = None,
        *,
        runner: str | None = None,
        conf: Mapping[str, object] | None = None,
        overwrite: bool = False,
        files: Paths = (),
        archives: Paths = (),
        conf_files: Paths = (),
        workers: int | None = None,
        memory: int | str | None = None,
        reducers: int | str | None = None,
        encoding: str | None = None,
        log_level: str | None = None,
        **settings: object,
    ) -> Result:
        """Run to the end and return the result, or raise a HowdahError.

        Without an `output`, the pairs keep their types, in a temporary folder that lasts as long as the result.
        Every flag of `howdah run` that sets something is a keyword here, such as `max_bad_records=10`.
        """
        from howdah import driver
        from howdah.job.launch import Launch, as_paths

        if not isinstance(self, Runnable):
            raise UsageError("run is a method of a job, not of its class. Write MyJob().run(...).")
        named = {"runner": runner, "workers": workers, "memory": memory, "reducers": reducers, "encoding": encoding}
        if isinstance(inputs, driver.Result) and inputs.is_private:
            settings.setdefault("input_format", "records")  # Its pickles are this process's own, so need no vetting.
        launch = Launch(
            inputs={name: as_paths(paths) for name, paths in inputs.items()}
            if isinstance(inputs, Mapping)
            else {"": as_paths(inputs)},
            output=None if output is None else os.fspath(output),
            settings={**named, "log_level": log_level, **settings},
            conf=conf or {},
            conf_files=as_paths(conf_files),
            files=as_paths(files),
            archives=as_paths(archives),
            overwrite=overwrite,
        )
        return driver.run(launch.request(self))

    def _steps(self) -> Sequence[Job]:
        raise NotImplementedError


def run_from_command_line(target: Any, arguments: Sequence[str] | None) -> None:
    from howdah.plan.modules import being_loaded
    from howdah.worker_start import start_spare_workers

    if not being_loaded():
        start_spare_workers(list(sys.argv[1:] if arguments is None else arguments))
        from howdah.cli.run import run_script

        run_script(target, arguments)
