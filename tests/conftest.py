import os
import signal

import pytest

pytest_plugins = ["hadoop_cluster"]


def pytest_configure():
    """A shell starts background commands with Ctrl-C ignored, which the tests' processes would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--matrix", action="store_true", help="also run the full matrix of slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--matrix"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("matrix")])
        items[:] = [item for item in items if not item.get_closest_marker("matrix")]


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's history, Hadoop settings or cloud account."""
    for name in [name for name in os.environ if name.startswith(("HADOOP_", "AWS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOWDAH_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
