import pytest


@pytest.fixture
def leaves(built):
    parents = {topic["parent"] for topic in built["topics"]}
    return [topic["id"] for topic in built["topics"] if topic["id"] not in parents]


def topic(topictree, name):
    return topictree("topic", name, "--json").json


def test_a_topic_is_renamed_and_then_found_by_its_name(topictree, leaves):
    topictree("rename", leaves[0], "Money matters")
    topictree("lock", "money matters")
    assert "Money matters (locked)" in topictree("show").out
    topictree("unlock", leaves[0])
    assert not topic(topictree, "Money matters")["locked"]
    log = topictree("edits", "--json").json["edits"]
    assert [(edit["version"], edit["action"]) for edit in log] == [
        (4, "lock"),
        (3, "lock"),
        (2, "rename"),
    ]
    assert "Money matters" in topictree("diff", 1, 4).out


def test_a_merged_id_answers_with_its_successor(topictree, leaves):
    topictree("merge", leaves[0], leaves[1])
    assert topic(topictree, leaves[0])["size"] == 60
    assert [heir["id"] for heir in topic(topictree, leaves[1])["successors"]] == [leaves[0]]
    assert "retired" in topictree("topic", leaves[1]).out


def test_a_later_topic_is_said_to_be_missing_from_an_earlier_version(topictree, leaves):
    topictree("split", leaves[0])
    part = topic(topictree, leaves[0])["children"][0]["id"]
    assert "made in version 2, and not in version 1" in topictree("topic", part, "--version", 1).out


def test_a_topic_is_split_and_others_are_moved_under_it(topictree, leaves):
    assert topictree("split", leaves[0], "--parts", 3).code == 0
    assert len(topic(topictree, leaves[0])["children"]) == 3
    topictree("move", leaves[1], leaves[0])
    assert topic(topictree, leaves[1])["parent"] == leaves[0]
    assert "└─ " in topictree("show").out
    assert topictree("diff", 1).out.count(f"under {topic(topictree, leaves[0])['name']}") == 4
    assert "└─ " not in topictree("show", "--depth", 1).out
    topictree("move", leaves[1])
    assert topic(topictree, leaves[1])["parent"] is None


def test_a_pinned_document_is_routed_to_its_topic(topictree, corpus, leaves):
    def leaf_of_first():
        routed = topictree("route", "--file", *corpus(), "--force", "--json")
        return routed.lines[0]["path"][-1]["id"]

    usual = leaf_of_first()
    other = next(leaf for leaf in leaves if leaf != usual)
    topictree("pin", "d0-0", other)
    assert leaf_of_first() == other
    topictree("unpin", "d0-0")
    assert leaf_of_first() == usual


def test_a_wrong_edit_makes_no_version(topictree, leaves):
    for edit in [
        ("rename", "absent", "name"),
        ("rename", leaves[0], " "),
        ("merge", leaves[0]),
        ("move", leaves[0], leaves[0]),
        ("split", leaves[0], "--parts", 1),
        ("pin", "absent", leaves[0]),
    ]:
        assert topictree(*edit).refusal
    assert len(topictree("versions", "--json").json["versions"]) == 1


def test_a_version_is_kept_and_released(topictree, leaves):
    assert topictree("keep", 1, "--json").json["kept"]
    assert "active, kept" in topictree("versions").out
    assert topictree("prune", "--json").json["versions"] == []
    assert not topictree("keep", 1, "--release", "--json").json["kept"]


def test_diff_alone_shows_what_waits_or_else_what_last_changed(topictree, corpus, leaves):
    def compared(*versions):
        change = topictree("diff", *versions, "--json").json
        return change["before"], change["after"]

    assert "none before it" in topictree("diff").refusal
    topictree("rename", leaves[0], "Money")
    topictree("rename", leaves[1], "Access")
    assert compared() == (2, 3)
    assert compared(1) == (1, 3)
    topictree("activate", 1)
    held = topictree("build", *corpus("more", subjects=[4]), "--add")
    assert held.code == 3 and "topictree diff" in held.err
    assert compared() == (1, 4)


def test_diff_does_not_say_that_approval_would_undo_later_edits(topictree, corpus, leaves):
    topictree("rename", leaves[0], "Money")
    topictree("activate", 1)
    topictree("build", *corpus("more", subjects=[4]), "--add")
    topictree("rename", leaves[1], "Access")
    topictree("split", leaves[2])
    said = topictree("diff").out
    assert "0 retired" in said and "renamed" not in said
    assert "keeps 2 edits" in said


def test_a_held_build_exits_with_3_until_it_is_approved(topictree, corpus, leaves):
    topictree("rename", leaves[0], "Money")
    topictree("activate", 1)
    topictree("add", *corpus("more", subjects=[4]))
    assert [topictree("build").code for _ in range(2)] == [3, 3]
    topictree("activate", 3)
    assert topictree("build").code == 0


def test_a_mistyped_name_is_answered_with_the_closest(topictree, leaves):
    topictree("rename", leaves[0], "Money matters")
    assert f"'Money matters' ({leaves[0]})" in topictree("lock", "money matter").refusal
    assert "topictree show" in topictree("topic", "zzzzzzzz").refusal


def test_the_history_names_topics_as_they_were_called_then(topictree, built):
    first, second = [t for t in built["topics"] if t["id"] not in _parents(built)][:2]
    merged = f"Merged {second['name']!r} ({second['id']}) into {first['name']!r} ({first['id']})"
    assert merged in topictree("merge", first["id"], second["id"]).out
    assert f"now {first['name']} ({first['id']})" in topictree("diff").out
    assert f"{second['name']} ({second['id']})" in topictree("topic", first["id"]).out
    topictree("rename", first["id"], "Both")
    for history in (topictree("versions").out, topictree("edits").out):
        assert merged in history and f"({first['id']}) to 'Both'" in history


def _parents(view):
    return {topic["parent"] for topic in view["topics"]}
