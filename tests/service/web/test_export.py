"""The browsing code, which the export shares with the served page, on trees of any shape."""

from dataclasses import replace
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.service.web.browsers import regular_outline
from topictree.routing.tree.outline import Outline, Topic
from topictree.service.web.export import explorer_html

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}
SHOP = Outline.of(
    [
        Topic("money", None, "billing", ("payment",), 70),
        Topic("refund", "money", "refunds", ("money back", "café"), 40),
        Topic("invoice", "money", "invoices", ("receipt",), 30),
        Topic("post", None, "delivery", ("parcel",), 30),
        Topic("late", "post", "late parcel", ("tracking",), 29),
        Topic("duty", "post", "customs", (), 1),
    ]
)
BOXES = "cells => cells.map(cell => cell.getBoundingClientRect().toJSON())"
# Both colours go through a canvas, which gives sRGB for any colour space.
LEAST_CONTRAST = """labels => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  return Math.min(...labels.map((label) => {
    const ink = luminance(getComputedStyle(label).color);
    const fill = luminance(getComputedStyle(label.closest(".cell")).backgroundColor);
    return Math.max(ink / fill, fill / ink);
  }));
}"""


def test_a_topic_zooms_in_and_the_breadcrumbs_and_back_lead_out(exported):
    page = exported(SHOP)
    names, crumbs = (
        page.locator(".cell .name"),
        page.get_by_label("Breadcrumbs").get_by_role("link"),
    )
    expect(names).to_have_count(6)
    names.get_by_text("billing").click()
    expect(names).to_have_text(["refunds", "invoices"])
    names.get_by_text("refunds").click()
    expect(crumbs).to_have_text(["All topics", "billing", "refunds"])
    expect(page.locator(".keywords li")).to_have_text(["money back", "café"])
    crumbs.first.click()
    expect(names).to_have_count(6)
    page.go_back()
    expect(page.locator(".panel h2")).to_have_text("refunds")


def test_the_chosen_topic_stays_in_view_when_the_window_narrows(exported):
    page = exported(SHOP, "#topic=invoice", viewport=DESKTOP)
    expect(page.locator(".cell")).to_have_count(6)
    page.set_viewport_size(PHONE)
    expect(page.locator(".cell .name")).to_have_text(["refunds", "invoices"])


def test_heights_follow_the_number_of_documents(exported):
    page = exported(SHOP)
    billing, refunds, invoices, delivery, *_ = page.locator(".cell").evaluate_all(BOXES)
    assert billing["height"] / delivery["height"] == pytest.approx(70 / 30, rel=0.01)
    assert refunds["height"] / invoices["height"] == pytest.approx(40 / 30, rel=0.01)


def test_search_finds_names_keywords_and_ids(exported):
    page = exported(SHOP)
    search, found = page.get_by_role("combobox"), page.get_by_role("option").locator("bdi")
    for query, names in [
        ("PARCEL", ["late parcel", "delivery"]),
        ("cafe", ["refunds"]),
        ("deliveries", ["delivery"]),
        ("invoicing", ["invoices"]),
        ("duty", ["customs"]),
    ]:
        search.fill(query)
        expect(found).to_have_text(names)
    found.click()
    expect(page.locator(".panel h2")).to_have_text("customs")
    search.fill("(zebra")
    expect(page.get_by_text("No topic has that name")).to_be_visible()


def test_search_says_how_many_matches_it_leaves_out(exported):
    page = exported(regular_outline(80, 9))
    page.get_by_role("combobox").fill("subjects")
    expect(page.get_by_role("option")).to_have_count(50)
    expect(page.get_by_text("And 30 more")).to_be_in_viewport()


@pytest.mark.parametrize("width", [360, 900])
def test_breadcrumbs_stay_legible_and_on_the_screen(exported, width):
    topics = [replace(t, name=t.id + "W" * 190) for t in regular_outline(30, 2).topics]
    page = exported(Outline.of(topics), "#topic=t29", viewport={"width": width, "height": 700})
    boxes = page.locator(".crumbs li").evaluate_all(BOXES)
    assert len(boxes) == 5 and min(box["width"] for box in boxes) > 50
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_texts_that_were_given_for_a_topic_are_not_exported():
    outline = Outline((Topic("a", None, "Fraud", labelled=True, examples=("I was scammed",)),))
    assert "scammed" not in explorer_html(outline, tree="default", version=1)


def test_the_keyboard_alone_reaches_every_topic(exported):
    page = exported(SHOP)
    focused, title = page.locator(".cell:focus .name"), page.locator(".panel h2")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Tab")
    expect(focused).to_have_text("billing")
    press("ArrowDown", "ArrowRight", "ArrowDown", "Enter")
    expect(title).to_have_text("customs")
    press("ArrowLeft", "ArrowUp", "Enter")
    expect(focused).to_have_text("refunds")
    press("Escape")
    expect(title).to_have_text("All topics")
    expect(focused).to_have_text("refunds")
    press("/", "p", "a", "r", "ArrowDown", "Enter")
    expect(title).to_have_text("delivery")


@pytest.mark.parametrize(("scheme", "viewport"), [("light", DESKTOP), ("dark", PHONE)])
def test_cells_neither_overlap_nor_leave_the_screen_nor_fade(exported, scheme, viewport):
    page = exported(regular_outline(700, 9), viewport=viewport, color_scheme=scheme)
    boxes = page.locator(".cell").evaluate_all(BOXES)
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) < 0.5
    assert min(box["height"] for box in boxes) >= 24
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    assert page.locator(".cell :is(.name, .size, .hint)").evaluate_all(LEAST_CONTRAST) >= 4.5
    is_dark = page.evaluate("getComputedStyle(document.documentElement).backgroundColor") < "rgb(2"
    assert is_dark == (scheme == "dark")


@pytest.mark.parametrize("branches", [4, 70, 5000])
def test_five_thousand_topics_make_no_more_cells_than_a_screen_holds(exported, branches):
    page = exported(regular_outline(5000, branches))
    assert 4 <= page.locator(".cell").count() < 400
    page.get_by_role("combobox").fill("subject 4999")
    page.keyboard.press("Enter")
    chosen = page.locator(".cell[aria-current] .name")
    expect(chosen).to_have_text("subject 4999")
    expect(chosen).to_be_in_viewport()


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_the_longest_names_are_not_clipped(exported, viewport):
    name = "complex networks & community detection"
    topics = [replace(t, name=f"{name} {t.id}") for t in regular_outline(14, 2).topics]
    names = exported(Outline.of(topics), viewport=viewport).locator(".cell .name")
    assert names.count() >= 2
    assert names.evaluate_all("names => names.every(n => n.scrollHeight <= n.clientHeight + 1)")


def test_a_long_level_unfolds_on_request(exported):
    page = exported(regular_outline(150, 150))
    page.get_by_role("button", name="50 smaller topics").click()
    expect(page.locator("a.cell")).to_have_count(150)


def test_markup_anywhere_in_the_tree_shows_as_text(exported):
    hostile = (
        '</script></title><!--<script>alert(1)</script><img src=x onerror="alert(2)">\u2028&amp;'
    )
    outline = Outline((Topic("a", None, hostile, (hostile,), 5),))
    page = exported(outline, "#topic=a", tree=hostile, examples={"a": [hostile]})
    for place in [".cell .name", ".panel h2", ".keywords li", ".documents p", ".masthead strong"]:
        assert page.locator(place).text_content() == hostile
    expect(page.locator("main img")).to_have_count(0)


def test_a_link_to_a_missing_topic_says_so(exported):
    expect(exported(SHOP, "#topic=gone").get_by_text("has no topic gone")).to_be_visible()
