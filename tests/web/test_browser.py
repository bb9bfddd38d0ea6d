"""The pages in headless Chromium, served by `howdah ui`."""

import gzip
import re
import subprocess

import pytest
from playwright.sync_api import expect
from support import HOWDAH, WordCount, cli, write

import howdah
from howdah.fs import Storage

SCRIPT = "<script>alert(1)</script>"
# A file's name cannot hold the slash of a closing tag.
NAME = "<script>alert(1)<img src=x onerror=alert(2)>\"'.gz"
GATED_JOB = """
    import os, time
    import howdah

    class Gated(howdah.Job):
        def map(self, offset, line):
            print("waiting at", line)
            while not os.path.exists(self.conf["gates"] + line):
                time.sleep(0.02)
            yield line, 1

        def reduce(self, key, values):
            yield key, sum(values)
"""
PARSING_JOB = """
    import howdah

    class Parse(howdah.Job):
        def map(self, offset, line):
            print(line)
            yield int(line), 1
"""


@pytest.fixture
def gated(tmp_path):
    """A running job, whose two map tasks wait for the files `gate-a` and `gate-b`."""
    write(tmp_path / "job.py", GATED_JOB)
    write(tmp_path / "in", "a\nb\n")
    settings = ["-D", "mapreduce.input.fileinputformat.split.maxsize=2", "-D", f"gates={tmp_path / 'gate-'}"]
    with subprocess.Popen([*HOWDAH, "run", "job.py", "in", "out", *settings], cwd=tmp_path) as process:
        yield process
        process.kill()


def test_a_running_jobs_page_advances_by_itself(page, serve, gated, tmp_path):
    page.goto(serve())
    page.get_by_role("link", name="Gated").click()
    expect(page.locator("#logs")).to_contain_text("waiting at a")
    expect(page.locator("#summary")).to_contain_text("reduce 0%")
    page.evaluate("window.isTheSamePage = true")
    write(tmp_path / "gate-a", "")
    expect(page.locator("#attempts .succeeded")).to_have_count(1)
    expect(page.locator("#summary")).to_contain_text(re.compile("map (50|100)%"))
    write(tmp_path / "gate-b", "")
    expect(page.locator("h1")).to_have_text("Gated succeeded")
    expect(page.locator(".timeline path")).to_have_count(3)
    expect(page.locator("#resources")).to_contain_text("Disk I/O")
    assert page.evaluate("window.isTheSamePage")
    page.get_by_role("link", name="Open the output").click()
    page.get_by_role("link", name="part-r-00000").click()
    assert page.locator(".preview li").all_text_contents() == ["a\t1", "b\t1"]


def test_a_run_is_killed_from_its_page(page, serve, gated):
    page.goto(serve())
    page.get_by_role("link", name="Gated").click()
    page.get_by_role("button", name="Kill").click()
    page.locator("dialog").get_by_role("button", name="Kill").click()
    expect(page.locator("h1")).to_have_text("Gated killed")
    assert gated.wait(60) != 0


def test_records_and_names_stay_text(page, serve, tmp_path):
    class Refuses(howdah.Job):
        job_name = SCRIPT

        def map(self, offset, line):
            self.count(line, line)
            yield line, 1

        def reduce(self, key, values):
            print(key)
            raise ValueError(key)

    with pytest.raises(howdah.JobFailed):
        Refuses().run(write(tmp_path / "in", SCRIPT + "\n"), conf={SCRIPT: SCRIPT})
    cli("job", "report", "--html", "-o", tmp_path / "report.html")
    url = serve()
    assert page.goto(url.rsplit("/", 2)[0]).status == 403
    page.goto(url)
    page.get_by_role("link", name=SCRIPT).click()
    page.wait_for_url("**/runs/*")
    for address in (page.url, (tmp_path / "report.html").as_uri()):
        page.goto(address)
        for part in ("h1", "#failure dl", "#failure pre", "#logs", "#counters", "details"):
            expect(page.locator(part)).to_contain_text(SCRIPT)
        assert page.locator("main script").count() == 0
        expect(page.locator(".failure")).to_have_css("border-left-width", "3px")


def test_two_runs_side_by_side_wide_and_narrow(page, serve, tmp_path):
    WordCount().run(write(tmp_path / "one", "a b\n"))
    result = WordCount().run(write(tmp_path / "two", "a b c d e f\n"), tmp_path / ("out" * 30), reducers=3)
    page.goto(url := serve())
    expect(page.get_by_role("button", name="Compare")).to_be_disabled()
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("tr", has_text="Map output records").locator("td")).to_have_text(
        ["Map output records", "2", "6", "3.0×"]
    )
    expect(page.locator("tr", has_text="howdah.reducers").locator("td")).to_have_text(["howdah.reducers", "–", "3", ""])
    page.set_viewport_size({"width": 360, "height": 700})
    run = f"{url}runs/{result.run_id}"
    for address in (
        page.url,
        url,
        run,
        f"{run}/attempts/1_r_000001_0",
        f"{run}/logs",
        f"{url}files?run={result.run_id}",
    ):
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


def test_a_file_is_uploaded_to_hdfs_previewed_and_deleted(page, serve, hdfs_home):
    storage, packed = Storage(), gzip.compress(f"{SCRIPT}\nsecond\n".encode())
    stored = storage.resolve(hdfs_home) / "new folder" / NAME
    page.goto(serve())
    page.get_by_role("link", name="HDFS").click()
    expect(page.locator("h1")).to_contain_text("user / alice")
    page.goto(f"{page.url}?path={stored.parent.parent.path}")
    page.get_by_label("Folder name").fill("new folder")
    page.get_by_role("button", name="New folder").click()
    page.get_by_role("link", name="new folder/").click()
    expect(page.locator("h1")).to_contain_text("new folder")
    page.wait_for_load_state()
    file = {"name": NAME, "mimeType": "application/gzip", "buffer": packed}
    page.get_by_label("Upload").set_input_files(file)
    page.get_by_role("link", name=NAME).click()
    expect(page.locator(".preview li")).to_have_text([SCRIPT, "second"])
    assert (storage.read_bytes(stored), storage.status(stored).owner) == (packed, "alice")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == packed

    page.go_back()
    page.get_by_label("Upload").set_input_files(file)
    expect(page.get_by_role("status")).to_contain_text(f"{NAME} is there already")
    for answer, remains in [("Cancel", True), ("Delete", False)]:
        page.locator("table").get_by_role("button", name="Delete").click()
        expect(page.locator("dialog p")).to_contain_text(f"Delete {NAME}?")
        page.locator("dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_text("This folder is empty")).to_have_count(int(not remains))
        assert bool(storage.status(stored)) == remains


def test_a_failed_cluster_job_shows_its_record(page, serve, cluster, yarn_home, tmp_path):
    storage = Storage()
    storage.write_bytes(storage.resolve(f"{yarn_home}/in"), f"1\n{SCRIPT}\n".encode())
    job = write(tmp_path / "parse.py", PARSING_JOB)
    cli("run", job, f"{yarn_home}/in", f"{yarn_home}/out", "--runner", "yarn", status=1, timeout=600)
    page.goto(serve())
    page.get_by_role("link", name="Parse").click()
    expect(page.locator("#failure dd")).to_have_text([f"{yarn_home}/in:2", repr(SCRIPT)])
    expect(page.locator("#failure")).to_contain_text(re.compile(r"yield int\(line\).*howdah replay \d+-", re.DOTALL))
    expect(page.locator("#logs")).to_contain_text(SCRIPT)
    link = page.get_by_role("link", name="ResourceManager").get_attribute("href")
    assert link.startswith(cluster.resourcemanager_url)
    assert "Parse" in page.request.get(link).text()
    page.get_by_role("link", name="Cluster").click()
    page.locator("tr", has_text=link.rpartition("/")[2]).get_by_role("link").click()
    expect(page.locator("#failure")).to_contain_text(repr(SCRIPT))
