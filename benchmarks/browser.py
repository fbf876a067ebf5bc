"""The real dashboard in a real Chromium, for the benchmark, the screenshots and the tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

from playwright.sync_api import Browser, Locator, Page, sync_playwright
from playwright.sync_api import TimeoutError as PageTimeout

PATIENCE_MS = 180_000

# True once the script has stopped, nothing is stale or in progress, and every chart is drawn.
SETTLED = """() => {
  const app = document.querySelector('[data-testid=stApp]');
  const all = (selector) => [...document.querySelectorAll(selector)];
  return app?.dataset.testScriptState === 'notRunning' && all('h1').length > 0
    && !all('[data-stale=true], [data-testid=stSkeleton], [class*=st-key-progress]').length
    && all('[data-testid=stVegaLiteChart]').every((chart) => chart.querySelector('svg path'))
    && all('[data-testid=stPlotlyChart]').every((chart) => chart.querySelector('.main-svg'));
}"""


@contextmanager
def server(*arguments: str, command: Sequence[str] = (), **environment: str) -> Iterator[str]:
    """Run `kernet app` on a free port, and give its address. With a file, that holds a token."""
    with server_process(*arguments, command=command, **environment) as (address, _):
        yield address


@contextmanager
def server_process(
    *arguments: str, command: Sequence[str] = (), **environment: str
) -> Iterator[tuple[str, int]]:
    """As `server`, with the process's ID."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = [*(command or (sys.executable, "-m", "kernet_core.cli")), "app", *arguments]
    words += ["--port", str(port), "--no-browser"]
    with subprocess.Popen(
        words, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = (re.search(r"http://\S+", line) for line in process.stdout or ())
            if (printed := next(filter(None, lines), None)) is None:
                raise RuntimeError("The dashboard stopped before it listened.")
            while not _listening(port):
                time.sleep(0.02)
            yield printed[0].rstrip("/"), process.pid
        finally:
            process.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on PATH, or else the one that `playwright install chromium` fetched."""
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@dataclass
class Visitor:
    """One browser with its own cookies. `requests` lists every address that it fetched."""

    page: Page
    requests: list[str] = field(default_factory=list)

    @classmethod
    def arrive(
        cls,
        browser: Browser,
        address: str,
        width: int = 1280,
        height: int = 900,
        theme: Literal["light", "dark"] = "light",
    ) -> "Visitor":
        context = browser.new_context(
            viewport={"width": width, "height": height}, color_scheme=theme
        )
        context.set_default_timeout(PATIENCE_MS)
        visitor = cls(context.new_page())
        visitor.page.on("request", lambda request: visitor.requests.append(request.url))
        visitor.page.goto(address)
        visitor.settle()
        return visitor

    def second_tab(self, path: str) -> "Visitor":
        """Another tab of the same browser."""
        tab = Visitor(self.page.context.new_page(), self.requests)
        tab.page.on("request", lambda request: tab.requests.append(request.url))
        tab.page.goto(urljoin(self.page.url, path))
        tab.settle()
        return tab

    def refresh(self) -> None:
        self.page.reload()
        self.settle()

    @property
    def text(self) -> str:
        return self.page.locator("[data-testid=stMain]").inner_text().replace("\u2060", "")

    def settle(self, quiet_ms: int = 350) -> None:
        """Wait until the page has been finished for a moment: one run can start another."""
        self.page.wait_for_timeout(quiet_ms)
        while True:
            self.page.wait_for_function(SETTLED, polling=20)
            self.page.wait_for_timeout(quiet_ms)
            if self.page.evaluate(SETTLED):
                return

    def control(self, name: str) -> Locator:
        """The button, tab, link or option with this text."""
        kinds = "button, a, summary, [role=tab], [role=option], label:has(input)"
        controls = self.page.locator(kinds).filter(visible=True)
        return controls.filter(has=self.page.get_by_text(name, exact=True)).first

    def click(self, *names: str) -> None:
        for name in names:
            self.control(name).click()
            self.settle()

    def click_point(self, place: int) -> None:
        """Click a point of the Plotly chart."""
        self.page.locator(".scatterlayer .point").nth(place).click(force=True)
        self.settle()

    def fill(self, label: str, value: str) -> None:
        box = self.page.locator("input").and_(self.page.get_by_label(label, exact=True))
        box.fill(value)
        box.press("Enter")
        self.settle()

    def choose(self, label: str, option: str) -> None:
        """Pick from a drop-down box."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.settle()

    def upload(self, path: Path, place: int = 0) -> None:
        box = self.page.locator("input[type=file]").nth(place).element_handle()
        with self.page.expect_response(lambda response: "upload_file" in response.url):
            box.set_input_files(path)
        # A page replaces its upload box once it has taken the file. One that refuses it may not.
        with suppress(PageTimeout):
            self.page.wait_for_function("box => !box.isConnected", arg=box, timeout=5_000)
        self.settle()

    def train(self) -> None:
        self.click("Confirm and continue")
        self.press_train()

    def press_train(self) -> None:
        self.page.locator("[data-testid=stMain] button", has_text="Train").first.click()
        self.settle()
        self.page.get_by_text("The model is ready").wait_for()
        self.settle()

    def download(self, button: Locator) -> bytes:
        with self.page.expect_download() as started:
            button.click()
        return started.value.path().read_bytes()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
