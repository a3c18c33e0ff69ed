"""The exported file in Firefox. Playwright drives only its own build, so Marionette is used."""

import shutil
import sys
from dataclasses import replace

import pytest

from tests.service.servers import eventually, free_port
from tests.service.web.actions import HOSTILE
from tests.service.web.browsers import regular_outline, require
from topictree.routing.tree.outline import Outline
from topictree.service.web.export import explorer_html

if sys.platform != "linux":
    pytest.skip("Marionette is installed on Linux only", allow_module_level=True)
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
TEXTS = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)"
CONSOLE = "return Services.console.getMessageArray().map((entry) => entry.message)"


@pytest.fixture
def firefox(tmp_path):
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    require(binary, "Firefox")
    options = {"headless": True, "prefs": QUIET, "gecko_log": str(tmp_path / "firefox.log")}
    browser = Marionette(app="fxdesktop", bin=binary, port=free_port(), **options)
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()
        browser.instance.close(clean=True)


def test_the_exported_file_draws_zooms_searches_and_shows_markup_as_text(firefox, tmp_path):
    *topics, last = regular_outline(39, 3).topics
    outline = Outline.of([*topics, replace(last, name=HOSTILE)])
    file = tmp_path / "tree.html"
    page = explorer_html(outline, tree="shop", version=1, examples={last.id: [HOSTILE]})
    file.write_text(page, encoding="utf-8")

    def texts(selector):
        return firefox.execute_script(TEXTS, [selector])

    def errors():
        logged = firefox.execute_script(CONSOLE, sandbox="system")
        return [message for message in logged if message.startswith("[JavaScript Error")]

    firefox.navigate(file.as_uri())
    name, *_ = eventually(lambda: texts(".cell .name"))
    first = firefox.find_element("css selector", ".cell")
    assert first.rect["height"] > 100
    assert first.value_of_css_property("background-color").startswith("oklch")
    first.click()
    eventually(lambda: texts(".crumbs a") == ["All topics", name])
    firefox.find_element("css selector", "input").send_keys(last.keywords[0], Keys.ENTER)
    eventually(lambda: texts(".cell[aria-current] .name, .documents p") == [HOSTILE] * 2)
    assert texts("main img") == []

    # The only error is the one provoked here, which shows that the policy is in force.
    firefox.execute_script("document.body.setAttribute('style', 'color: red')")
    [error] = eventually(errors)
    assert "Content-Security-Policy" in error
