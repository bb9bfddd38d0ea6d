"""What the server answers and refuses, without a browser."""

import gzip
import html
import os
import re
import time
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from support import WordCount, cli, write

import howdah
from howdah.conf import Configuration
from howdah.counters import Counters
from howdah.errors import UsageError
from howdah.history import AttemptRecord, History, RunRecord, StepRecord
from howdah.web import charts
from howdah.web.areas import Area
from howdah.web.server import application


@pytest.fixture
def client():
    return application(Configuration()).test_client()


@pytest.fixture
def run_id(tmp_path):
    """Its output is the folder `out`."""
    return WordCount().run(write(tmp_path / "in", "b a a\n"), tmp_path / "out").run_id


def test_only_its_own_pages_with_the_token_are_answered(serve, run_id, tmp_path):
    url = serve()
    parts, http = urlsplit(url), requests.Session()
    http.trust_env = False
    origin, delete = f"http://{parts.netloc}", f"{url}files/delete?run={run_id}&path=/part-r-00000"
    refused = [
        http.get(f"{origin}/"),
        http.get(f"{origin}/static/page.js"),
        http.get(f"{url[:-2]}/"),
        http.get(f"{origin}/é/"),
        http.get(url, headers={"Host": f"example.test:{parts.port}"}),
        http.get(url, headers={"Origin": "http://example.test"}),
        http.post(delete),
        http.post(delete, headers={"Origin": "http://127.0.0.1:1"}),
        http.post(delete.replace(url, f"{origin}/"), headers={"Origin": origin}),
    ]
    assert [(answer.status_code, run_id in answer.text) for answer in refused] == [(403, False)] * len(refused)
    assert (http.get(delete).status_code, (tmp_path / "out/part-r-00000").exists()) == (405, True)
    assert http.post(delete, headers={"Origin": origin}).status_code == 204
    assert not (tmp_path / "out/part-r-00000").exists()

    answer = http.get(url, headers={"Host": "localhost:9999"})
    assert run_id in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    sockets = [found for child in psutil.Process().children(recursive=True) for found in child.net_connections()]
    assert {found.laddr.ip for found in sockets if found.laddr.port == parts.port} == {"127.0.0.1"}
    assert "--port" in cli("ui", "--port", parts.port, status=2).stderr


def test_the_file_browser_stays_inside_an_output(client, run_id, tmp_path):
    write(tmp_path / "outside", "private")
    paths = ["/../outside", "../out/../outside", "/.."]
    if os.name != "nt":
        (tmp_path / "out/link").symlink_to(tmp_path)
        paths += ["/link/outside", "/link"]
    for path in paths:
        query = {"run": run_id, "path": path, "name": "new"}
        answers = [client.get(f"/files{action}", query_string=query) for action in ("", "/download")]
        answers += [client.post(f"/files/{action}", query_string=query) for action in ("delete", "upload", "folder")]
        assert [answer.status_code for answer in answers] == [403] * 5, path
    for name in ("../new", "..", "", "a\0b"):
        assert client.post("/files/upload", query_string={"run": run_id, "name": name}).status_code == 400
    assert client.post("/files/delete", query_string={"run": run_id, "path": "/"}).status_code == 400
    assert "No HDFS is configured" in client.get("/files", query_string={"path": str(tmp_path / "outside")}).text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in", "out", "outside"]


def test_only_an_output_that_this_user_published_is_opened():
    conf = Configuration().with_values({"fs.defaultFS": "hdfs://127.0.0.1:1"})
    with pytest.raises(PermissionError, match="will not open"):
        Area.output_of(RunRecord("job_1_1", "", "java", "file:///", 0, "succeeded"), conf)
    with pytest.raises(UsageError, match="published no output"):
        Area.output_of(RunRecord("id", "", "local", "file:///", 0, "failed"), conf)


def test_an_upload_never_replaces_a_file_and_comes_back_the_same(client, run_id):
    data, name = os.urandom(3_000_000), "a 100% é #1.html"
    upload = {"query_string": {"run": run_id, "name": name}}
    assert [client.post("/files/upload", data=body, **upload).status_code for body in (data, b"")] == [204, 409]
    with client.get("/files/download", query_string={"run": run_id, "path": name}) as answer:
        assert answer.is_streamed
        assert (answer.data, answer.mimetype) == (data, "application/octet-stream")
        assert answer.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%20100%25%20%C3%A9%20%231.html"


def preview_of(client, run_id, name):
    page = client.get("/files", query_string={"run": run_id, "path": name}).text
    return list(map(html.unescape, re.findall("<li>(.*?)</li>", page))), page


@pytest.mark.parametrize("format", ["text", "records", "sequencefile", "parquet"])
def test_previews_are_decoded(client, tmp_path, format):
    conf = {"mapreduce.output.fileoutputformat.compress": True}
    result = WordCount().run(write(tmp_path / "in", "fig fig\n"), tmp_path / "out", output_format=format, conf=conf)
    [line], _ = preview_of(client, result.run_id, next(name for name in result.files if name.startswith("part-")))
    assert re.search(r"fig\W.*2", line)


def test_a_preview_is_bounded_and_says_what_is_damaged(client, run_id, tmp_path):
    packed = gzip.compress((b"x" * 5000 + b"\n") * 1000)
    write(tmp_path / "out/long.gz", packed)
    write(tmp_path / "out/cut.gz", packed[:15])
    assert preview_of(client, run_id, "long.gz")[0] == ["x" * 2000 + "…"] * 200
    assert re.search('class="note lines">[^<]*cut.gz', preview_of(client, run_id, "cut.gz")[1])


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_preview_runs_no_code_from_a_pickle(client, tmp_path):
    class Pickles(howdah.Job):
        def map(self, offset, line):
            yield "key", MakesFolder(line)

    result = Pickles().run(write(tmp_path / "in", f"{tmp_path / 'made'}\n"), tmp_path / "out", output_format="records")
    assert "part-m-00000" in preview_of(client, result.run_id, "part-m-00000")[1]
    assert not (tmp_path / "made").exists()
    list(result)
    assert (tmp_path / "made").exists()


@pytest.mark.skipif(not psutil.LINUX, reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_can_be_opened(client, run_id, tmp_path):
    write(tmp_path / "out" / os.fsdecode(b"caf\xe9"), "inside\n")
    link = re.search(r'href="([^"]*caf[^"]*)"', client.get(f"/files?run={run_id}").text)[1]
    assert "<li>inside</li>" in client.get(html.unescape(link)).text


def test_long_lists_are_paged_and_many_tasks_are_drawn_together(client):
    now = time.time()
    attempts = [
        AttemptRecord(f"r{n:04}", 1, "reduce", n, "succeeded", now + n, now + n + 2.5, "", n) for n in range(1000)
    ]
    with History() as history, history.transaction():
        for number in range(120):
            history.start(RunRecord(f"run{number:03}", f"Job{number % 2}", "local", "", now + number, "succeeded", now))
        history.save_steps("run000", [StepRecord(1, "Job", 1, 1000)])
        history.save_attempts("run000", [(attempt, Counters()) for attempt in attempts])

    def listed(query):
        return re.findall(r'value="(run\d+)"', client.get(query).text)

    assert listed("/") + listed("/?page=2") + listed("/?page=3") == [f"run{n:03}" for n in reversed(range(120))]
    assert listed("/?q=job1&page=2") == [f"run{n:03}" for n in range(19, 0, -2)]
    assert listed("/?state=failed") == []
    page = client.get("/runs/run000").text
    assert (page.count("<path"), page.count("<rect"), "reducers 990 to 999: 999 records" in page) == (1, 100, True)
    assert "801 to 1,000 of 1,000" in client.get("/runs/run000/attempts?page=5").text
    assert charts.timeline(RunRecord("", "", "", "", now), attempts).lanes == 3


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/runs/nothing", 404, "no run nothing"),
        ("/?page=x", 400, "must be a number"),
        ("/?q=%ff", 200, "No run matches"),
        ("/compare?run=1", 400, "Tick two"),
        ("/cluster", 400, "howdah cluster add"),
    ],
)
def test_a_wrong_address_is_explained(client, path, status, message):
    answer = client.get(path)
    assert (answer.status_code, message in answer.text) == (status, True)
