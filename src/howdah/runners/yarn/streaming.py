"""A Hadoop Streaming job, and its configuration, which is the same however the job is submitted."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from howdah.conf import Configuration, keys
from howdah.fs import FileStatus, Uri

MAPRED = "org.apache.hadoop.mapred."
# Keys that describe the cluster, not the job. Nodes may lack site files of their own.
_CLUSTER_KEYS = re.compile(r"yarn\.|dfs\.|mapreduce\.(jobhistory|application|admin|shuffle|client\.submit)\.")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class FileSplit(NamedTuple):
    uri: Uri
    start: int
    length: int
    hosts: Sequence[str] = ()


@dataclass(frozen=True)
class StreamingJob:
    name: str
    inputs: Sequence[Uri]
    splits: Sequence[FileSplit]
    """One for each map. Hadoop's own client ignores them, and cuts the inputs itself."""
    output: Uri
    mapper: str
    """A command, which Streaming splits at spaces outside quotes."""
    reducer: str | None = None
    reducers: int = 0
    combiner: str | None = None
    input_format: str = MAPRED + "TextInputFormat"
    output_format: str = MAPRED + "TextOutputFormat"
    partitioner: str | None = None
    files: Mapping[str, FileStatus] = field(default_factory=dict)
    """On the cluster's filesystem, by their names in a task's working folder."""
    archives: Mapping[str, FileStatus] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    """Streaming allows no space in a value."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """Anyone who may view the job can read these."""


def public_settings(conf: Configuration, pattern: re.Pattern[str]) -> dict[str, str]:
    """The matching settings that hold no secret. An address of 0.0.0.0 is a daemon's own view, and no use elsewhere."""
    shown = {key: conf.masked(key) for key in conf if pattern.match(key)}
    return {key: value for key, value in shown.items() if value == conf[key] and "0.0.0.0" not in value}


def job_settings(job: StreamingJob, conf: Configuration, filesystem: Uri) -> dict[str, str]:
    """What a user would give to `mapred streaming` with -D."""
    settings = {
        **public_settings(conf, _CLUSTER_KEYS),
        **job.settings,
        keys.DEFAULT_FS: filesystem,
        keys.FRAMEWORK: "yarn",
        keys.JOB_NAME: job.name,
        keys.REDUCES: job.reducers,
        keys.QUEUE: conf.get(keys.QUEUE, "default"),
    }
    return {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in settings.items()}


def java_uri(uri: Uri, link: str = "") -> str:
    """For java.net.URI, in a list that commas divide."""
    return f"{uri.scheme}://{uri.authority}{quote(uri.path)}" + (f"#{quote(link)}" if link else "")


def java_path(uri: Uri) -> str:
    """As an input path that is neither a pattern nor a list."""
    return re.sub(r"([\\,*?\[\]{}])", r"\\\1", str(uri))


def configuration_xml(settings: Mapping[str, str]) -> bytes:
    return xml("configuration", {"property": [{"name": key, "value": value} for key, value in settings.items()]})


def xml(tag: str, content: Mapping[str, object]) -> bytes:
    """Mappings nest, and a list repeats its tag."""

    def fill(element: ElementTree.Element, value: object) -> ElementTree.Element:
        if not isinstance(value, Mapping):
            element.text = _NOT_XML.sub("\ufffd", str(value))
            return element
        for name, children in value.items():
            for child in children if isinstance(children, list) else [children]:
                fill(ElementTree.SubElement(element, name), child)
        return element

    document: bytes = ElementTree.tostring(fill(ElementTree.Element(tag), content), "utf-8")
    return document
