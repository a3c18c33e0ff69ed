import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.errors import InvalidInput
from topictree.routing.tree.labels import Category, as_label
from topictree.routing.tree.taxonomy import categories_of
from topictree.routing.tree.taxonomy_file import MOST_BYTES, read_taxonomy, write_taxonomy

LAUGHS = "- {name: a, examples: &e [" + ", ".join(f"{n}{'x' * 9000}" for n in range(9)) + "]}\n"
LAUGHS += "".join(f"- {{name: n{n}, examples: *e}}\n" for n in range(100))


def read(tmp_path, content, name="t.yaml"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return categories_of(read_taxonomy(tmp_path / name))


def test_names_that_yaml_would_convert_stay_as_they_are_typed(tmp_path):
    content = "- No\n- name: 010\n  description:\n  examples: &e [1.10]\n  children:\n"
    assert read(tmp_path, content + "  - {name: 2026-01-01, examples: *e}") == (
        Category(("No",)),
        Category(("010",), "", ("1.10",)),
        Category(("010", "2026-01-01"), "", ("1.10",)),
    )


@pytest.mark.parametrize(
    ("content", "sentence"),
    [
        ("", "list of topics.*t.yaml is not"),
        ("name: A", "list of topics"),
        ("- name: A\n   examples: [", "Line 2 of .*t.yaml"),
        ("- name: A\n  name: B", "Line 2 .* 'name' twice"),
        ("- A\n- description: x", r"Topic 2 in .* \(line 2\).*needs a name"),
        ("- name: A\n  children:\n  - {name: B, example: x}", r"under 'A'.*\(line 3\).*'example'"),
        ("- name: A\n  examples:\n  - error: 404", "Quote any"),
        ("- name: A\n  children: B", "children must be a list"),
        ("- {name: A, children: [C]}\n- {name: B, children: [c]}", "under 'B'.*'A > C'"),
        ("- A\n- ' a'", "Topic 2 .* repeats"),
        ("- !!python/object/apply:print [x]", "Line 1 .* no YAML tags"),
        ("&a [{name: A, children: *a}]", "no complete anchor"),
        ("- A\n---\n- B", "several YAML documents"),
        ("- A\n- \x01", "Line 2 .* control character"),
        (b"- A\n- caf\xe9", "Line 2 .* not UTF-8"),
        pytest.param("[{name: a, children: " * 6 + "[]" + "}]" * 6, "5 levels", id="levels"),
        pytest.param("[" * 100_000, "Line 1 .* nest", id="nesting"),
        pytest.param(LAUGHS, "passes the limit", id="aliases"),
        pytest.param(" " * (MOST_BYTES + 1), "over the limit", id="size"),
    ],
)
def test_a_broken_file_is_refused_by_its_place(tmp_path, content, sentence):
    with pytest.raises(InvalidInput, match=sentence):
        read(tmp_path, content)


def test_broken_json_and_a_missing_file_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match=r"Line 2 of .*t\.json"):
        read(tmp_path, '[\n{"name" "A"}]', "t.json")
    with pytest.raises(InvalidInput, match="nested too deeply"):
        read(tmp_path, "[" * 1_000_000, "t.json")
    with pytest.raises(InvalidInput, match="No such file"):
        read_taxonomy(tmp_path / "none.yaml")


@given(st.text(max_size=20).filter(as_label), st.lists(st.text(), max_size=3), st.booleans())
def test_what_is_written_reads_back_the_same(tmp_path_factory, name, examples, as_json):
    entries, stream = [{"name": name, "examples": examples}], io.StringIO()
    write_taxonomy(stream, entries, as_json=as_json)
    file = "t.json" if as_json else "t.yaml"
    assert read(tmp_path_factory.getbasetemp(), stream.getvalue(), file) == categories_of(entries)
