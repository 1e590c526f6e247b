"""The browser, for the tests of the flame graph pages."""

from collections.abc import Callable, Iterator
from typing import Any

import pytest

from boards.browser import Browser, start_browser
from boards.flame_page import Page
from boards.process import Argument
from boards.runner import Xanalyze


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with start_browser() as started:
        yield started


@pytest.fixture
def show(browser: Browser, run: Xanalyze) -> Iterator[Callable[..., Page]]:
    """Writes a page with the module's `run`, and opens it. No page may log an error or make a request."""
    def write_and_open(*args: Argument, **window: Any) -> Page:
        run(*args, "-o", "page.html")
        browser.open(run.cwd / "page.html", **window)
        return Page(browser)

    yield write_and_open
    assert browser.complaints() == []
