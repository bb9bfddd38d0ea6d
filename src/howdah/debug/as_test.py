"""A failed record as a pytest test."""

from __future__ import annotations

import contextlib
import inspect
import io
import math
import os
import pprint
import re
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from howdah.conf import Layer
from howdah.debug.reloading import FROM_THE_RUN
from howdah.debug.replay import Replay
from howdah.errors import UsageError
from howdah.job.compiler import compile_job
from howdah.job.declarations import options_of
from howdah.tasks import evidence

_TEMPLATE = '''"""What failed in run {run}."""

{imports}from pathlib import Path

from howdah import testing

{kind} = testing.load(Path(__file__).parent / {file!r}, {name!r})


def test_{activity}_{suffix}():
{body}    print(output)  # Once the job no longer raises, say what it should give: assert output == [...]
'''


def write_test(replay: Replay, folder: Path) -> Path:
    run, kind = replay.run, type(replay.job)
    if not run.evidence.get("packed") or not ("earlier" in run.evidence or run.has_all_values):
        raise UsageError(f"Run {run.id} kept no whole record or key to make a test of. `howdah replay` can debug it.")
    suffix = re.sub(r"\W", "_", run.id)
    path = folder / f"test_replay_{suffix}.py"
    body = "".join(f"    {line}\n" for line in [*_preparation(replay), f"output = testing.{_call(replay)}"])
    uses = {"datetime": "datetime.", "os": " = os.environ[", "sys": "sys.modules["}
    text = _TEMPLATE.format(
        run=run.id,
        imports="".join(f"import {module}\n" for module, use in uses.items() if use in body),
        kind=kind.__name__,
        file=Path(os.path.relpath(_file_of(kind), folder)).as_posix(),
        name=kind.__qualname__,
        activity=run.failure.activity,
        suffix=suffix,
        body=body,
    )
    try:
        with open(path, "x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        raise UsageError(f"{path} exists already. Delete it to have it written again.") from None
    return path


def _preparation(replay: Replay) -> Iterator[str]:
    kind, kept = type(replay.job), replay.run.kept["jobs"][-1]
    script = vars(sys.modules[kind.__module__])
    for name in sorted(script.get(FROM_THE_RUN, ())):
        yield f"sys.modules[{kind.__name__}.__module__].{name} = {_source(script[name], kind)}"
    yield f"job = {_construction(kind)}"
    for name in kept["attributes"]:
        yield f"job.{name} = {_source(getattr(replay.job, name), kind)}"
    for name in options_of(kind):
        if f"self.{name}" in kept["withheld"]:
            yield f"job.{name} = os.environ[{name.upper()!r}]"


def _construction(kind: type) -> str:
    try:
        inspect.signature(kind).bind()
    except TypeError:  # What the constructor made of its arguments is among the attributes.
        return f"object.__new__({kind.__name__})"
    return f"{kind.__name__}()"


def passes(path: Path) -> bool:
    test = next(found for name, found in runpy.run_path(str(path)).items() if name.startswith("test_"))
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            test()
    except Exception:
        return False
    return True


def _call(replay: Replay) -> str:
    run, kind, kept = replay.run, type(replay.job), replay.run.kept["jobs"][-1]
    key, value = replay.kept_pair()
    if "earlier" in run.evidence:
        records = {replay.input_name: [(key, value)]} if replay.input_name else [(key, value)]
        arguments = ["job", _source(records, kind)]
    else:
        arguments = ["job", _source(key, kind), _source(list(value), kind)]
    declared = compile_job(replay.job, replay.spec.conf).side_files
    extras = {
        "conf": {
            name: raw
            for name, raw, _, layer in kept["conf"]
            if layer > Layer.SITE_FILE and not name.startswith("howdah.")
        },
        "files": [f"{file.uri.display}#{file.name}" for file in replay.spec.side_files if file not in declared],
        "previous": run.kept["previous"] if b".previous" in _file_of(kind).read_bytes() else None,
    }
    arguments += [f"{name}={_source(extra, kind)}" for name, extra in extras.items() if extra]
    return f"run_{run.failure.activity}({', '.join(arguments)})"


def _file_of(kind: type) -> Path:
    return Path(inspect.getfile(kind))


def _source(item: Any, kind: type) -> str:
    """A literal where one gives the same item, and else a pickle."""
    if _is_literal(item):
        return pprint.pformat(item, width=100, compact=True, sort_dicts=False).replace("\n", "\n        ")
    return f"testing.unpack({evidence.pack(item)!r}, {kind.__name__})"


def _is_literal(item: Any) -> bool:
    if type(item) in (list, tuple, set, dict):
        return all(map(_is_literal, item.items() if isinstance(item, dict) else item))
    if type(item).__module__ == "datetime":
        return "zoneinfo" not in repr(item) and "<" not in repr(item)
    return type(item) in (str, bytes, int, bool, type(None)) or (type(item) is float and math.isfinite(item))
