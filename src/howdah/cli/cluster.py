"""`howdah cluster`."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult, urlsplit
from xml.etree import ElementTree

import click
import requests

from howdah.cli.reporting import say
from howdah.conf import Configuration, clusters, keys
from howdah.conf.secrets import MASK, is_secret, mask_text
from howdah.errors import HowdahError, UsageError
from howdah.fs.hdfs_errors import hadoop_user
from howdah.fs.web_services import direct_session
from howdah.runners.yarn.rest import Refused, YarnApi

_RM = "yarn.resourcemanager"
_FOR_CLIENTS = re.compile(
    r"dfs\.(?!datanode\.|journalnode\.)|yarn\.(?!nodemanager\.)|yarn\.nodemanager\.remote-app-log-dir|"
    r"mapreduce\.(?!framework\.name|jobtracker\.)|mapred\.child\.|fs\.(defaultFS|permissions\.|trash\.|viewfs\.)|"
    r"hadoop\.(security\.authentication|rpc\.protection)"
)
_OWN_ADDRESS = re.compile(r"^(\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?=[:/]|$)")
_IF_PRIVATE = "If the cluster keeps its settings private, ask for its *-site.xml files, and set HADOOP_CONF_DIR."
_EXAMPLE = "the address of the ResourceManager's web page, such as http://HOST:8088"


@click.group()
def command() -> None:
    """Name a cluster once, then use it with --cluster NAME. No XML files need copying."""


@command.command()
@click.argument("name")
@click.argument("url")
@click.argument("other_urls", nargs=-1, metavar="[URL]...")
@click.option("--node-python", metavar="PATH", help="The Python on its nodes, if that is not python3.")
def add(name: str, url: str, other_urls: Sequence[str], node_python: str | None) -> None:
    """Read a cluster's settings from its ResourceManager's web address, such as http://HOST:8088.

    If the ResourceManager does not know them all, add the NameNode's and JobHistory's web addresses too.
    Adding a name again reads the settings afresh. Secrets are never stored.
    """
    clusters.check_name(name)
    manager, *others = map(_address, [url, *other_urls])
    reached = {
        "yarn.http.policy": "HTTPS_ONLY" if manager.scheme == "https" else "HTTP_ONLY",
        f"{_RM}.webapp{'.https' if manager.scheme == 'https' else ''}.address": manager.netloc,
    }
    try:
        version = YarnApi(Configuration().with_values(reached)).info()["hadoopVersion"]
    except Refused as error:
        raise HowdahError(f"{error}\n{_IF_PRIVATE}") from None
    except (HowdahError, KeyError, TypeError) as error:
        raise HowdahError(f"No YARN ResourceManager answers at {manager.geturl()}: {error}\nGive {_EXAMPLE}.") from None
    settings = {key: value for address in [*others, manager] for key, value in _client_settings(address)}
    if filesystem := settings.pop(keys.DEFAULT_FS, None):
        settings[keys.CLUSTER_FS] = filesystem
    if node_python:
        settings[keys.NODE_PYTHON] = node_python
    verb = "Replaced" if name in clusters.names() else "Added"
    clusters.save(clusters.Cluster(name, manager.geturl(), settings | reached))
    say(f"{verb} {name}: Hadoop {version} at {manager.geturl()}, files on {filesystem or 'no HDFS'}.")
    click.echo(f"Check it with `howdah doctor --cluster {name}`.")


@command.command("list")
def list_clusters() -> None:
    """Show each cluster's name, ResourceManager and filesystem."""
    for cluster in map(clusters.load, clusters.names()):
        say(f"{cluster.name}\t{cluster.url}\t{cluster.settings.get(keys.CLUSTER_FS, '')}")
    if not clusters.names():
        click.echo("No cluster has a name yet. Use `howdah cluster add NAME http://HOST:8088`.", err=True)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a name. The cluster is not touched."""
    clusters.remove(name)


def _address(url: str) -> SplitResult:
    """Scheme, host and port, from any of a server's pages."""
    if "@" in url:
        raise UsageError("Leave the user and password out of the address. Your name there is HADOOP_USER_NAME.")
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        port = parts.port or {"http": 8088, "https": 8090}[parts.scheme]
        if parts.hostname and parts.scheme in ("http", "https"):
            return SplitResult(parts.scheme, parts.netloc if parts.port else f"{parts.netloc}:{port}", "", "", "")
    except (ValueError, KeyError):
        pass
    raise UsageError(f"{url} is not {_EXAMPLE}.")


def _client_settings(server: SplitResult) -> Iterator[tuple[str, str]]:
    """Those that the cluster's administrator has set. One that reads the server's environment means nothing here."""
    host = server.netloc.rpartition(":")[0]
    for setting in _read_conf(server).iter("property"):
        key, value = keys.current_name(setting.findtext("name", "")), setting.findtext("value", "")
        source = setting.findtext("source[last()]", "")
        is_private = is_secret(key) or mask_text(value) != value or value in (MASK, "******") or "${env." in value
        if value and _FOR_CLIENTS.match(key) and not is_private and not source.endswith("-default.xml"):
            yield key, value if _is_this_machine(host) else _OWN_ADDRESS.sub(lambda own: (own[1] or "") + host, value)


def _read_conf(server: SplitResult) -> ElementTree.Element:
    url = f"{server.geturl()}/conf"
    with direct_session() as http:
        try:
            response = http.get(url, params={"user.name": hadoop_user()}, timeout=(10, 60))
            response.raise_for_status()
            root = ElementTree.fromstring(response.content)
            if root.tag == "configuration":
                return root
            problem = "it is not a Hadoop configuration"
        except requests.HTTPError:
            problem = f"the answer was {response.status_code} {response.reason}"
        except requests.RequestException:
            problem = "the server does not answer"
        except ElementTree.ParseError:
            problem = "it is not XML"
    raise HowdahError(f"Cannot read the settings at {url}: {problem}. {_IF_PRIVATE}")


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
