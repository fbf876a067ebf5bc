"""Retake the README's picture of each page, on the SUPPORT example.

python -m benchmarks.screenshots
"""

import tempfile
from pathlib import Path

from benchmarks.browser import Visitor, chromium, server

FOLDER = Path(__file__).parents[1] / "docs" / "screenshots"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as cache,
        server(KERNET_CACHE=cache) as address,
        chromium() as browser,
    ):
        visitor = Visitor.arrive(browser, address, height=1420)

        def take(name: str) -> None:
            visitor.page.mouse.move(0, 0)
            visitor.settle()
            visitor.page.screenshot(path=FOLDER / f"{name.lower()}.png")

        visitor.click("Use this example")
        take("Data")
        visitor.train()
        take("Train")
        for name in ("Clusters", "Record", "Accuracy", "Score", "Report"):
            visitor.click(name)
            take(name)


if __name__ == "__main__":
    main()
