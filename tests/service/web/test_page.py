"""The served page, against a real server."""

import re

import pytest
from playwright.sync_api import Error, expect

from tests.service.samples import leaf_of, plant_tree, subject_batch
from tests.service.servers import eventually, serve
from tests.service.web.actions import (
    HOSTILE,
    PHONE,
    confirm,
    follow,
    press,
    route,
    sign_in,
    topics_of,
)
from topictree.service.builds.run import build_tree
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database


def test_the_policy_makes_the_browser_refuse_markup(server, browser):
    policy = server.client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert server.client.get("/static/page.py").status_code == 404
    with browser.new_page() as page, pytest.raises(Error, match="TrustedHTML"):
        page.goto(server.url)
        page.evaluate("document.body.innerHTML = '<b>bold</b>'")


def test_a_topic_found_by_search_has_a_link_of_its_own(visit, server):
    page = visit(server.url + "/")
    page.get_by_label("Search topics").fill("invoice")
    page.keyboard.press("Enter")
    expect(page.locator(".panel h2")).to_contain_text("invoice")
    expect(page.get_by_role("heading", name="Lineage")).to_be_visible()
    expect(page.locator(".documents, .edits")).to_have_count(0)
    expect(visit(page.url).locator(".cell[aria-current]")).to_contain_text("invoice")


def test_a_pasted_text_lights_up_the_path_that_the_api_gives(visit, server):
    text = "Please send me the VAT invoice for my order"
    path = server.client.post("/v1/trees/default/route", json={"text": text}).json()["path"]
    page = visit(server.url + "/")
    route(page, text)
    expect(page.locator(".cell.lit .name")).to_have_text([step["name"] for step in path])
    expect(page.locator(".cell.lit .confidence")).to_have_text([re.compile("%")] * len(path))
    expect(page.locator(".keywords")).to_contain_text("invoice")

    page.set_viewport_size({"width": 360, "height": 640})
    route(page, "Medieval poets of Provence sang of courtly love")
    expect(page.get_by_text("Unlike the corpus")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".cell.lit")).to_have_count(0)
    expect(page.locator("section", has_text="Nearest topics").locator("a").first).to_be_visible()
    press(page, "Clear")
    expect(page.locator(".cell.dimmed")).to_have_count(0)


def test_the_keywords_on_show_are_in_the_text_and_a_blank_text_has_no_verdict_of_another(
    visit, server
):
    page = visit(server.url + "/")
    for text in ["My order is wrong", "Both of my refunds are late"]:
        route(page, text)
        expect(page.locator(".documents")).to_have_text(text)
        keywords = page.locator(".keywords li").all_text_contents()
        assert keywords and all(keyword.lower() in text.lower() for keyword in keywords)
    route(page, "   ")
    expect(page.locator(".verdict")).to_contain_text("Nothing to read")
    expect(page.locator(".cell.lit")).to_have_count(0)


def test_an_ambiguous_text_names_and_shows_its_real_rivals(visit, server, tickets):
    mixed = [f"{a['text']} {b['text']}" for a, b in zip(tickets[:60], tickets[60:], strict=False)]
    batch = {"documents": [{"text": text} for text in mixed], "version": 1}
    results = server.client.post("/v1/trees/default/route/batch", json=batch).json()["results"]
    text, (best, rival, *_) = next(
        (text, result["alternatives"])
        for text, result in zip(mixed, results, strict=True)
        if result["status"] == "ambiguous" and len(result["alternatives"]) > 1
    )
    page = visit(server.url + "/", viewport={"width": 1280, "height": 480})
    route(page, text)
    said = f"likeliest topic is {re.escape(best['name'])}.*rival is {re.escape(rival['name'])}"
    expect(page.locator(".verdict")).to_contain_text(re.compile(said))
    expect(page.locator(f".cell.rival[href$='{best['id']}']")).to_be_in_viewport()
    expect(page.locator(f".cell.rival[href$='{rival['id']}']")).to_be_attached()

    page.set_viewport_size(PHONE)
    expect(page.locator(f".cell.rival[href$='{best['id']}']")).to_be_visible()
    topics = topics_of(server, "default")
    expect(page.locator(".crumbs a").last).to_have_text(
        topics[topics[best["id"]]["parent"]]["name"]
    )


def test_a_rename_holding_markup_shows_as_text_and_rolls_back(as_admin, server, store):
    sample = subject_batch()
    marked = Batch(sample.ids, [f"{HOSTILE} {text}" for text in sample.texts], sample.vectors)
    add_documents(store, "renamed", [marked])
    page = as_admin("tree=renamed")
    follow(page, "Start a build")
    press(page, "Build now")
    expect(page.get_by_text("Version 1 went live.")).to_be_visible()
    expect(page.locator(".chooser")).to_contain_text("Version 1")

    leaf = leaf_of(store, 0, tree="renamed")
    page.goto(f"{server.url}/#tree=renamed&topic={leaf.id}")
    expect(page.locator(".documents p").first).to_contain_text(HOSTILE)
    press(page, "Rename")
    page.keyboard.type(HOSTILE)
    confirm(page, "Rename", 2)
    expect(page.locator(".cell[aria-current] .name")).to_have_text(HOSTILE)
    assert topics_of(server, "renamed")[leaf.id]["name"] == HOSTILE

    page.get_by_role("link", name="Versions").click()
    press(page, "Roll back to version 1")
    expect(page.get_by_role("dialog")).to_contain_text(f"was {HOSTILE}")
    expect(page.locator("main img, dialog img")).to_have_count(0)
    confirm(page, "Roll back", 1)
    assert topics_of(server, "renamed")[leaf.id]["name"] == leaf.name


def test_a_rebuild_after_a_rollback_waits_until_it_is_activated(as_admin, server, store):
    plant_tree(store, "held")
    lock = {"action": "lock", "topic": leaf_of(store, 0, tree="held").id}
    server.admin.post("/v1/admin/trees/held/edits", json=lock).raise_for_status()
    server.admin.post("/v1/admin/trees/held/versions/1/activate").raise_for_status()
    add_documents(store, "held", [subject_batch([4])])

    page = as_admin("tree=held&view=retraining")
    press(page, "Rebuild now")
    page.get_by_role("link", name="See what it would change").click()
    waiting = page.locator(".card", has_text="Version 3 is waiting for approval")
    expect(waiting.locator("section", has_text="New (")).to_contain_text("30 documents")
    waiting.get_by_role("link", name="Browse").click()
    expect(page.locator(".notice")).to_contain_text("version 3, which is not live")
    expect(page.locator(".figures")).to_contain_text("150")
    page.go_back()
    press(waiting, "Activate version 3")
    confirm(page, "Activate", 3)
    assert server.client.get("/v1/trees/held").json()["version"] == 3


def test_a_version_held_before_an_edit_is_approved_and_not_rolled_back_to(as_admin, server, store):
    plant_tree(store, "late")
    build_tree(store, "late", [subject_batch(range(2))], mode="replace")
    rename = {"action": "rename", "topic": leaf_of(store, 0, tree="late").id, "name": "Money"}
    server.admin.post("/v1/admin/trees/late/edits", json=rename).raise_for_status()

    page = as_admin("tree=late&view=versions")
    waiting = page.locator(".card", has_text="Version 2 is waiting for approval")
    expect(waiting).to_contain_text("keeps 1 edit made since")
    expect(waiting).not_to_contain_text("Renamed")
    press(waiting, "Activate version 2")
    confirm(page, "Activate", 4)


def test_a_topic_made_after_the_version_on_show_is_not_called_retired(visit, server, store):
    plant_tree(store, "grown")
    build_tree(store, "grown", [subject_batch([4])], mode="add")
    page = visit(f"{server.url}/#tree=grown&topic={leaf_of(store, 4, tree='grown').id}&version=1")
    expect(page.locator(".identity")).to_contain_text("Not in this version")
    expect(page.locator(".panel")).to_contain_text("Made in version 2.")
    expect(page.locator(".panel")).not_to_contain_text(re.compile("Retired|gone|Here since"))


def test_an_admin_moves_merges_splits_and_locks(as_admin, server, store):
    plant_tree(store, "edited", range(8), options={"levels": (2, 8)})
    topics = topics_of(server, "edited")
    families = [[t for t in topics if topics[t]["parent"] == parent] for parent in topics]
    mover, gone, heir, *_ = max(families, key=len)

    page = as_admin(f"tree=edited&topic={mover}")
    press(page, "Move")
    page.get_by_label("Under").select_option(label="The top level")
    confirm(page, "Move", 2)
    assert topics_of(server, "edited")[mover]["parent"] is None

    page.goto(f"{server.url}/#tree=edited&topic={gone}")
    expect(page.locator(".identity")).to_contain_text(gone)
    press(page, "Merge")
    page.get_by_label("Into").select_option(heir)
    confirm(page, "Merge", 3)
    expect(page.locator(".lineage")).to_contain_text(f"Took in {topics[gone]['name']}")
    page.goto(f"{server.url}/#tree=edited&topic={gone}")
    expect(page.locator(".identity")).to_contain_text("Retired")
    page.locator(".panel section", has_text="Successors").get_by_role("link").click()

    press(page, "Split")
    confirm(page, "Split", 4)
    assert [t["size"] for t in topics_of(server, "edited").values() if t["parent"] == heir] == [
        30,
        30,
    ]
    press(page, "Lock")
    expect(page.locator(".edits button:enabled")).to_have_text(["Rename", "Unlock"])
    assert topics_of(server, "edited")[heir]["locked"]
    page.locator(".cell").first.click()
    expect(page.get_by_role("button", name="Split")).to_be_disabled()
    expect(page.locator(".panel")).to_contain_text(f"under {topics[heir]['name']}, which is locked")


def test_a_bad_schedule_is_explained_and_a_good_one_kept(as_admin, server, store):
    plant_tree(store, "timed")
    path = "/v1/admin/trees/timed/schedule"
    page = as_admin("tree=timed&view=retraining", refusals=[422], timezone_id="Europe/Berlin")
    page.get_by_label("Cron expression").fill("whenever")
    press(page, "Save schedule")
    expect(page.get_by_role("alert")).to_contain_text("cron")
    page.get_by_label("Cron expression").fill("0 3 29 2 *")
    press(page, "Save schedule")
    expect(page.get_by_text("Next rebuild")).to_be_visible()
    assert server.admin.get(path).json()["timezone"] == "Europe/Berlin"
    press(page, "Turn off")
    expect(page.get_by_text("No rebuild is scheduled.")).to_be_visible()
    assert server.admin.get(path).json()["cron"] is None


def test_drift_leads_to_the_topic_that_grew(as_admin, server, store):
    plant_tree(store, "busy")
    vector = subject_batch([2]).vectors.mean(axis=0).tolist()
    batch = {"documents": [{"vector": vector}] * 200}
    eventually(lambda: server.client.post("/v1/trees/busy/route/batch", json=batch).is_success)
    eventually(lambda: server.admin.get("/v1/admin/trees/busy/drift").json()["requests"])

    page = as_admin("tree=busy&view=drift")
    expect(page.locator(".columns [role=img]").last).to_have_attribute(
        "title", re.compile("Routed 200")
    )
    name = leaf_of(store, 2, tree="busy").name
    page.locator(".card", has_text="Grew").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("section", has_text="Traffic")).to_contain_text("100% Grew")


def test_a_file_over_the_limit_is_refused_before_it_is_sent(visit, tmp_path):
    limit = {"TOPICTREE_MAX_UPLOAD_BYTES": "2048"}
    with serve(f"sqlite:///{tmp_path}/small.db", "--no-builds", env=limit) as server:
        page = visit(f"{server.url}/#view=upload")
        sign_in(page)
        file = {"name": "big.csv", "mimeType": "", "buffer": b"text\n" * 1000}
        page.locator("[type=file]").set_input_files(file)
        expect(page.get_by_role("alert")).to_have_text("The file is 5 kB, and the limit is 2 kB.")
        page.close()


def test_a_guarded_server_asks_for_its_token_and_says_how_to_make_a_tree(visit, tmp_path):
    url = f"sqlite:///{tmp_path}/empty.db"
    token = "api-token-for-tests"
    with serve(url, "--no-builds", admin_token=None, api_token=token) as server:
        page = visit(server.url + "/")
        page.get_by_label("API token").fill("wrong")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("does not accept")
        page.get_by_label("API token").fill(token)
        press(page, "Sign in")
        expect(page.locator("pre")).to_contain_text("topictree build")
        press(page, "Admin")
        expect(page.get_by_role("dialog")).to_contain_text("TOPICTREE_ADMIN_TOKEN")
        page.keyboard.press("Escape")

        with Database(url) as database:
            plant_tree(database)
        expect(page.locator(".panel")).to_contain_text("routes vectors only")
        press(page, "Sign out")
        expect(page.get_by_label("API token")).to_be_visible()
        page.close()
