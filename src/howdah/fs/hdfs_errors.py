"""From hdfs-native's errors, which carry Java stack traces, to OSErrors that say what to do."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterator

from howdah.conf.configuration import user_name
from howdah.fs.filesystem import os_error
from howdah.fs.uri import Uri

_REMOTE = re.compile(r'RPCError\("[\w.]*?([\w$]+)", "(.*?)(?:\\n\\tat |"\)$)', re.DOTALL)
_NO_ACCESS = re.compile(r'user=(.+?), access=(\w+), inode="(.*)":(.*?):(.*?):(\S+)')
_NOT_OWNER = re.compile(r"user=(.+?) is not the owner of inode=(.*)")
_OTHER_USER = "If you have another Hadoop account, name it in HADOOP_USER_NAME (with Kerberos, kinit as it)."


def hadoop_user() -> str:
    return os.environ.get("HADOOP_USER_NAME") or user_name() or ""


@contextlib.contextmanager
def translated(uri: Uri) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise os_error(errno.EISDIR if "Path is not a file" in str(error) else errno.ENOENT, uri) from None
    except FileExistsError:
        raise os_error(errno.EEXIST, uri) from None
    except (RuntimeError, OSError, ValueError) as error:
        raise _explained(str(error), uri) from None


def _explained(text: str, uri: Uri) -> OSError:
    remote = _REMOTE.search(text)
    kind, message = (remote[1], re.sub(r'\\(["\\])', r"\1", remote[2]).replace("\\n", " ")) if remote else ("", text)
    if kind == "ParentNotDirectoryException" or "is not a directory" in message:
        return os_error(errno.ENOTDIR, uri)
    if "must both be directories" in message:  # A rename onto something of the other kind.
        return os_error(errno.EEXIST, uri)
    if kind == "PathIsNotEmptyDirectoryException":
        return os_error(errno.ENOTEMPTY, uri)
    if "authentication is not enabled" in message or text.startswith(("GSSAPIError", "SASLError", "NoSASL")):
        return PermissionError(
            f"hdfs://{uri.authority} did not accept your login: {message}. On a cluster with Kerberos, "
            "set hadoop.security.authentication=kerberos and get a ticket with kinit."
        )
    if kind == "AccessControlException":
        return PermissionError(_refusal(message, uri))
    if kind == "NotReplicatedYetException":
        return OSError(
            f"Cannot go on writing {uri}: the DataNodes have not yet told the NameNode of its earlier blocks. "
            "Try again. A larger dfs.blocksize gives them more time."
        )
    if "safe mode" in message:
        return OSError(f"Cannot change {uri}: the NameNode is in safe mode. Wait, or ask the cluster's administrator.")
    if text.startswith("DataTransferError") or "DataNode" in text[:120]:
        return ConnectionError(
            f"The DataNodes failed for {uri} ({text[:120]}). This machine must be able to reach them too: "
            "from outside their network, try -D dfs.client.use.datanode.hostname=true."
        )
    return OSError(f"{uri}: {message}")


def _refusal(message: str, uri: Uri) -> str:
    if match := _NO_ACCESS.search(message):
        user, access, path, owner, group, mode = match.groups()
        action = "write to" if "WRITE" in access or access == "ALL" else "read" if "READ" in access else "enter"
        cure = (
            "Give yourself the right with howdah fs -chmod."
            if owner == user
            else f"Ask {owner} for access, or use a path under /user/{user}. {_OTHER_USER}"
        )
        return (
            f"Permission denied for {uri}: the user {user} may not {action} {path}, "
            f"which belongs to {owner} (group {group}, {mode}). {cure}"
        )
    if match := _NOT_OWNER.search(message):
        return f"Permission denied for {uri}: the user {match[1]} does not own {match[2]}. Ask its owner. {_OTHER_USER}"
    return f"Permission denied for {uri}: {message.rstrip('.')}. Ask the cluster's administrator. {_OTHER_USER}"
