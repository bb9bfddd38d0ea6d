"""All that a node with only Python needs to run a job's tasks."""

from __future__ import annotations

import json
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from howdah.conf import Configuration, keys
from howdah.errors import UsageError
from howdah.packaging import layers, start
from howdah.packaging.archives import Archive, cached_archive, cached_folder, digest_of, write_files
from howdah.packaging.local_modules import local_modules
from howdah.packaging.targets import Node, Target
from howdah.plan import JobSpec, Step, shipping
from howdah.worker_start import TASK_ENVIRONMENT

_JOB, _PYTHON = "howdah-job", "howdah-python"
_LAUNCHER = """\
root=$(dirname "$(dirname "$0")")
{choose_python}
if ! command -v "$python" >/dev/null 2>&1; then
    report=$(printf '{mark}{{"host": "%s", "executable": %s}}' "${{NM_HOST:-$(uname -n)}}" {wanted})
    printf '%s\\nreporter:status:%s\\n' "$report" "$report" >&2
    exit {unfit}
fi
export {environment}
exec "$python" -s "$root/{job}/start.py" "$@"
"""


@dataclass(frozen=True)
class Bundle:
    target: Target
    archives: Sequence[Archive]
    """Each is to be unpacked under its name, in the task's working folder."""

    def command(self, function: str, *arguments: str) -> list[str]:
        """Calls `module:function` on a node, with the arguments in sys.argv."""
        return ["sh", f"{_JOB}/start.sh", function, *arguments]

    def ship(self, step: Step) -> bytes:
        """For `shipping.unship` on a node."""
        return shipping.ship(step, None if self.target.python == Node.here().python else self.target.python)


def bundle(specs: Sequence[JobSpec], target: Target, conf: Configuration) -> Bundle:
    """For all the steps of a run. Whatever has not changed since an earlier run comes from the cache."""
    needs = shipping.survey(specs)
    jobs = [type(spec.state.job).__module__ for spec in specs]
    files = local_modules(jobs, needs.modules, needs.sources).files
    archives = layers.for_tasks(jobs, target)
    description = {
        **target._asdict(),
        "archives": [archive.name for archive in archives],
        "origins": {name: str(file) for name, file in files.items()},
    }
    contents = {
        **{f"code/{name}": file.read_bytes() for name, file in files.items()},
        "bundle.json": json.dumps(description).encode(),
        "start.py": Path(start.__file__).read_bytes(),
        "start.sh": _launcher(conf).encode(),
    }
    archives.append(
        cached_archive(_JOB, contents, lambda tree: write_files(tree, contents))._replace(is_reusable=False)
    )
    if keys.NODE_PYTHON_ARCHIVE in conf:
        archives.append(_interpreter(Path(conf[keys.NODE_PYTHON_ARCHIVE]).expanduser().absolute()))
    return Bundle(target, archives)


def _launcher(conf: Configuration) -> str:
    wanted = conf.get(keys.NODE_PYTHON, "python3")
    choose_python = f"python={shlex.quote(wanted)}"
    if keys.NODE_PYTHON_ARCHIVE in conf:
        wanted = f"bin/python3 in {Path(conf[keys.NODE_PYTHON_ARCHIVE]).name}"
        places = f'"$root"/{_PYTHON}/bin/python3 "$root"/{_PYTHON}/*/bin/python3'
        choose_python = f'for python in {places}; do [ -x "$python" ] && break; done'
    return _LAUNCHER.format(
        choose_python=choose_python,
        wanted=shlex.quote(json.dumps(wanted)),
        environment=" ".join(f"{name}={shlex.quote(value)}" for name, value in TASK_ENVIRONMENT.items()),
        mark=start.MARK,
        unfit=start.UNFIT,
        job=_JOB,
    )


def _interpreter(file: Path) -> Archive:
    """It travels as it is, since packing it again could lose its links and modes."""
    suffix = next((suffix for suffix in (".tar.gz", ".tgz", ".tar") if file.name.endswith(suffix)), None)
    if suffix is None or not file.is_file():
        raise UsageError(f"The nodes' Python must be a local .tar.gz, .tgz or .tar file, and {file} is not one.")
    status = file.stat()
    (copy,) = cached_folder(
        (str(file), status.st_size, status.st_mtime_ns),
        lambda folder: shutil.copyfile(file, folder / f"{_PYTHON}-{digest_of(file)}{suffix}"),
    ).iterdir()
    return Archive(_PYTHON, copy, copy.name.removesuffix(suffix).rpartition("-")[2])
