"""How the explorer's drawing time grows with the tree: 5,000 topics against 100.

The page is the HTML export, which draws with the served page's own code. The time runs from the
start of its script, which parses the topics, to the end of the first frame.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser

from benchmarks.commands import print_table
from tests.service.web.browsers import chromium, regular_outline
from topictree.routing.tree.outline import Outline
from topictree.service.web.export import explorer_html

COUNTS = (100, 5_000)
SHAPES = {"4 children a topic": 4, "10 children a topic": 10, "one flat level": max(COUNTS)}
# Module scripts run between these two events. A task queued in a frame runs once it is painted.
STOPWATCH = """
window.drawn = new Promise((resolve) => {
  let start;
  document.addEventListener("readystatechange", () => (start ??= performance.now()));
  document.addEventListener("DOMContentLoaded", () =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start))));
});
"""


def drawing_time(browser: Browser, outline: Outline, repeats: int) -> tuple[float, int]:
    """The median milliseconds, and the number of cells drawn."""
    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
        file = Path(folder, "tree.html")
        file.write_text(explorer_html(outline, tree="default", version=1), encoding="utf-8")
        page.add_init_script(STOPWATCH)
        times = []
        for _ in range(repeats):
            page.goto(file.as_uri())
            times.append(page.evaluate("window.drawn"))
        return statistics.median(times), page.locator(".cell").count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    rows = []
    with chromium() as browser:
        for shape, branches in SHAPES.items():
            (small, few), (large, many) = (
                drawing_time(browser, regular_outline(count, branches), repeats) for count in COUNTS
            )
            rows.append([shape, f"{small:.0f}", few, f"{large:.0f}", many, f"{large / small:.1f}"])
    print_table(["Shape", "100 topics, ms", "Cells", "5,000 topics, ms", "Cells", "Ratio"], rows)


if __name__ == "__main__":
    main()
