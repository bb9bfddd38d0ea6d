"""Finding a filesystem's NameNodes, and connecting to them."""

from __future__ import annotations

import functools
import socket
import threading
from concurrent.futures import Future
from typing import NamedTuple
from urllib.parse import urlsplit

from hdfs_native import Client

from howdah.conf import Configuration
from howdah.errors import UsageError
from howdah.fs.hdfs_errors import hadoop_user, translated
from howdah.fs.uri import Uri

_RPC_PORT = 8020
_CONNECT_SECONDS = 5
ANSWER_SECONDS = "howdah.hdfs.connect.timeout.seconds"
_ADVICE = "Check that HDFS is running, and that the port is its RPC port (often 8020 or 9000), not its web page's."


class NameNode(NamedTuple):
    id: str
    """Empty without high availability."""
    host: str
    port: int
    suffix: str
    """What ends the names of this NameNode's own settings."""

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def name_nodes(authority: str, conf: Configuration) -> list[NameNode]:
    """The members of a name service, or else the one NameNode at host[:port]."""
    nodes = []
    for name in conf.get(f"dfs.ha.namenodes.{authority}", "").replace(",", " ").split() or [""]:
        suffix = f".{authority}.{name}" if name else f".{authority}"
        key = f"dfs.namenode.rpc-address{suffix}"
        if name and key not in conf:
            raise UsageError(f"The name service {authority} lists the NameNode {name}, but {key} is not set.")
        address = conf.get(key, authority).strip()
        try:
            parts = urlsplit(f"//{address}")
            nodes.append(NameNode(name, parts.hostname or "", parts.port or _RPC_PORT, suffix if key in conf else ""))
        except ValueError:
            raise UsageError(f"{address} is not a NameNode's address. Write hdfs://host:port/path.") from None
    return nodes


def connect(root: Uri, conf: Configuration) -> Client:
    """One client serves every task of a process that has the same user and settings."""
    settings = tuple(
        (key, conf[key].strip()) for key in conf if key.startswith(("dfs.", "fs.trash.", "hadoop.security."))
    )
    nodes = tuple(name_nodes(root.authority, conf))
    return _client(root, nodes, settings, hadoop_user(), conf.integer(ANSWER_SECONDS, 30, minimum=1))


@functools.lru_cache(maxsize=8)
def _client(
    root: Uri, nodes: tuple[NameNode, ...], settings: tuple[tuple[str, str], ...], user: str, seconds: int
) -> Client:
    config = dict(settings)
    first = _first_listening(root, nodes)
    if first.id:
        ids = [first.id, *(node.id for node in nodes if node != first)]
        config[f"dfs.ha.namenodes.{root.authority}"] = ",".join(ids)
    else:
        config.setdefault("dfs.client.failover.max.attempts", "2")
    with translated(root):
        client = Client(f"hdfs://{root.authority if first.id else first.address}", config)
    _greet(client, root, seconds)
    return client


def _first_listening(root: Uri, nodes: tuple[NameNode, ...]) -> NameNode:
    """The client itself would go on trying a closed port for minutes."""
    faults = []
    for node in nodes:
        try:
            socket.create_connection((node.host, node.port), _CONNECT_SECONDS).close()
        except socket.gaierror:
            faults.append(f"{node.host} is neither a known host nor a name service in hdfs-site.xml")
        except (OSError, UnicodeError) as error:
            faults.append(f"{node.address}: {getattr(error, 'strerror', None) or error}")
        else:
            return node
    raise ConnectionError(f"Cannot reach the NameNode of hdfs://{root.authority} ({'; '.join(faults)}). {_ADVICE}")


def _greet(client: Client, root: Uri, seconds: int) -> None:
    """The first call is made on another thread, since it has no time limit and Ctrl-C cannot interrupt it."""
    answer: Future[object] = Future()

    def ask() -> None:
        try:
            with translated(root):
                answer.set_result(client.get_file_info("/"))
        except BaseException as error:  # The library panics, with a BaseException, at what is not Hadoop's protocol.
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        fault = answer.exception(seconds)
    except TimeoutError:
        fault = TimeoutError(f"nothing came in {seconds} s, which is {ANSWER_SECONDS}")
    if isinstance(fault, PermissionError):
        raise fault
    if fault:
        raise ConnectionError(f"No active NameNode answers at hdfs://{root.authority} ({fault}). {_ADVICE}")
