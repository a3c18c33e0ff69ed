"""The views in which an admin adds, reads, counts and labels documents."""

import csv
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.service.samples import leaf_of, plant_tree, subject_batch
from tests.service.web.actions import HOSTILE, PHONE, card, confirm, follow, press, topics_of
from topictree.service.builds.run import build_tree
from topictree.service.documents.capture import capture_texts
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.policy import set_policy

NAMES = ["Billing", "Access", "Delivery", "Devices"]


@pytest.fixture(scope="module")
def dated(store):
    """Four subjects over January to April, but for subject 3, which comes in April alone."""
    batch = subject_batch(each=60)
    rows = range(len(batch.ids))
    batch = replace(
        batch,
        texts=[f"={HOSTILE} {batch.texts[0]}", *batch.texts[1:]],
        dates=[datetime(2026, 4 if n >= 180 else 1 + n % 4, 1 + n % 28, tzinfo=UTC) for n in rows],
        fields=[{"team": HOSTILE if n == 0 else "north" if n % 3 else "south"} for n in rows],
    )
    build_tree(store, "dated", [batch], options={"levels": (4,)})
    return [leaf_of(store, subject, tree="dated") for subject in range(4)]


def plant_guided(store, tree):
    """Half of each subject is labelled."""
    batch = subject_batch()
    labels = [(NAMES[n // 30],) if n % 2 else () for n in range(len(batch.ids))]
    build_tree(store, tree, [replace(batch, labels=labels)])


def csv_file(name, rows):
    content = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    return {"name": name, "mimeType": "text/csv", "buffer": content.encode()}


def test_a_tree_is_made_from_an_uploaded_file_and_takes_a_later_one(as_admin, server, tickets):
    header = ["ref", "body", "opened", "area"]
    rows = [[t["id"], t["text"].replace('"', ""), "03/02/2026", t["area"]] for t in tickets[:70]]
    page = as_admin("tree=uploaded", refusals=[422])
    follow(page, "Upload a file")
    page.locator("[type=file]").set_input_files(csv_file("first.csv", [header, *rows[:60]]))
    expect(page.get_by_label("Use of body")).to_have_value("text")
    expect(page.locator(".roles")).to_contain_text(rows[0][1])
    expect(page.get_by_label("Use of opened")).to_have_value("date")
    expect(page.get_by_text("No labels will be read.")).to_contain_text("area")
    for column, use in [("ref", "Id"), ("area", "Keep, to filter by")]:
        page.get_by_label(f"Use of {column}").select_option(label=use)
    press(page, "Add and build")
    expect(page.get_by_role("alert")).to_contain_text("day")
    page.get_by_label("Read a date").select_option("true")
    press(page, "Add and build")
    expect(page.get_by_text("Version 1 went live.")).to_be_visible()

    press(page, "Add another file")
    page.locator("[type=file]").set_input_files(csv_file("later.csv", [header, *rows[60:]]))
    expect(page.get_by_label("Use of opened")).to_have_value("date")
    press(page, "Add without building")
    expect(page.locator(".figures")).to_contain_text("In the tree70")
    stored = server.admin.get(f"/v1/admin/trees/uploaded/documents/{rows[-1][0]}").json()
    assert (stored["date"][:10], stored["fields"]) == ("2026-02-03", {"area": rows[-1][3]})


def test_documents_are_paged_filtered_and_charted(as_admin, dated):
    page = as_admin(f"tree=dated&topic={dated[1].id}")
    follow(page, "Read and search its documents")
    rows = page.locator(".rows > li")
    expect(page.locator(".columns a")).to_have_count(4)
    expect(page.locator(".columns a").first).to_have_attribute("title", "Jan 2026: 15 documents")
    seen = set()
    for first, count in [(1, 25), (26, 25), (51, 10)]:
        expect(page.get_by_text(f"{first} to {first + count - 1}, newest")).to_be_visible()
        seen |= set(rows.locator(".text").all_text_contents())
        if count == 25:
            press(page, "Older")
    assert len(seen) == 60

    page.locator(".columns a").first.click()
    expect(rows).to_have_count(15)
    follow(page, "Week")
    expect(page.locator(".columns a").first).to_have_attribute("title", re.compile("29 Dec 2025"))
    rows.get_by_role("link", name="team: south").first.click()
    expect(rows).to_have_count(5)
    page.get_by_label("Search").fill("zebra")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No document meets")).to_be_visible()


def test_texts_and_fields_stay_text_on_the_page_and_in_a_download(as_admin, dated):
    page = as_admin("tree=dated&view=documents&search=onerror")
    expect(page.locator(".rows .text")).to_contain_text(HOSTILE)
    expect(page.locator(".rows .details")).to_contain_text(f"team: {HOSTILE}")
    with page.expect_download() as download:
        press(page, "Download CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert row["text"].startswith(f"'={HOSTILE}") and row["team"] == HOSTILE

    press(page, "Sign out")
    expect(page.get_by_text("This view is for admins.")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("onerror")


def test_trends_say_what_grew_and_lead_to_its_documents(as_admin, dated):
    page = as_admin("tree=dated&view=trends")
    expect(card(page, "Largest").locator("li").first).to_contain_text(f"{dated[3].name}60")
    expect(card(page, "Grew").get_by_role("link")).to_have_text([dated[3].name])
    page.locator(".heat.grew").click()
    expect(page.get_by_text("60 documents in the live version")).to_be_visible()
    page.go_back()
    page.get_by_label("By").select_option("team")
    expect(page.locator("thead th")).to_have_text(["Topic", "north", "south", HOSTILE])
    with page.expect_download() as download:
        press(page, "Download CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"north", "south", HOSTILE}


def test_the_review_queue_is_answered_by_keyboard_as_one_version(as_admin, server, store):
    plant_guided(store, "reviewed")
    page = as_admin("tree=reviewed")
    follow(page, "Review")
    expect(page.get_by_text("1 of 20")).to_be_visible()
    asked = server.admin.get("/v1/admin/trees/reviewed/review").json()["items"]
    for key in ["1", "ArrowRight", "o"]:
        page.keyboard.press(key)
    page.keyboard.type("Billing > Fraud\n")
    expect(page.get_by_text("4 of 20")).to_be_visible()
    follow(page, "Topics")
    follow(page, "Review")
    expect(page.get_by_role("button", name="Apply 2 answers")).to_be_visible()
    page.keyboard.press("a")
    expect(card(page, "Version 2 is live")).to_contain_text(re.compile("before.*after.*Gain"))

    path = "/v1/admin/trees/reviewed/documents/"
    labels = [server.admin.get(path + item["id"]).json()["label"] for item in asked[:3]]
    assert labels == [asked[0]["suggested"][0]["label"], asked[1]["label"], ["Billing", "Fraud"]]

    expect(page.get_by_text("1 of 20")).to_be_visible()
    page.keyboard.press("1")
    expect(page.get_by_role("button", name="Apply 1 answer")).to_be_visible()


def test_topics_are_created_from_a_group_or_a_name_and_told_from_discovered_ones(
    as_admin, server, store
):
    plant_tree(store, "grouped")
    add_documents(store, "grouped", [subject_batch([6])])
    page = as_admin("tree=grouped&view=review")
    press(page, "Find groups")
    expect(card(page, "Out of scope")).to_contain_text("garden")
    page.get_by_role("button", name="Create a topic from").first.click()
    page.keyboard.type("Gardening\n")
    follow(card(page, "Version 2 is live"), "Gardening")
    expect(page.locator(".identity")).to_contain_text("Your label")
    expect(page.locator(".cell.discovered").first).to_be_visible()
    expect(page.locator(".cell.discovered", has_text="Gardening")).to_have_count(0)


def test_captured_texts_that_fit_no_topic_are_listed_and_grouped(as_admin, server, store, tickets):
    batch = Batch([row["id"] for row in tickets], [row["text"] for row in tickets])
    build_tree(store, "captured", [batch], options={"topics": 6})
    set_policy(store, "captured", capture=True)
    planets = ["Mars", "Venus", "Saturn", "Jupiter", "Neptune", "Uranus"]
    facts = ["mass", "radius", "orbit", "gravity", "surface"]
    asked = [f"What is the {fact} of the planet {name}?" for name in planets for fact in facts]
    capture_texts(store, "captured", asked)
    page = as_admin("tree=captured&view=review")
    press(page, "Find groups")
    expect(card(page, "Out of scope").locator(".rows > li").first).to_contain_text("planet")
    follow(page, "Documents")
    expect(page.locator(".rows > li").first).to_contain_text(re.compile("planet.*Captured"))


def test_a_topic_is_created_from_a_name_and_examples(as_admin, server, store, tickets):
    texts = [row["text"] for row in tickets[:40]]
    build_tree(store, "created", [replace(subject_batch(each=10), texts=texts, vectors=None)])
    page = as_admin("tree=created")
    press(page, "New topic")
    page.get_by_label("Name", exact=True).fill("Astronomy")
    page.get_by_label("Examples").fill("How large is Saturn?\nWhen is the next eclipse?")
    confirm(page, "Create", 2)
    expect(page.locator(".panel h2")).to_have_text("Astronomy")
    assert [t["name"] for t in topics_of(server, "created").values() if t["labelled"]] == [
        "Astronomy"
    ]


def test_accuracy_shows_confusions_and_sets_the_precision_target(as_admin, server, store):
    batch = subject_batch()
    labels = [(NAMES[1],), *((NAMES[n // 30],) for n in range(1, 120))]
    build_tree(store, "scored", [replace(batch, labels=labels)])
    page = as_admin("tree=scored")
    follow(page, "Accuracy")
    expect(card(page, "Accuracy")).to_contain_text("99.2%")
    expect(page.locator(".confusions tbody tr")).to_have_text(["AccessBilling1"])
    page.get_by_label("Target, in percent").fill("90")
    press(page, "Set and rebuild")
    expect(page.locator(".chooser")).to_contain_text("Version 2")
    assert server.client.get("/v1/trees/scored").json()["labels"]["precision"] == 0.9


def test_no_view_scrolls_a_phone_sideways(as_admin, server, store):
    batch, long = subject_batch(), "W" * 190
    labels = [(f"{long}A{n // 60}", f"{long}B{n // 30}") for n in range(120)]
    batch = replace(batch, labels=labels, fields=[{long: long}] * 120)
    build_tree(store, "wide", [replace(batch, texts=[long + text for text in batch.texts])])
    page = as_admin(f"tree=wide&topic={leaf_of(store, 0, tree='wide').id}", viewport=PHONE)
    for tab in page.locator(".tabs a").all_text_contents():
        follow(page.locator(".tabs"), tab)
        expect(page.locator(".tabs [aria-current]")).to_have_text(tab)
        expect(page.locator("main")).not_to_contain_text(
            re.compile("Loading…|Finding the|Measuring")
        )
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], tab


def test_one_document_is_corrected_from_the_list(as_admin, server, store):
    plant_guided(store, "listed")
    page = as_admin("tree=listed&view=documents")
    newest = server.admin.get("/v1/admin/trees/listed/documents").json()["items"][0]["id"]
    press(page.locator(".rows > li").first, "Set label")
    page.keyboard.type("Access\n")
    expect(page.get_by_text("Version 2 is live.")).to_be_visible()
    stored = server.admin.get(f"/v1/admin/trees/listed/documents/{newest}").json()
    assert stored["label"] == ["Access"]


def test_a_tree_is_downloaded_and_imported_with_its_ids_and_documents(as_admin, server, dated):
    page = as_admin("tree=dated&view=versions")
    press(page, "Download the tree")
    with page.expect_download() as download:
        press(page, "Download")
    file = {"name": "a.tree", "mimeType": "", "buffer": download.value.path().read_bytes()}
    follow(page, "Add a file")
    page.get_by_label("A new name makes").fill("moved")
    page.locator("[type=file]").set_input_files(file)
    press(page, "Import")
    expect(page.get_by_text("Version 1 is live.", exact=True)).to_be_visible()
    assert topics_of(server, "moved") == topics_of(server, "dated")
    assert server.admin.get("/v1/admin/trees/moved/documents").json()["items"]


def test_settings_are_shown_and_saved(as_admin, server, store):
    plant_tree(store, "settled")
    page = as_admin("tree=settled&view=retraining")
    path = "/v1/admin/trees/settled/settings"
    before = server.admin.get(path).json()
    page.get_by_label("Days to keep").fill("365")
    page.get_by_label("Capture up to").check()
    press(page, "Save settings")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    assert server.admin.get(path).json() == before | {"window_days": 365, "capture": True}


def test_trends_say_how_many_documents_wait_for_a_build(as_admin, store):
    plant_tree(store, "waiting")
    add_documents(store, "waiting", [subject_batch([6], 7)])
    expect(card(as_admin("tree=waiting&view=trends"), "Trends")).to_contain_text("7 documents with")
