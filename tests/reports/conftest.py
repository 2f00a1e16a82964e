"""Real browsers. Their own requests are not made, and those of a page fail the test."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from kuberth.cli.main import main
from tests.builders import write
from tests.reports.firefox import started

BROWSERS = "chromium", "chromium-browser", "google-chrome"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def program(variable, names):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        problem = f"NOT CHECKED in a browser: put {names[0]} on PATH, or its path in {variable}"
        is_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if is_ci else pytest.skip)(problem)
    return path


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    path = program("FIREFOX", ("firefox-esr", "firefox"))
    with started(path, tmp_path_factory.mktemp("firefox")) as firefox:
        yield firefox


# Playwright keeps an event loop running, which other modules' tests could not share.
@pytest.fixture(scope="module")
def browser():
    path = program("CHROMIUM", BROWSERS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    """A module's tests share it, since opening one takes longer than most of them."""
    return browser.new_page(offline=True)


@pytest.fixture
def show(browser, tab, tmp_path):
    """Opens HTML from a file. The page may fetch nothing, open no dialog and log no error."""
    incidents, path = [], tmp_path / "report.html"
    listeners = {
        "request": lambda r: r.url == path.as_uri() or incidents.append(r.url),
        "console": lambda message: incidents.append(message.text),
        "pageerror": lambda error: incidents.append(str(error)),
        "dialog": lambda dialog: (incidents.append(dialog.message), dialog.dismiss()),
    }

    def show(html, viewport=None, **options):
        path.write_text(html, "utf-8")
        page = stack.enter_context(browser.new_page(offline=True, **options)) if options else tab
        for event, listener in listeners.items():
            page.on(event, listener)
            stack.callback(page.remove_listener, event, listener)
        page.set_viewport_size(viewport or {"width": 1280, "height": 720})
        page.mouse.move(0, 0)
        page.goto(path.as_uri())
        return page

    with ExitStack() as stack:
        yield show
    assert incidents == []


@pytest.fixture
def report(capfd, tmp_path):
    """Runs a command with -o html. The manifests among its arguments become an input file."""

    def report(*arguments):
        words = [str(each) for each in arguments if not isinstance(each, dict)]
        if manifests := [each for each in arguments if isinstance(each, dict)]:
            words += ["-f", str(write(tmp_path / "in.json", *manifests))]
        assert main([*words, "-o", "html"]) in ((0, 1) if words[0] == "check" else (0,))
        return capfd.readouterr().out

    return report
