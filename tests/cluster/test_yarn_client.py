"""What needs no cluster."""

import io
import socket

import pytest
from support import WordCount, write

from howdah.conf import Configuration, Layer
from howdah.errors import HowdahError, UsageError
from howdah.runners.remote import transport
from howdah.runners.yarn import containers
from howdah.runners.yarn.rest import resource_manager_urls
from howdah.units import GIB, MIB

RM = "yarn.resourcemanager"


@pytest.fixture
def closed_address():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "No setting says where the cluster is"),
        ({f"{RM}.webapp.address": "{}"}, "Cannot reach the ResourceManager.*Connection refused"),
        ({f"{RM}.webapp.address": "{}", "mapred.job.tracker": "{}"}, "mapred.job.tracker=.*Hadoop 1 JobTracker"),
    ],
)
def test_a_cluster_that_is_not_there_is_never_a_local_run(settings, expected, closed_address, tmp_path):
    conf = {key: value.format(closed_address) for key, value in settings.items()}
    with pytest.raises(HowdahError, match=expected):
        WordCount().run(write(tmp_path / "in", "a\n"), tmp_path / "out", runner="yarn", conf=conf)
    assert [file.name for file in tmp_path.iterdir()] == ["in"]


def test_only_a_run_on_a_cluster_with_an_output_can_be_detached(tmp_path):
    with pytest.raises(UsageError, match="Add --runner yarn"):
        WordCount().run(write(tmp_path / "in", "a\n"), tmp_path / "out", detach=True)
    with pytest.raises(UsageError, match="needs an output folder"):
        WordCount().run(tmp_path / "in", runner="yarn", detach=True)


def test_resource_manager_addresses():
    standbys = {f"{RM}.ha.enabled": True, f"{RM}.ha.rm-ids": "a, b", f"{RM}.hostname.a": "one"}
    conf = Configuration().with_values({**standbys, f"{RM}.webapp.address.b": "two:99"})
    assert resource_manager_urls(conf) == ["http://one:8088", "http://two:99"]
    site = Configuration().with_values({f"{RM}.webapp.address": "site:99"}, "a file", Layer.SITE_FILE)
    assert resource_manager_urls(site.with_values({f"{RM}.address": "mine:8032"})) == ["http://mine:99"]


@pytest.mark.parametrize("reducers", [1, 2, 31, 32, 1000, 100_000])
def test_every_prefix_lands_in_its_partition(reducers):
    for partition in {0, reducers // 2, reducers - 1}:
        code = 1
        for byte in transport.partition_prefix(partition, reducers):  # WritableComparator.hashBytes
            code = 31 * code + byte
        assert code % reducers == partition


def test_a_partition_that_is_cut_short_is_never_reduced(tmp_path):
    with pytest.raises(ConnectionError, match="before its end"):
        transport.receive(io.BytesIO(b""), str(tmp_path / "spool"), {})


def test_small_input_is_cut_evenly_and_large_input_at_blocks():
    metrics = {"totalMB": 64 * 1024, "totalVirtualCores": 9}
    sizes = [containers.capacity(Configuration(), metrics, size, 128 * MIB) for size in (MIB, 200 * MIB, 10 * GIB)]
    assert [(size.slots, size.split_bytes) for size in sizes] == [(1, 0), (6, 0), (8, 128 * MIB)]
