import shutil
import subprocess

import pytest
from services import require
from support import HOWDAH

# Without these, Chromium calls home as it starts.
_QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync"""


@pytest.fixture
def serve():
    """Starts `howdah ui`, and gives the address that it prints."""
    servers = []

    def serve(*options):
        servers.append(subprocess.Popen([*HOWDAH, "ui", *options], stdout=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    yield serve
    for server in servers:
        server.terminate()
        server.communicate()


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running, which other tests must not inherit."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(chromium, "needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET.split())


@pytest.fixture
def page(browser):
    """Fails the test if a script breaks or runs unasked, the page breaks its own policy, or it asks another host."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda asked: asked.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(asked.url))
    yield page
    page.close()
    assert faults == []
