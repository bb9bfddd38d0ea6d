"""The third-party libraries that Howdah and a job ask for."""

from __future__ import annotations

import importlib.metadata
import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from howdah.errors import UsageError

TASK_LIBRARIES = (
    *("backports-zstd", "cloudpickle", "cramjam", "hdfs-native"),
    *("isal", "msgspec", "numpy", "polars", "psutil"),
)
CLIENT_LIBRARIES = ("click", "jinja2", "packaging", "platformdirs", "requests", "rich")
"""What `howdah run` needs as well."""
_HEADER = re.compile(r"(?m)^# /// script\n((?:#(?: .*)?\n)*?)# ///$")


def of_howdah(names: Collection[str]) -> list[str]:
    """With Howdah's limits on their versions, and on the Pythons that need them."""
    limits: dict[str, str] = {}
    for each in map(Requirement, importlib.metadata.requires("howdah") or ()):
        condition = f"; {each.marker}" if each.marker and "extra" not in str(each.marker) else ""
        limits[canonicalize_name(each.name)] = f"{each.specifier}{condition}"
    return [name + limits.get(name, "") for name in names]


def of_job(file: Path | None) -> list[str]:
    """From the file's PEP 723 header, else from the nearest pyproject.toml. A notebook has no file."""
    header = _HEADER.search(file.read_text(encoding="utf-8-sig", errors="replace")) if file else None
    if header:
        table = _parsed(re.sub(r"(?m)^# ?", "", header[1]), f"The `# /// script` header of {file}")
        return sorted(_checked(table, table, str(file)))
    start = file.parent if file else Path.cwd()
    for project_file in (folder / "pyproject.toml" for folder in (start, *start.parents)):
        if project_file.is_file():
            table = _parsed(project_file.read_text(encoding="utf-8-sig", errors="replace"), str(project_file))
            project = table.get("project", {})
            return [] if project.get("name") == "howdah" else sorted(_checked(project, table, str(project_file)))
    return []


def _parsed(text: str, place: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{place} is not valid TOML: {error}.") from None


def _checked(project: dict[str, Any], table: dict[str, Any], place: str) -> Iterator[str]:
    declared = project.get("dependencies", [])
    if not isinstance(declared, list):
        raise UsageError(f'The dependencies in {place} must be a list, such as ["jieba>=0.42"].')
    sources = table.get("tool", {}).get("uv", {}).get("sources", {})
    sources = {canonicalize_name(name): source for name, source in sources.items()}
    for text in declared:
        try:
            requirement = Requirement(str(text))
        except InvalidRequirement as error:
            raise UsageError(f"{place} has a dependency that cannot be read: {error}") from None
        name = canonicalize_name(requirement.name)
        if name == "howdah":  # The Howdah that is running is the one that travels.
            yield from of_howdah(["obstore"] if "s3" in requirement.extras else [])
        elif name not in sources:
            yield str(requirement)
        elif not _is_local_project(sources[name]):  # The index's package of that name may be a stranger's.
            raise UsageError(
                f"{place} takes {name} from [tool.uv.sources], which Howdah does not follow. "
                f'Write "{name} @ URL" with the address of a wheel, or give uv the index in uv.toml or UV_INDEX.'
            )


def _is_local_project(source: Any) -> bool:
    """Its code is outside site-packages, so it travels with the job's own modules."""
    return isinstance(source, dict) and bool(source.get("workspace") or source.get("editable"))
