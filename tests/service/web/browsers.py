"""Real headless browsers, for tests and the drawing benchmark."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pytest
from playwright.sync_api import Browser, sync_playwright

from topictree.routing.tree.outline import Outline, Topic

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


def require(found: str | None, browser: str) -> None:
    if found is None and os.environ.get("CI") == "true":
        pytest.fail(f"{browser} is not on PATH, and CI must run the browser tests.")
    if found is None:
        pytest.skip(f"{browser} is not on PATH.")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def regular_outline(count: int, branches: int) -> Outline:
    """`count` topics, each inner one with `branches` children, and leaves of uneven size."""
    parents = [n // branches - 1 for n in range(count)]
    inner = set(parents)
    sizes = [0 if n in inner else 5 + n * 37 % 90 for n in range(count)]
    for n in reversed(range(branches, count)):
        sizes[parents[n]] += sizes[n]
    return Outline.of(
        Topic(f"t{n}", f"t{parent}" if parent >= 0 else None, f"subject {n}", (f"word{n}",), size)
        for n, (parent, size) in enumerate(zip(parents, sizes, strict=True))
    )
