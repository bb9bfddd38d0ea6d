"""A package's `__main__.py`: it unpacks Howdah and the libraries, once, and starts the command line.

Like start.py, it runs before Howdah can be imported, and under any Python.
"""

import json
import os
import shutil
import sys
import tempfile
import zipfile

COMMANDS = ("run", "job", "fs", "cluster", "doctor", "conf")
UNFIT = (
    "Error: {0} is for Python {1[python]} on {1[platform]}, and this is Python {2[python]} on {2[machine]} {2[system]}."
    "\nStart it with that Python, or package the job again with --python-version (3.11 or later) and --platform."
)


def cache_folder():
    # type: () -> str
    if os.environ.get("HOWDAH_HOME"):
        return os.path.abspath(os.path.join(os.environ["HOWDAH_HOME"], "cache"))
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "howdah")


def unzip(archive, names, folder):
    # type: (zipfile.ZipFile, list[str], str) -> None
    """Unlike `extractall`, it keeps programs executable."""
    for name in names:
        os.chmod(archive.extract(name, folder), archive.getinfo(name).external_attr >> 16 & 0o755 | 0o600)


def unpacked(package, name, digest):
    # type: (zipfile.ZipFile, str, str) -> str
    store = os.path.join(cache_folder(), "packaging-1")
    folder = os.path.join(store, digest)
    if not os.path.isdir(folder):
        os.makedirs(cache_folder(), 0o700, exist_ok=True)
        os.makedirs(store, exist_ok=True)
        work = tempfile.mkdtemp(dir=store)
        try:
            with zipfile.ZipFile(package.extract("archives/" + name + ".zip", work)) as archive:
                unzip(archive, archive.namelist(), os.path.join(work, "draft"))
            os.rename(os.path.join(work, "draft"), folder)
        except OSError:
            if not os.path.isdir(folder):  # Otherwise another process has just unpacked the same.
                raise
        finally:
            shutil.rmtree(work)
    os.utime(folder)
    return folder


def main():
    # type: () -> None
    path = os.path.dirname(os.path.abspath(__file__))
    start = __import__("howdah_start")
    with zipfile.ZipFile(path) as package:
        manifest, node = json.loads(package.read("manifest.json").decode()), start.describe()
        if not start.fits(node, manifest["python"], manifest["platform"]):
            sys.exit(UNFIT.format(path, manifest, node))
        try:
            sys.path[:1] = [unpacked(package, name, digest) for name, digest in manifest["archives"].items()]
        except (OSError, zipfile.BadZipFile) as error:
            sys.exit("Error: cannot unpack " + path + ": " + str(error) + ". HOWDAH_HOME chooses where it goes.")
    if sys.argv[1:2] != ["--howdah"]:
        sys.argv[1:1] = ["run", path]
    elif sys.argv[2:] and sys.argv[2] in COMMANDS:
        del sys.argv[1]
    else:
        sys.exit("Error: after --howdah comes one of these commands: " + ", ".join(COMMANDS) + ".")
    __import__("howdah.cli", fromlist=["main"]).main()


if __name__ == "__main__":
    main()
