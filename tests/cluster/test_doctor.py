"""Named clusters and `howdah doctor`."""

import http.server
import json
import os
import re
import socket
import sys
import threading
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from click.testing import CliRunner
from support import WordCount, cli, write

from howdah.cli.commands import howdah_command
from howdah.conf import clusters, keys
from howdah.driver.choice import choose_runner
from howdah.errors import HowdahError, UsageError
from howdah.fs.hdfs import HdfsFileSystem
from howdah.fs.hdfs_errors import translated
from howdah.job.launch import Launch
from howdah.runners.yarn.rest import YarnApi, resource_manager_urls


def howdah(*arguments):
    return CliRunner().invoke(howdah_command, list(arguments), catch_exceptions=False, standalone_mode=False)


def findings(output):
    return {link: (verdict, text) for verdict, link, text in re.findall(r"(?m)^(\w+) {2,}(.+?) {2,}(.*)$", output)}


def doctor(*arguments):
    return findings(howdah("doctor", "--cluster", "test", *arguments).stdout)


def xml(settings):
    rows = (f"<property><name>{key}</name><value>{escape(value)}</value></property>" for key, value in settings.items())
    return f"<configuration>{''.join(rows)}</configuration>"


@pytest.fixture
def named(cluster, monkeypatch):
    """The real cluster, known by name and by no site file."""
    monkeypatch.setenv("HADOOP_USER_NAME", "alice")
    howdah("cluster", "add", "test", cluster.resourcemanager_url + "/cluster/apps")
    return cluster


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_a_named_cluster_needs_no_site_files(named):
    assert howdah("cluster", "list").stdout == f"test\t{named.resourcemanager_url}\t{named.hdfs_uri}\n"
    assert "/user/alice" in cli("fs", "--cluster", "test", "-ls", "hdfs:///user").stdout
    assert cli("conf", "--cluster", "test", "fs.defaultFS").stdout == "fs.defaultFS=file:///\t(default)\n"
    howdah("cluster", "remove", "test")
    assert "no cluster named test" in cli("run", "wordcount", "in", "out", "--cluster", "test", status=2).stderr


def test_a_cluster_replaces_the_site_files_cluster_but_not_their_filesystem(tmp_path, monkeypatch):
    site = {"fs.defaultFS": "hdfs://old", "yarn.resourcemanager.ha.enabled": "true", "dfs.replication": "3"}
    monkeypatch.setenv("HADOOP_CONF_DIR", str(write(tmp_path / "core-site.xml", xml(site)).parent))
    settings = {"yarn.resourcemanager.hostname": "new", keys.CLUSTER_FS: "hdfs://new", keys.QUEUE: "batch"}
    clusters.save(clusters.Cluster("new", "http://new:8088", settings))
    conf = Launch(settings={"cluster": "new"}, conf={keys.QUEUE: "mine"}, is_command_line=True).configuration(None)
    assert resource_manager_urls(conf) == ["http://new:8088"]
    assert (conf[keys.DEFAULT_FS], conf["dfs.replication"], conf[keys.QUEUE]) == ("hdfs://old", "3", "mine")
    assert tuple(choose_runner(conf)) == ("yarn", "--cluster")
    assert choose_runner(Launch(settings={"cluster": "new", "runner": "inline"}).configuration(None)).name == "inline"

    class Placed(WordCount):
        conf = {keys.CLUSTER: "new"}

    assert Launch({"": ["in"]}, "out").request(Placed()).conf[keys.CLUSTER_FS] == "hdfs://new"


def test_no_secret_is_stored():
    """The test cluster has no secrets, so a small server plays one that shows them."""
    shown = {
        "dfs.replication": "2",
        "dfs.keystore.password": "hunter2",
        "fs.s3a.secret.key": "hunter2",
        "yarn.store.url": "jdbc://me:hunter2@db/x",
        "yarn.app.mapreduce.am.env": "A=1,DB_PASSWORD=hunter2",
        "mapreduce.job.tags": "${env.HUNTER2}",
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            info = json.dumps({"clusterInfo": {"hadoopVersion": "3.4.2"}})
            self.wfile.write((xml(shown) if self.path.startswith("/conf") else info).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        howdah("cluster", "add", "open", f"127.0.0.1:{server.server_port}")
        server.shutdown()
    assert clusters.load("open").settings["dfs.replication"] == "2"
    assert "hunter2" not in Path(os.environ["HOWDAH_HOME"], "data/clusters/open.json").read_text().lower()


@pytest.mark.parametrize(
    ("name", "url", "expected"),
    [
        ("../up", "127.0.0.1:{}", "cannot name a cluster"),
        ("a", "hdfs://127.0.0.1:{}", "is not the address of the ResourceManager's web page"),
        ("a", "http://me:pw@127.0.0.1:{}", "Leave the user and password out"),
        ("a", "127.0.0.1:{}", "No YARN ResourceManager answers"),
    ],
)
def test_a_bad_name_or_address_stores_nothing(name, url, expected, closed_port):
    with pytest.raises(HowdahError, match=expected):
        howdah("cluster", "add", name, url.format(closed_port))
    assert clusters.names() == []


def test_the_namenodes_page_is_not_taken_for_the_resourcemanagers(cluster):
    with pytest.raises(HowdahError, match="No YARN ResourceManager answers"):
        howdah("cluster", "add", "a", cluster.namenode_url)


def test_a_damaged_record_says_how_to_replace_it():
    write(Path(os.environ["HOWDAH_HOME"], "data/clusters/a.json"), "{")
    with pytest.raises(UsageError, match=r"is damaged\. Name the cluster again"):
        clusters.load("a")


def test_doctor_passes_a_working_cluster(named):
    done = cli("doctor", "--cluster", "test", "--node-python", sys._base_executable, timeout=900)
    found = findings(done.stdout)
    assert len(found) == 8
    assert all(verdict == "ok" for link, (verdict, _) in found.items() if link != "Free capacity")
    assert f"is Python 3.{sys.version_info[1]} on" in found["Nodes' Python"][1]


@pytest.mark.matrix
def test_doctor_finds_a_python_when_the_named_one_is_missing(named):
    verdict, text = doctor("--node-python", "python9")["Nodes' Python"]
    assert verdict == "failed"
    assert re.search(r"python9 is missing on .*Add --node-python /\S+/python3", text)


def test_doctor_with_no_configuration_says_how_to_get_one():
    found = findings(cli("doctor", status=1).stdout)
    assert "howdah cluster add" in found.pop("Configuration")[1]
    assert set(found.values()) == {("skipped", "It depends on: Configuration.")}


def test_doctor_tells_one_dead_link_from_the_other(named, closed_port):
    found = doctor("-D", f"{keys.CLUSTER_FS}=hdfs://127.0.0.1:{closed_port}")
    assert [found[link][0] for link in ("NameNode", "ResourceManager", "Nodes' Python")] == ["failed", "ok", "skipped"]
    assert "Check that HDFS is running" in found["NameNode"][1]
    found = doctor("-D", f"yarn.resourcemanager.webapp.address=127.0.0.1:{closed_port}")
    assert [found[link][0] for link in ("DataNodes", "ResourceManager", "Nodes' Python")] == ["ok", "failed", "skipped"]
    assert "Check that YARN is running" in found["ResourceManager"][1]


def test_doctor_says_who_may_not_write(named, monkeypatch):
    monkeypatch.setenv("HADOOP_USER_NAME", "newcomer")
    found = doctor()
    assert (found["Safe mode"][0], found["Write access"][0]) == ("ok", "failed")
    assert "hdfs dfs -chown newcomer /user/newcomer" in found["Write access"][1]


def test_doctor_says_when_no_task_would_fit(named):
    verdict, text = doctor("--memory", "500G")["Free capacity"]
    assert verdict == "failed"
    assert "Ask for less with --memory" in text


def test_doctor_names_safe_mode_and_dead_nodes(named, monkeypatch):
    """Other tests share the cluster, so these two states are only acted."""

    def refuse(self, uri, permission=None):
        with translated(uri):
            raise RuntimeError(f"Cannot create directory {uri.path}. Name node is in safe mode.")

    metrics = YarnApi.metrics
    monkeypatch.setattr(HdfsFileSystem, "make_folder", refuse)
    monkeypatch.setattr(YarnApi, "metrics", lambda self: metrics(self) | {"activeNodes": 0, "unhealthyNodes": 1})
    found = doctor()
    assert "-safemode leave" in found["Safe mode"][1]
    assert found["Write access"] == ("skipped", "It depends on: Safe mode.")
    assert "No NodeManager is working (1 unhealthy" in found["Free capacity"][1]
