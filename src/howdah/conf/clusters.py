"""Named clusters: the settings that a client needs, as the cluster itself gave them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from howdah import home
from howdah.conf import keys
from howdah.conf.configuration import Configuration, Layer, Setting
from howdah.errors import UsageError, did_you_mean

_FORMAT = 1
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
# Site files may describe another cluster. Their dfs.* settings stay, since fs.defaultFS may depend on them.
_OF_ONE_CLUSTER = ("yarn.", "mapreduce.jobhistory.", "mapreduce.application.", keys.JOB_TRACKER)


class Cluster(NamedTuple):
    name: str
    url: str
    """The ResourceManager's."""
    settings: Mapping[str, str]


def names() -> list[str]:
    return sorted(file.stem for file in _folder().glob("*.json"))


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a cluster. Use up to 64 letters, digits, dots, dashes and underscores.")


def save(cluster: Cluster) -> None:
    check_name(cluster.name)
    _folder().mkdir(mode=0o700, exist_ok=True)
    draft = _folder() / f"{cluster.name}.{os.getpid()}"
    stored = {"format": _FORMAT, "url": cluster.url, "settings": cluster.settings}
    draft.write_text(json.dumps(stored, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    draft.replace(_folder() / f"{cluster.name}.json")


def load(name: str) -> Cluster:
    file = _file(name)
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] == _FORMAT:
            return Cluster(name, stored["url"], dict(stored["settings"]))
        problem = "was written by another version of Howdah"
    except (ValueError, KeyError, TypeError):
        problem = "is damaged"
    raise UsageError(f"{file} {problem}. Name the cluster again: howdah cluster add {name} URL.")


def remove(name: str) -> None:
    _file(name).unlink()


def with_cluster(conf: Configuration) -> Configuration:
    """Adds the settings of the cluster that `conf` names, if any, as site files would. fs.defaultFS stays as it is."""
    choice = conf.setting(keys.CLUSTER)
    if choice is None:
        return conf
    cluster = load(conf[keys.CLUSTER])
    kept = {
        key: setting
        for key in conf
        if (setting := conf.setting(key))
        and not (setting.layer == Layer.SITE_FILE and (key.startswith(_OF_ONE_CLUSTER) or key in cluster.settings))
    }
    conf = Configuration(kept).with_values(cluster.settings, f"the cluster {cluster.name}", Layer.SITE_FILE)
    if conf.layer(keys.RUNNER) < choice.layer:
        conf = conf.with_settings([(keys.RUNNER, Setting("yarn", choice.source, choice.layer))])
    return conf


def _file(name: str) -> Path:
    if name not in (known := names()):
        raise UsageError(
            f"There is no cluster named {name}.{did_you_mean(name, known)} "
            "Name one with `howdah cluster add NAME http://HOST:8088`."
        )
    return _folder() / f"{name}.json"


def _folder() -> Path:
    return home.data_folder() / "clusters"
