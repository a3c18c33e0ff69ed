import csv
import io
import json
from pathlib import Path

import pytest
import yaml

TICKETS = Path(__file__).parents[3] / "examples/tickets.csv"


@pytest.fixture
def guided(topictree, corpus):
    """Subjects 0 to 2, labelled d0 to d2."""
    done = topictree("build", *corpus(subjects=range(3)), "--label-column", "label")
    assert "Accuracy on 90 held-out labels: 100.0%" in done.out
    return done


def own_topics(topictree, *arguments):
    topics = topictree("show", "--json", *arguments).json["topics"]
    return {(t["id"], t["parent"], t["name"]) for t in topics if t["labelled"]}


def correct(topictree, rows, *arguments):
    Path("fixes.csv").write_text("id,queue\n" + rows)
    return topictree("correct", "fixes.csv", "--label-column", "queue", *arguments)


def test_a_file_of_ids_and_labels_corrects_a_tree_that_had_none(topictree, built):
    done = correct(topictree, "d0-1,Billing\nd0-2,billing \nd1-1,Login\nd2-1,\n")
    assert done.code == 0 and "Corrected 3 documents. Version 2 is active." in done.out
    assert "Made 2 topics" in done.out and "Passed over 1 document" in done.err
    assert "(discovered)" in topictree("show").out
    labels = {
        line["id"]: line["label"] for line in topictree("documents", "--json", "--limit", 200).lines
    }
    assert (labels["d0-2"], labels["d0-3"]) == (["Billing"], [])
    assert "Corrected 3 documents" in topictree("edits").out


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ("d0-1,A\nnobody,A\n", "3 of fixes.csv has no text"),
        ("d0-1,\n", "'queue' of fixes.csv is empty in every row"),
    ],
)
def test_bad_corrections_name_their_place_and_change_nothing(topictree, built, rows, sentence):
    assert sentence in correct(topictree, rows).refusal
    assert topictree("show", "--json").json["version"] == 1


def test_held_corrections_exit_with_3_and_say_how_to_approve(topictree, built):
    correct(topictree, "d0-1,A\nd0-2,A\nd1-1,B\nd1-2,B\n")
    done = correct(topictree, "d0-1,B\nd0-2,B\nd1-1,A\nd1-2,A\n", "--json")
    assert (done.code, done.json["outcome"]) == (3, "held") and "activate 3" in done.err
    worst = done.json["reason"].partition("Most affected: ")[2]
    topics = topictree("show", "--json").json["topics"]
    assert worst.startswith(tuple(f"{each['name']!r} ({each['id']})" for each in topics))
    assert worst in done.err and worst in topictree("versions").out
    assert topictree("activate", 3).code == 0


def test_a_label_column_that_is_not_categories_changes_nothing(topictree, built, corpus):
    assert "different values" in topictree("build", *corpus(), "--label-column", "id").refusal
    assert "needs labels" in topictree("build", "--precision", 0.9).refusal
    assert topictree("show", "--json").json["version"] == 1


def test_a_new_target_alone_makes_a_version_and_says_what_it_lacks(topictree, guided):
    done = topictree("build", "--precision", 0.99, "--json")
    assert done.json["outcome"] != "unchanged" and done.json["labels"]["labels_needed"] == 300
    assert "300 are needed, and 90" in done.err
    assert "Rebuild with new options: precision 0.99\n" in topictree("versions").out


def test_the_users_topics_outlast_rebuilds_and_an_import(topictree, guided, corpus):
    correct(topictree, "d0-1,d1\n")
    before = own_topics(topictree)
    topictree("build", *corpus("more", subjects=range(4), seed=1, prefix="e"), "--add")
    assert own_topics(topictree) == before
    assert topictree("build", "--fresh", "--no-discover").code == 0
    assert len(topictree("show", "--json").json["topics"]) == 3
    topictree("export", "-o", "t.tree", "--with-text")
    assert topictree("import", "t.tree", "--tree", "copy").code == 0
    assert topictree("build", "--fresh", "--tree", "copy").code == 0
    assert own_topics(topictree, "--tree", "copy") == before
    found = topictree("documents", "--tree", "copy", "--json", "--limit", 1000).lines
    assert [line["path"][0]["name"] for line in found if line["id"] == "d0-1"] == ["d1"]


def test_evaluate_scores_labels_from_a_file_or_by_leaving_them_out(topictree, guided, corpus):
    test = (*corpus("test", subjects=range(4), each=5, seed=2), "--label-column", "label")
    scores = topictree("evaluate", *test, "--json").json
    assert scores["accuracy"] == 0.75 and scores["ari"] > 0 and len(scores["labels"]) == 4
    assert scores["confusions"][0]["label"] == ["d3"]
    assert "accuracy 75.0%, macro F1" in topictree("evaluate", *test).out
    assert "90 held-out labels: accuracy 100.0%" in topictree("evaluate").out


def test_review_gives_a_line_for_each_document(topictree, built):
    lines = topictree("review", "--limit", 4, "--json").lines
    assert {line["id"][:2] for line in lines} == {"d0", "d1", "d2", "d3"}
    assert lines[0].keys() >= {"id", "text", "reason", "suggested"}
    assert lines[0]["id"] in topictree("review", "--limit", 4).out


def test_a_broken_taxonomy_is_refused_before_anything_is_stored(topictree, corpus):
    Path("t.yaml").write_text("- name: A\n- nam: B\n")
    assert "t.yaml (line 2)" in topictree("build", *corpus(), "--taxonomy", "t.yaml").refusal
    assert not list(Path().glob("*.db"))


def test_a_taxonomy_and_created_topics_route_text_and_export_again(topictree):
    taxonomy = [
        {"name": "Shipping", "description": "Late parcels", "children": [{"name": "Address"}]}
    ]
    Path("t.json").write_text(json.dumps(taxonomy))
    Path("few.csv").write_text("".join(TICKETS.read_text().splitlines(True)[:61]))
    assert topictree("build", "few.csv", "--taxonomy", "t.json").code == 0
    example = "Please delete all my personal data"
    made = topictree("create", "Privacy", "--example", example, "--json").json
    assert "Label: Privacy" in topictree("route", example).out
    assert topictree("topic", made["topic"], "--json").json["labelled"]

    topictree("export", "-o", "out.yaml")
    taxonomy.append({"name": "Privacy", "examples": [example]})
    assert yaml.safe_load(Path("out.yaml").read_text()) == taxonomy
    assert topictree("export", "--format", "taxonomy", "--json").json == taxonomy
    assert topictree("build", "--taxonomy", "out.yaml", "--json").json["outcome"] == "unchanged"
    Path("t.json").write_text('["Invoices"]')
    assert topictree("build", "--taxonomy", "t.json", "--json").json["outcome"] != "unchanged"


def test_a_review_sheet_is_filled_in_and_applied_without_touching_the_texts(topictree, built):
    before = topictree("documents", "--json").lines
    sheet = list(csv.DictReader(io.StringIO(topictree("review", "--csv", "--limit", 4).out)))
    with Path("review.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, sheet[0])
        writer.writeheader()
        for row in sheet[1:]:
            writer.writerow(row | {"wording": "#NAME?", "answer": row["id"][:2]})
        writer.writerow(sheet[0])
    done = topictree("correct", "review.csv", "--label-column", "answer")
    assert "Corrected 3 documents." in done.out and "earlier files" not in done.err
    assert "--text-column" not in done.err
    after = topictree("documents", "--json").lines
    assert [each["text"] for each in after] == [each["text"] for each in before]


@pytest.mark.parametrize(
    ("id_column", "text_column"), [("ref", "reason"), ("ref", "wording"), ("reason", "body")]
)
def test_a_review_sheet_is_read_as_one_whatever_the_tree_calls_its_columns_and_ids(
    topictree, corpus, id_column, text_column
):
    file, *vectors = corpus()
    rows = map(json.loads, Path(file).read_text().splitlines())
    # A spreadsheet would run these ids, so the sheet has an apostrophe before each.
    renamed = ({id_column: "+" + row["id"], text_column: row["text"]} for row in rows)
    Path(file).write_text("\n".join(map(json.dumps, renamed)))
    topictree("build", file, *vectors, "--id-column", id_column, "--text-column", text_column)
    before = topictree("documents", "--json", "--limit", 1000).lines

    heading, *sheet = csv.reader(io.StringIO(topictree("review", "--csv", "--limit", 4).out))
    with Path("review.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([heading, *([*row[:4], "#NAME?", "Ours"] for row in sheet)])
    done = topictree("correct", "review.csv", "--label-column", "answer")
    assert "Corrected 4 documents." in done.out, done.err
    after = topictree("documents", "--json", "--limit", 1000).lines
    assert {d["id"]: d["text"] for d in after} == {d["id"]: d["text"] for d in before}
    assert {d["id"] for d in after if d["label"]} == {row[0][1:] for row in sheet}


def test_next_steps_name_the_tree(topictree, corpus):
    named = ("--tree", "queues")
    built = topictree("build", *corpus(), "--label-column", "label", *named)
    assert "topictree review --tree queues" in built.err
    added = topictree("add", *corpus("more", seed=1, prefix="e"), *named)
    assert "topictree build --tree queues" in added.err
