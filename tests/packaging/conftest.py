import base64
import hashlib
import os
import subprocess
import sys
import zipfile

import pytest
from services import require


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("packaging-home")


@pytest.fixture
def home(shared_home, isolated, monkeypatch, tmp_path):
    """One cache for all these tests, since the libraries' archive is slow to make."""
    monkeypatch.setenv("HOWDAH_HOME", str(shared_home))
    monkeypatch.chdir(tmp_path)
    return shared_home


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """A folder with two versions of a library that is installed nowhere."""
    folder = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        info = f"howdah_test_shout-{version}.dist-info"
        members = {
            "shout.py": f"VERSION = {version!r}\ndef shout(text): return text.upper()\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: howdah-test-shout\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        record = [f"{name},sha256={_hash(text)},{len(text)}\n" for name, text in members.items()]
        members[f"{info}/RECORD"] = "".join(record) + f"{info}/RECORD,,\n"
        with zipfile.ZipFile(folder / f"howdah_test_shout-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in members.items():
                wheel.writestr(name, text)
    return folder


@pytest.fixture(scope="session")
def other_python():
    """A supported Python whose version is not this one's."""
    versions = f">=3.11,<3.15,!=3.{sys.version_info[1]}.*"
    found = os.environ.get("HOWDAH_TEST_OTHER_PYTHON") or _output(
        sys.executable, "-m", "uv", "python", "find", versions
    )
    require(found, "needs a second version of Python, on the PATH or in HOWDAH_TEST_OTHER_PYTHON")
    return found, _output(found, "-c", "import sys; print('%d.%d' % sys.version_info[:2])")


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _hash(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
