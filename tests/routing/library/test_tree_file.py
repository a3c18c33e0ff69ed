import io
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.routing.library.words import WordEncoder, texts_on
from tests.service.samples import subject_batch
from topictree import InvalidInput, TopicTree, Unavailable
from topictree.routing.library.snapshot import read_snapshot
from topictree.routing.tree import file
from topictree.routing.tree.file import read_archive, write_archive

TEXTS = texts_on(range(4))


@pytest.fixture(scope="module")
def tree():
    built = TopicTree.from_texts(["", *TEXTS], topics=4, model=WordEncoder())
    return built.merge(built.leaves[:2]).split(built.leaves[0]).pin(TEXTS[0], built.leaves[3])


@pytest.fixture(scope="module")
def saved(tree, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "support.tree"
    tree.save(path, with_text=True)
    return path


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def refusal(content):
    with pytest.raises(InvalidInput, match=r"^some\.tree ") as refused:
        read_snapshot(io.BytesIO(content), "some.tree")
    return str(refused.value)


def test_a_loaded_tree_is_the_one_that_was_saved(tree, saved, tmp_path):
    loaded = TopicTree.load(saved)
    for name in ("topics", "paths", "ids", "lineage", "model"):
        assert getattr(loaded, name) == getattr(tree, name)
    assert np.array_equal(loaded.merges, tree.merges)
    assert loaded.route(TEXTS, explain=True) == tree.route(TEXTS, explain=True)
    loaded.save(tmp_path / "again.tree", with_text=True)
    assert (tmp_path / "again.tree").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize(("documents", "exact"), [(1, 10), (2, 10), (120, 50)])
def test_tiny_and_summarised_trees_load(documents, exact, tmp_path, monkeypatch):
    monkeypatch.setattr("topictree.routing.tree.options.EXACT_DOCUMENTS", exact)
    vectors = subject_batch().vectors[:documents]
    tree = TopicTree.from_vectors(np.concatenate([vectors, vectors[1:]]))
    tree.save(tmp_path / "t.tree", with_text=True)
    assert TopicTree.load(tmp_path / "t.tree").paths == tree.paths


def test_text_is_saved_only_on_request(tree, saved, tmp_path):
    tree.save(tmp_path / "bare.tree")
    bare, whole = unpacked(tmp_path / "bare.tree"), unpacked(saved)
    assert all(text.encode() in whole and text.encode() not in bare for text in TEXTS)


def test_the_model_is_needed_only_once_text_is_routed(saved, monkeypatch):
    monkeypatch.setattr("topictree.routing.embedding.external._objects", {})
    loaded = TopicTree.load(saved)
    assert loaded.route(np.ones((1, 24)), force=True)[0].path
    with pytest.raises(Unavailable, match="model="):
        loaded.route(TEXTS[:1])
    with pytest.raises(InvalidInput, match="not the one"):
        TopicTree.load(saved, model=WordEncoder(shift=5))
    assert TopicTree.load(saved, model=WordEncoder()).route(TEXTS[:1])[0].path


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_any_flipped_bit_or_truncation_is_refused(saved, place, bit):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    refusal(content[:at])
    content[at] ^= 1 << bit
    refusal(content)


def test_each_kind_of_unreadable_file_is_named(tree, saved, tmp_path, monkeypatch):
    content = saved.read_bytes()
    assert "truncated" in refusal(content[:-1])
    assert "altered" in refusal(content + b"more")
    assert "not a tree file" in refusal(b"id,text\n")
    with pytest.raises(InvalidInput, match=r"missing\.tree"):
        TopicTree.load(tmp_path / "missing.tree")
    with monkeypatch.context() as later:
        later.setattr(file, "FORMAT", file.FORMAT + 1)
        tree.save(tmp_path / "newer.tree")
    assert "newer release" in refusal((tmp_path / "newer.tree").read_bytes())

    monkeypatch.setattr(file, "MOST_BYTES", len(content) + 1)
    assert "over the limit" in refusal(content)
    with pytest.raises(InvalidInput, match="over the limit"):
        tree.save(saved, with_text=True)
    assert saved.read_bytes() == content


FAULTS = {
    "a topic under itself": lambda v, a: v["topics"][0].update(parent=v["topics"][0]["id"]),
    "an id used twice": lambda v, a: v["topics"][-1].update(id=v["topics"][0]["id"]),
    "markup for an id": lambda v, a: v["taken"].append("<b>"),
    "a control character": lambda v, a: v["topics"][0].update(name="\x1b[2J"),
    "a size that is text": lambda v, a: v["topics"][0].update(size="many"),
    "no settings": lambda v, a: v.pop("settings"),
    "an unknown linkage": lambda v, a: v["settings"]["options"].update(linkage="odd"),
    "a pin with no centroid": lambda v, a: v["settings"]["notes"].update(pins=[["x", 99]]),
    "a model of another width": lambda v, a: v["settings"]["reading"]["model"].update(width=3),
    "an unknown change": lambda v, a: v["lineage"][0].update(kind="odd"),
    "owners out of range": lambda v, a: a["tree/owners"].fill(99),
    "NaN": lambda v, a: a["tree/centroids"].fill(np.nan),
    "a leaf out of range": lambda v, a: a["filing/leaves"].fill(-1),
    "a dendrogram with a cycle": lambda v, a: a["filing/merges"][0].fill(200),
    "an array of objects": lambda v, a: a.update({"tree/centre": np.array(["text"])}),
}


def rewritten(saved, change):
    values, arrays = read_archive(io.BytesIO(saved.read_bytes()), "")
    change(values, arrays)
    write_archive(stream := io.BytesIO(), values, arrays)
    return stream.getvalue()


@pytest.mark.parametrize("fault", FAULTS)
def test_an_unsound_tree_is_refused_though_its_checksum_is_right(saved, fault):
    refusal(rewritten(saved, FAULTS[fault]))


def test_no_array_of_the_tree_can_lose_a_row_or_a_column_unnoticed(saved):
    read_snapshot(io.BytesIO(rewritten(saved, lambda values, arrays: None)), "")
    _, arrays = read_archive(io.BytesIO(saved.read_bytes()), "")
    any_length = {("tree/landmarks", 0), ("tree/fit_quantiles", 0), ("members/order", 0)}
    any_length.add(("tree/anchor.born", 0))  # Nothing reads it.
    for name, array in arrays.items():
        for axis in range(array.ndim):
            if array.size and (name, axis) not in any_length:
                cut = {name: np.delete(array, -1, axis)}
                refusal(rewritten(saved, lambda _, given, cut=cut: given.update(cut)))
