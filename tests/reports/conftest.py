"""A real browser. Its own requests are not made, and those of a page fail the test."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = "chromium", "chromium-browser", "google-chrome"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


# Playwright keeps an event loop running, which other modules' tests could not share.
@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        problem = "NOT CHECKED in a browser: put chromium on PATH, or its path in CHROMIUM"
        is_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if is_ci else pytest.skip)(problem)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML from a file. The page may fetch nothing, open no dialog and log no error."""
    incidents, contexts = [], []

    def show(html, **options):
        path = tmp_path / f"report-{len(contexts)}.html"
        path.write_text(html, "utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url == path.as_uri() or incidents.append(r.url))
        page.on("console", lambda message: incidents.append(message.text))
        page.on("pageerror", lambda error: incidents.append(str(error)))
        page.on("dialog", lambda dialog: (incidents.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert incidents == []
