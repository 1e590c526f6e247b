"""Debian's Chromium, headless, showing one of xanalyze's pages from a file."""

import contextlib
import importlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .process import DEADLINE, HarnessError

_FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-dev-shm-usage",
          "--disable-background-networking", "--disable-component-update", "--disable-sync",
          "--host-resolver-rules=MAP * ~NOTFOUND")


def _on_path(program: str) -> str:
    if not (path := shutil.which(program)):
        raise HarnessError(f"{program} is not on PATH; `make test-slow` installs it")
    return path


class Browser:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def open(self, page: Path, width: int = 1400, height: int = 900, dark: bool = False) -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.driver.get(page.resolve().as_uri())
        self.settle()

    def settle(self) -> None:
        """Waits until what has changed is laid out and drawn."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(arguments[0])))")

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        return list(self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)", selector))

    def click(self, selector: str) -> None:
        # The driver does not scroll to what lies under a table's fixed headings.
        found = self.find(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", found)
        found.click()
        self.settle()

    def mouse(self, selector: str, *steps: tuple[str, float, float]) -> None:
        """Each step is "Moved", "Pressed" or "Released", at a point measured from the element's corner."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", self.find(selector))
        for kind, x, y in steps:
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
                "type": f"mouse{kind}", "x": box["x"] + x, "y": box["y"] + y,
                "button": "none" if steps == (("Moved", x, y),) else "left", "clickCount": 1})
        self.settle()

    def complaints(self) -> list[str]:
        """Since the last call: whatever reached the console, and each request but for a page itself."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        return [*(entry["message"] for entry in self.driver.get_log("browser")),
                *(request["request"]["url"] for request in requests
                  if request["documentURL"].startswith("file:")
                  and request["request"]["url"] not in (request["documentURL"], "data:,"))]


@contextlib.contextmanager
def start_browser() -> Iterator[Browser]:
    # Only the slow tests install it.
    webdriver: Any = importlib.import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = _on_path("chromium")
    # Chromium's sandbox refuses root.
    for flag in (*_FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(_on_path("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_script_timeout(DEADLINE)
        yield Browser(driver)
