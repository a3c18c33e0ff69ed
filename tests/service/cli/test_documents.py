from pathlib import Path

import pytest


def add(topictree, content, *arguments):
    return topictree("add", "-", *arguments, "--json", stdin=content)


def test_adding_says_what_was_added_changed_and_unchanged(topictree):
    add(topictree, "id,text\n1,first\n2,second\n3,third\n")
    report = add(topictree, "id,text\n1,first\n2,second\n3,other\n4,fourth\n5,\n").json
    assert (report["added"], report["changed"], report["unchanged"]) == (1, 1, 2)
    assert report["rows"]["empty_rows"] == [6]


def test_a_file_with_no_ids_adds_nothing_the_second_time(topictree):
    assert [add(topictree, "one thing\nanother\n").json["added"] for _ in range(2)] == [2, 0]


def test_an_export_that_counts_from_one_again_is_stopped(topictree):
    monday, tuesday = (
        "id,text\n" + "".join(f"{n},{day} ticket {n}\n" for n in range(1, 21))
        for day in ("Monday", "Tuesday")
    )
    add(topictree, monday)
    assert "--overwrite" in add(topictree, tuesday).refusal
    assert add(topictree, tuesday, "--id-column", "none").json["added"] == 20
    assert add(topictree, tuesday, "--id-column", "id", "--overwrite").json["changed"] == 20


def test_a_broken_row_stores_nothing_unless_it_is_skipped(topictree):
    content = "id,text\n1,first\n2,one,too many\n"
    assert "Row 3 of standard input" in add(topictree, content).refusal
    assert not Path("topictree.db").exists()
    skipped = add(topictree, content, "--skip-bad-rows")
    assert skipped.json["added"] == 1
    assert "1 skipped (row 3)" in skipped.err


def test_erased_ids_are_skipped_by_later_imports(topictree, corpus, built):
    erased = topictree("erase", "d0-1", "--file", "-", "--json", stdin="d0-2\r\n\r\nd0-3\r\n")
    assert erased.json["erased"] == 3
    assert "Skipped 3 erased documents: d0-1" in topictree("add", *corpus()).out
    partly = topictree("erase", "d0-4", "absent")
    assert "Erased 1 document" in partly.out
    assert "'absent'" in partly.refusal


def test_a_window_is_set_and_cleared(topictree, built):
    assert (
        topictree("settings", "--window-documents", 100, "--json").json["window_documents"] == 100
    )
    assert "Dropped 20 documents" in topictree("build").err
    assert topictree("settings", "--window-documents", 0, "--json").json["window_documents"] is None
    assert "from 0 to 1" in topictree("settings", "--gate-budget", 15).refusal


def test_deleting_a_tree_needs_confirming(topictree, built):
    assert "--yes" in topictree("delete", "--tree", "default").refusal
    assert "default" in topictree("trees").out
    topictree("delete", "--tree", "default", "--yes")
    assert topictree("trees", "--json").json == {"trees": []}


@pytest.mark.parametrize("command", ["show", "versions", "trees", "build", "prune", "edits"])
def test_looking_in_the_wrong_folder_makes_no_database(topictree, command):
    assert "no database" in topictree(command).refusal
    assert not list(Path().iterdir())


def test_migrate_sets_up_a_database_once(topictree):
    assert "Set up" in topictree("migrate").out
    assert "up to date" in topictree("migrate").out


def test_documents_are_listed_and_counted_by_topic(topictree, built):
    leaf = built["topics"][-1]
    listed = topictree("documents", "--topic", leaf["name"], "--json").lines
    assert [each["path"][-1]["id"] for each in listed] == [leaf["id"]] * leaf["size"]
    assert len(topictree("documents", "--csv", "--limit", 5).out.splitlines()) == 6
    assert "Raise --limit" in topictree("documents").err
    counts = {each["topic"]: each["documents"] for each in topictree("report", "--json").lines}
    assert counts == {topic["id"]: topic["size"] for topic in built["topics"]}
    assert leaf["name"] in topictree("report", "--by", "week").out
    assert "2026-01-31" in topictree("documents", "--since", "yesterday").refusal
    assert "in 0 candidates" in topictree("candidates").out
