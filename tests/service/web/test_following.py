"""The served page stays true while the server changes under it."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.service.samples import leaf_of, plant_tree, subject_batch, subject_vector
from tests.service.servers import eventually
from tests.service.web.actions import PHONE, card, confirm, follow, post, press, route, topics_of
from topictree.service.builds.run import build_tree
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.trees.catalog import delete_tree


def test_a_tree_that_is_deleted_and_built_again_routes_as_the_new_one(
    visit, server, store, tickets
):
    def build(rows):
        batch = Batch([row["id"] for row in rows], [row["text"] for row in rows])
        build_tree(store, "again", [batch], options={"topics": 3})

    build(tickets[:40])
    page = visit(f"{server.url}/#tree=again")
    expect(page.locator(".panel .figures")).to_contain_text("40")
    delete_tree(store, "again")
    build(tickets[40:90])
    text, topics = tickets[50]["text"], topics_of(server, "again")

    def routed():
        reply = server.client.post("/v1/trees/again/route", json={"text": text, "force": True})
        return reply.is_success and reply.json()["path"][0]["id"] in topics

    eventually(routed)
    route(page, text)
    expect(page.locator(".verdict")).to_be_visible()
    shown = page.locator("a.cell").evaluate_all("cells => cells.map(cell => cell.hash)")
    assert {link.rpartition("=")[2] for link in shown} <= set(topics)


def test_erased_words_leave_an_open_page(as_admin, server, store):
    sample = subject_batch()
    texts = [f"zanzibar {text}" if n < 30 else text for n, text in enumerate(sample.texts)]
    build_tree(store, "erased", [replace(sample, texts=texts)], options={"topics": 4})
    page = as_admin(f"tree=erased&topic={leaf_of(store, 0, tree='erased').id}")
    expect(page.locator(".documents").first).to_contain_text("zanzibar")
    post(server, "erased", "erase", ids=sample.ids[:30])
    expect(page.locator("main")).not_to_contain_text("zanzibar")


def test_a_verdict_outlives_back_and_other_trees_but_not_a_failed_route(visit, server, store):
    page = visit(f"{server.url}/#tree=default", refusals=[422])
    route(page, "Please send me the VAT invoice for my order")
    verdict = page.locator(".verdict").text_content()
    page.locator(".cell.lit").last.click()
    expect(page.locator(".verdict")).to_have_count(0)
    page.go_back()
    plant_tree(store, "neighbour")
    expect(page.get_by_label("Tree", exact=True)).to_contain_text("neighbour")
    expect(page.locator(".verdict")).to_have_text(verdict)

    route(page, "x" * 200_001)
    expect(page.get_by_role("alert")).to_contain_text("over the limit")
    expect(page.locator(".verdict, .cell.lit")).to_have_count(0)


def test_the_roll_back_dialog_shows_what_was_published_while_it_was_open(as_admin, server, store):
    plant_tree(store, "open")
    first, second = (leaf_of(store, subject, tree="open").id for subject in (0, 1))
    post(server, "open", "edits", action="rename", topic=first, name="Money")
    page = as_admin("tree=open&view=versions")
    press(page, "Roll back to version 1")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Renamed (1)")
    post(server, "open", "edits", action="rename", topic=second, name="Access")
    expect(dialog).to_contain_text("Renamed (2)")
    expect(dialog.get_by_role("alert")).to_contain_text("Version 3 is live now")
    confirm(page, "Roll back", 1)

    follow(page, "Retraining")
    expect(card(page, "Rebuild")).to_contain_text("will wait for your approval")
    expect(card(page, "Rebuild")).not_to_contain_text("goes live")


def test_a_build_is_queued_once_spares_typing_and_shows_its_change(as_admin, server, store):
    plant_tree(store, "typed", options={})
    page = as_admin("tree=typed&view=retraining")
    expect(card(page, "Rebuild")).to_contain_text("120 stored documents")
    add_documents(store, "typed", [subject_batch([4])])
    expect(card(page, "Rebuild")).to_contain_text("150 stored documents")

    page.get_by_role("button", name="Rebuild now").dblclick(delay=150)
    page.get_by_label("Cron expression").fill("0 3 *")
    expect(page.locator(".chooser")).to_contain_text("Version 2")
    page.keyboard.type(" * *")
    expect(page.get_by_label("Cron expression")).to_have_value("0 3 * * *")
    assert len(server.admin.get("/v1/admin/trees/typed/jobs").json()["items"]) == 1

    name = leaf_of(store, 4, tree="typed").name
    follow(page, "See what changed")
    expect(page.locator("details[open] section", has_text="New (")).to_contain_text(name)
    follow(page, "Topics")
    expect(page.locator(".cell:has(.new) .name", has_text=name).last).to_be_visible()
    expect(page.locator(".panel")).to_contain_text("What version 2 changed")


def test_a_dot_leads_to_new_topics_that_are_out_of_sight(as_admin, server, store):
    plant_tree(store, "dotted", options={"levels": (4,)})
    leaf = leaf_of(store, 0, tree="dotted")
    post(server, "dotted", "edits", action="split", topic=leaf.id)
    page = as_admin("tree=dotted", viewport=PHONE)
    marked = page.locator(".cell", has=page.get_by_label("Holds new topics"))
    expect(marked.locator(".name")).to_have_text([leaf.name])
    expect(page.get_by_text("A dot leads")).to_be_visible()
    marked.click()
    expect(page.locator(".cell .new")).to_have_count(2)
    expect(page.get_by_text("A dot leads")).to_be_hidden()


def test_a_rebuild_that_would_undo_edits_asks_and_names_the_stored_count(as_admin, server, store):
    plant_tree(store, "asked")
    merged = [leaf_of(store, subject, tree="asked") for subject in (0, 1)]
    post(server, "asked", "edits", action="merge", topics=[leaf.id for leaf in merged])
    page = as_admin("tree=asked&view=versions")
    expect(page.locator(".rows")).to_contain_text(
        f"Merged {merged[1].name!r} ({merged[1].id}) into"
    )

    follow(page, "Retraining")
    page.get_by_text("Options").click()
    expect(card(page, "Rebuild")).to_contain_text("the stored count of 4")
    page.get_by_label("Number of leaf topics").fill("2")
    press(page, "Rebuild now")
    expect(page.get_by_role("dialog")).to_contain_text("undoes merges and splits")
    press(page.get_by_role("dialog"), "Cancel")
    assert server.admin.get("/v1/admin/trees/asked/jobs").json()["items"] == []


def test_a_held_version_gives_its_reason_with_names_and_can_be_rejected(as_admin, server, store):
    plant_tree(store, "rejected")
    lost = leaf_of(store, 3, tree="rejected")
    build_tree(store, "rejected", [subject_batch(range(2))], mode="replace")
    page = as_admin("tree=rejected&view=versions")
    expect(page.locator(".reason")).to_contain_text(lost.name)
    press(page, "Reject version 2")
    press(page.get_by_role("dialog"), "Reject")
    expect(page.locator(".rows > li")).to_have_count(1)


def test_a_schedule_that_no_worker_has_run_is_overdue(as_admin, server, store):
    plant_tree(store, "overdue")
    path = "/v1/admin/trees/overdue/schedule"
    due = server.admin.put(path, json={"cron": "0 3 29 2 *"}).json()["next_run"]
    page = as_admin("tree=overdue&view=retraining")
    expect(card(page, "Schedule")).to_contain_text("Next rebuild")
    page.clock.set_fixed_time(datetime.fromisoformat(due).astimezone(UTC) + timedelta(hours=1))
    expect(card(page, "Schedule")).to_contain_text("Overdue since")


def test_traffic_figures_agree_and_say_what_is_estimated(as_admin, server, store):
    plant_tree(store, "counted")
    leaf = leaf_of(store, 2, tree="counted")
    page = as_admin(f"tree=counted&topic={leaf.id}")
    traffic = page.locator("section", has_text="Traffic, last 7 days (UTC)")
    expect(traffic).to_contain_text("No request")

    sent = {2: 62, 0: 101, 9: 27}
    documents = [{"vector": subject_vector(s).tolist()} for s, n in sent.items() for _ in range(n)]
    batch = {"documents": documents + [{"text": 5}] * 10}
    eventually(lambda: server.client.post("/v1/trees/counted/route/batch", json=batch).is_success)
    expect(traffic.locator(".figures div")).to_have_text(["Requests62", re.compile("all 20031%")])
    follow(page, "Drift")
    expect(card(page, "Traffic")).to_contain_text("Requests200")
    expect(card(page, "Traffic")).to_contain_text("Busiest day (UTC): 200 requests")

    post(server, "counted", "edits", action="split", topic=leaf.id)
    part = next(id for id, t in topics_of(server, "counted").items() if t["parent"] == leaf.id)
    page.goto(f"{server.url}/#tree=counted&topic={part}")
    expect(traffic).to_contain_text("about")


def test_a_split_that_is_cancelled_in_flight_is_not_published(as_admin, server, store):
    plant_tree(store, "cancelled", each=1500)
    page = as_admin(f"tree=cancelled&topic={leaf_of(store, 0, tree='cancelled').id}")
    press(page, "Split")
    page.get_by_label("Number of parts").fill("300")
    with page.expect_request("**/edits"):
        page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    eventually(lambda: server.metric("topictree_http_requests_total", status="499"))
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    assert server.client.get("/v1/trees/cancelled").json()["version"] == 1


def test_a_refused_name_is_explained_in_plain_words(as_admin, server, store):
    plant_tree(store, "named", options={"levels": (4,)})
    leaf, sibling = (leaf_of(store, subject, tree="named") for subject in (0, 1))
    page = as_admin(f"tree=named&topic={leaf.id}", refusals=[409, 422])
    press(page, "Rename")
    for name, said in [(sibling.name, "already"), ("\u200b", "seen"), ("a\0b", "^Name cannot be")]:
        page.get_by_role("textbox").last.evaluate("(input, name) => (input.value = name)", name)
        press(page.get_by_role("dialog"), "Rename")
        expect(page.get_by_role("alert")).to_contain_text(re.compile(said))
    assert server.client.get("/v1/trees/named").json()["version"] == 1


def test_a_token_that_the_server_no_longer_takes_leads_to_a_sign_in(as_admin):
    page = as_admin("tree=default", refusals=[401])
    page.evaluate("sessionStorage.setItem('topictree-token', 'an earlier token')")
    follow(page, "Versions")
    expect(page.get_by_role("dialog")).to_contain_text("no longer accepts your token")
    expect(page.locator("body")).not_to_contain_text("Bearer")
