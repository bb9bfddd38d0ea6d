"""The first Python that runs on a node: `start.py MODULE:FUNCTION [ARGUMENT...]`.

It is copied beside the job's code and runs before Howdah can be imported. It keeps to syntax that Python 2.7 can
read, so that a Python which is too old can still say so.
"""

import json
import os
import sys

MARK = "howdah-node: "
UNFIT = 78


def describe():
    # type: () -> dict[str, str]
    try:
        libc = os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (AttributeError, OSError, ValueError):
        libc = ""
    if hasattr(os, "uname"):
        host, machine = os.uname()[1], os.uname()[4]
    else:
        host, machine = os.environ.get("COMPUTERNAME", ""), os.environ.get("PROCESSOR_ARCHITECTURE", "")
    return {
        "host": os.environ.get("NM_HOST") or host,
        "executable": sys.executable,
        "python": ".".join(map(str, sys.version_info[:2])),
        "system": sys.platform,
        "machine": {"amd64": "x86_64", "arm64": "aarch64"}.get(machine.lower(), machine),
        "glibc": libc.partition(" ")[2],
    }


def fits(node, python, platform):
    # type: (dict[str, str], str, str) -> bool
    """Whether libraries built for that Python and platform, in uv's spelling, load on the node."""
    machine, _, system = platform.partition("-")
    if (python, machine) != (node["python"], node["machine"]):
        return False
    if system.startswith("manylinux_"):
        return [int(part) for part in system.split("_")[1:]] <= [
            int(part) for part in node["glibc"].split(".")[:2] if part
        ]
    expected = {"darwin": "apple-darwin", "win32": "pc-windows-msvc"}.get(node["system"], "unknown-linux-musl")
    return system == expected and not node["glibc"]


def activate():
    # type: () -> None
    """Make Howdah, the libraries and the job importable. The other archives are unpacked beside this one."""
    here = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(here, "bundle.json")) as file:
        bundle = json.load(file)
    node = describe()
    if not fits(node, bundle["python"], bundle["platform"]):
        report = MARK + json.dumps(node) + "\n"
        sys.stderr.write(report + "reporter:status:" + report)
        sys.exit(UNFIT)
    code = os.path.join(here, "code")
    if code in sys.path:
        return
    folders = [os.path.join(os.path.dirname(here), name) for name in bundle["archives"]]
    standard = [folder for folder in sys.path if os.path.realpath(folder) != os.path.realpath(here)]
    at = next((at for at, folder in enumerate(standard) if folder.endswith("-packages")), len(standard))
    sys.path[:] = standard[:at] + folders + standard[at:]
    sys.dont_write_bytecode = True
    sys.pycache_prefix = None  # It would hide the bytecode that was sent.

    from howdah.plan.modules import add_shipped_folder

    add_shipped_folder(code, bundle["origins"])


if __name__ == "__main__":
    if sys.argv[1] == "--describe":
        sys.stdout.write(MARK + json.dumps(describe()) + "\n")
    else:
        activate()
        module, _, function = sys.argv.pop(1).partition(":")
        sys.exit(getattr(__import__(module, fromlist=[function]), function)())
