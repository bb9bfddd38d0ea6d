"""Hadoop's configuration files and options."""

import sqlite3

import pytest
from support import WordCount, cli, write

import howdah
from howdah.conf import Configuration, Layer, load_configuration
from howdah.driver.choice import choose_runner
from howdah.history import History


def xml(path, final=(), **values):
    properties = [
        f"<property><name> {key} </name><value>{value}</value><final>{str(key in final).lower()}</final></property>"
        for key, value in values.items()
    ]
    return write(path, f"<configuration>{''.join(properties)}</configuration>")


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "site"))
    return lambda name="core-site.xml", **values: xml(tmp_path / "site" / name, **values)


class Shows(howdah.Job):
    conf = {"c": "job", "d": "job", "fixed.by.job": "job"}

    def map(self, offset, key):
        yield key, self.conf[key]


def test_command_line_over_job_over_files(site, tmp_path):
    site(
        a="core",
        b="core",
        c="core",
        d="core",
        fixed="core",
        **{"fixed.by.job": "core"},
        final=["fixed", "fixed.by.job"],
    )
    site("mapred-site.xml", a="mapred", fixed="mapred", **{"mapred.job.queue.name": "${d}-${env.ABSENT:-x}"})
    extra = xml(tmp_path / "extra.xml", a="", b="extra", c="extra", fixed="extra")
    write(tmp_path / "in", "a\nb\nc\nd\nfixed\nfixed.by.job\nmapreduce.job.queuename\n")
    result = Shows().run(tmp_path / "in", conf={"d": "caller"}, conf_files=extra, workers=1)
    assert [value for _, value in result] == ["mapred", "extra", "job", "caller", "core", "job", "caller-x"]


def test_site_files_never_set_the_reducers(site, tmp_path):
    site(**{"mapreduce.job.reduces": 5})
    assert WordCount().run(write(tmp_path / "in", "a"), tmp_path / "out").files == ["part-r-00000"]


def test_where_site_files_are_found(tmp_path, monkeypatch):
    for folder in ("home/etc/hadoop", "job/conf", "named"):
        xml(tmp_path / folder / "core-site.xml", where=folder)
    monkeypatch.setenv("HADOOP_HOME", str(tmp_path / "home"))
    assert load_configuration(tmp_path)["where"] == "home/etc/hadoop"
    assert load_configuration(tmp_path / "job")["where"] == "job/conf"
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "named"))
    assert load_configuration(tmp_path / "job")["where"] == "named"


def test_attributes_includes_and_broken_files(tmp_path):
    xml(tmp_path / "other.xml", included="yes")
    main = write(
        tmp_path / "main.xml",
        """<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
        <property name="short" value=" kept "/><xi:include href="other.xml"/>
        <xi:include href="absent.xml"><xi:fallback><property name="fallback" value="used"/></xi:fallback></xi:include>
        </configuration>""",
    )
    conf = load_configuration(None, [main])
    assert (conf["short"], conf["included"], conf["fallback"]) == (" kept ", "yes", "used")
    with pytest.raises(howdah.UsageError, match=r"main.xml is not well-formed XML: .*line 1"):
        load_configuration(None, [write(main, "<configuration>")])


def test_references(monkeypatch):
    monkeypatch.setenv("EMPTY", "")
    values = {"a": "${b}/${nothing}/${b}", "b": "x", "self": "${self}!", "e": "${env.EMPTY:-1}${env.EMPTY-2}"}
    conf = Configuration().with_values({**values, "ping": "${pong}", "pong": "${ping}"})
    assert [conf[key] for key in ("a", "self", "e")] == ["x/${nothing}/${b}", "${self}!", "1"]
    with pytest.raises(howdah.UsageError, match="form a loop"):
        conf["ping"]


@pytest.mark.parametrize(
    ("files", "caller", "expected"),
    [
        ({}, {}, "local"),
        ({"mapreduce.framework.name": "yarn"}, {}, "yarn"),
        ({"mapreduce.framework.name": "yarn", "mapred.job.tracker": "local"}, {}, "local"),
        ({"mapreduce.framework.name": "yarn"}, {"mapred.job.tracker": "local"}, "local"),
        ({}, {"mapred.job.tracker": "127.0.0.1:1"}, "yarn"),
        ({"mapred.job.tracker": "127.0.0.1:1"}, {"mapreduce.framework.name": "local"}, "local"),
        ({}, {"mapred.job.tracker": "127.0.0.1:1", "howdah.runner": "inline"}, "inline"),
    ],
)
def test_which_runner(files, caller, expected):
    conf = Configuration().with_values(files, "a file", Layer.SITE_FILE).with_values(caller)
    assert choose_runner(conf).name == expected


def test_generic_options_and_old_key_names(site, tmp_path):
    site(**{"fs.defaultFS": "hdfs://127.0.0.1:1", "mapreduce.framework.name": "yarn"})
    write(tmp_path / "in", "a b\nb c\n")
    compress = [
        "-Dmapred.output.compress=true",
        "-D",
        "mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec",
    ]
    sizes = ["-D", "mapreduce.job.reduces=2", "-D", "mapreduce.input.fileinputformat.split.maxsize=4"]
    done = cli("run", "-fs", "file:///", "-jt", "local", "wordcount", *compress, *sizes, "in", "out", cwd=tmp_path)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "_SUCCESS",
        "part-r-00000.gz",
        "part-r-00001.gz",
    ]
    assert "Launched map tasks=2" in done.stderr
    assert "local runner (mapred.job.tracker=local" in done.stderr


def test_conf_command_shows_sources_and_masks_secrets(site):
    file = site(**{"fs.default.name": "hdfs://127.0.0.1:1", "db.password": "hunter2", "url": "x?${db.password}"})
    assert cli("conf", "fs.default.name").stdout == f"fs.defaultFS=hdfs://127.0.0.1:1\t({file})\n"
    everything = cli("conf", "-D", "a=b").stdout
    assert "a=b\t(the command line)" in everything
    assert "hunter2" not in everything


def test_a_run_is_recorded_without_its_secrets(tmp_path):
    class Signs(WordCount):
        api_key = howdah.Option("")

    secrets = {
        "fs.s3a.secret.key": "hunter2",
        "jdbc": "postgres://me:hunter2@db/x?password=hunter2",
        "plain": "visible",
    }
    result = Signs(api_key="hunter2").run(write(tmp_path / "in", "a"), conf=secrets)
    with History() as history:
        database = sqlite3.connect(history.file)
    dump = "\n".join(database.iterdump())
    assert database.execute("PRAGMA user_version").fetchone() >= (1,)
    database.close()
    assert all(text in dump for text in (result.run_id, "succeeded", "visible", "Map input records"))
    assert "hunter2" not in dump
