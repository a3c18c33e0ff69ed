import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.service.servers import serve
from tests.service.web.actions import sign_in
from tests.service.web.browsers import chromium, find_chromium, require
from topictree.service.builds.run import build_tree
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database
from topictree.service.web.export import explorer_html

# Only a failing test waits this long. A rebuild on a busy machine can come near it.
PATIENCE_MS = 120_000
TICKETS = Path(__file__).parents[3] / "examples" / "tickets.csv"


@pytest.fixture(scope="session")
def needs_chromium():
    require(find_chromium(), "Chromium")


# Playwright's event loop would disturb other folders' tests if it outlived the module.
@pytest.fixture(scope="module")
def browser(needs_chromium):
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on any console error, dialog or request to another place.

    `refusals` are the HTTP statuses that the test provokes, which Chromium logs as errors.
    """
    contexts, faults = [], []

    def visit(url, *, refusals=(), **options):
        contexts.append(browser.new_context(reduced_motion="reduce", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        home = (url.partition("#")[0], "data:", "blob:")

        def logged(message):
            if not any(f"status of {status}" in message.text for status in refusals):
                faults.append(message.text)

        page.on("console", lambda message: message.type != "error" or logged(message))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def exported(visit, tmp_path):
    """Opens an outline's HTML export from a file."""

    def exported(outline, place="", *, tree="default", examples=None, **options):
        file = tmp_path / "tree.html"
        page = explorer_html(outline, tree=tree, version=3, examples=examples)
        file.write_text(page, encoding="utf-8")
        return visit(file.as_uri() + place, **options)

    return exported


@pytest.fixture(scope="session")
def tickets():
    with TICKETS.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def store(tmp_path_factory, tickets):
    """The server's database. Its default tree is built from the example tickets."""
    batch = Batch([row["id"] for row in tickets], [row["text"] for row in tickets])
    with Database(f"sqlite:///{tmp_path_factory.mktemp('explorer')}/trees.db") as database:
        build_tree(database, "default", [batch], options={"levels": (6, 24)})
        yield database


@pytest.fixture(scope="session")
def server(needs_chromium, store):
    with serve(store.url) as server:
        yield server


@pytest.fixture
def as_admin(visit, server):
    def as_admin(place, **options):
        page = visit(f"{server.url}/#{place}", **options)
        sign_in(page)
        return page

    return as_admin
