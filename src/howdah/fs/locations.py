"""Which machines hold a file's blocks, so that its maps can run there. Only WebHDFS tells."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

import requests

from howdah.conf import Configuration
from howdah.fs.hdfs_errors import hadoop_user
from howdah.fs.namenodes import NameNode, name_nodes
from howdah.fs.uri import Uri
from howdah.fs.web_services import direct_session

_SECONDS = 5


class Block(NamedTuple):
    offset: int
    length: int
    hosts: tuple[str, ...]


class BlockLocations:
    """Asks once for each file. Locations only save time, so where they cannot be had there are none."""

    def __init__(self, conf: Configuration) -> None:
        self._conf = conf
        self._session = direct_session()
        self._blocks: dict[Uri, list[Block]] = {}
        self._unreachable: set[NameNode] = set()

    def hosts(self, ranges: Iterable[tuple[Uri, int, int]], limit: int = 3) -> list[str]:
        """The machines that hold the most of these (file, offset, length) ranges, best first."""
        held: Counter[str] = Counter()
        for uri, offset, length in ranges:
            for block in self.blocks(uri):
                shared = min(offset + length, block.offset + block.length) - max(offset, block.offset)
                if shared > 0:
                    held.update(dict.fromkeys(block.hosts, shared))
        return [host for host, _ in held.most_common(limit)]

    def blocks(self, uri: Uri) -> list[Block]:
        if uri not in self._blocks:
            self._blocks[uri] = self._ask(uri) if uri.scheme == "hdfs" else []
        return self._blocks[uri]

    def _ask(self, uri: Uri) -> list[Block]:
        # GETFILEBLOCKLOCATIONS is the documented name, but Hadoop 2 and early 3 have only this one.
        query = {"op": "GET_BLOCK_LOCATIONS", "user.name": hadoop_user()}
        for node in name_nodes(uri.authority, self._conf):
            if node in self._unreachable:
                continue
            try:
                url = f"{self._web_address(node)}/webhdfs/v1{quote(uri.path)}"
                answer = self._session.get(url, params=query, timeout=_SECONDS, allow_redirects=False).json()
                return [
                    Block(
                        block["startOffset"],
                        block["block"]["numBytes"],
                        tuple(at["hostName"] for at in block["locations"]),
                    )
                    for block in answer["LocatedBlocks"]["locatedBlocks"]
                ]
            except requests.RequestException:
                self._unreachable.add(node)
            except (KeyError, TypeError):  # A standby NameNode, or a refusal of this one file.
                continue
        return []

    def _web_address(self, node: NameNode) -> str:
        scheme, usual = ("https", 9871) if self._conf.get("dfs.http.policy") == "HTTPS_ONLY" else ("http", 9870)
        # Only the port is taken, as the host in this setting is often 0.0.0.0.
        port = self._conf.get(f"dfs.namenode.{scheme}-address{node.suffix}", "").strip().rpartition(":")[2]
        return f"{scheme}://{node._replace(port=int(port) if port.isdigit() else usual).address}"
