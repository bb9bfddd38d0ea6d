"""Finding and reading Hadoop's XML files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from howdah.conf.configuration import Configuration, Layer, Setting
from howdah.errors import UsageError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_SITE_FILES = ("core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml")
_XINCLUDE = "{http://www.w3.org/2001/XInclude}"


def load_configuration(job_folder: Path | None = None, conf_files: Sequence[Path] = ()) -> Configuration:
    """The defaults, then the site files, then `-conf` files."""
    conf = Configuration()
    if folder := site_folder(job_folder):
        for name in _SITE_FILES:
            if (folder / name).is_file():
                conf = conf.with_settings(read_settings(folder / name, Layer.SITE_FILE))
    for file in conf_files:
        conf = conf.with_settings(read_settings(file, Layer.CONF_FILE))
    return conf


def site_folder(job_folder: Path | None = None) -> Path | None:
    if named := os.environ.get("HADOOP_CONF_DIR"):
        if not os.path.isdir(named):
            raise UsageError(f"HADOOP_CONF_DIR is {named}, which is not a folder. Correct it, or unset it.")
        return Path(named).absolute()
    candidates = [job_folder / "conf"] if job_folder else []
    if hadoop_home := os.environ.get("HADOOP_HOME"):
        candidates.append(Path(hadoop_home, "etc", "hadoop"))
    return next((folder for folder in candidates if any((folder / name).is_file() for name in _SITE_FILES)), None)


def read_settings(file: Path, layer: Layer, includers: tuple[Path, ...] = ()) -> Iterator[tuple[str, Setting]]:
    from xml.etree import ElementTree

    if file.resolve() in includers:
        raise UsageError(f"{file} includes itself.")
    try:
        root = ElementTree.parse(file).getroot()
    except OSError as error:
        raise UsageError(f"Cannot read the configuration file {file}: {error.strerror}.") from None
    except (ElementTree.ParseError, ValueError) as error:
        raise UsageError(f"{file} is not well-formed XML: {error}.") from None
    if root.tag not in ("configuration", "property"):
        raise UsageError(f"{file} is not a Hadoop configuration: it starts with <{root.tag}>, not <configuration>.")
    return _settings_in(root, file, layer, (*includers, file.resolve()))


def _settings_in(
    element: Element, file: Path, layer: Layer, includers: tuple[Path, ...]
) -> Iterator[tuple[str, Setting]]:
    if element.tag == "property":
        name, value, final = (element.findtext(field) or element.get(field) for field in ("name", "value", "final"))
        if name and value:
            yield name, Setting(value, str(file), layer, final == "true")
        return
    if element.tag == f"{_XINCLUDE}include":
        included = file.parent / element.get("href", "").removeprefix("file:")
        if included.is_file() or element.find(f"{_XINCLUDE}fallback") is None:
            yield from read_settings(included, layer, includers)
            return
    for child in element:
        yield from _settings_in(child, file, layer, includers)
