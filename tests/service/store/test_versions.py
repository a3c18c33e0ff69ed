from dataclasses import fields

import numpy as np
import pytest
from sqlalchemy import select, update

from tests.service.samples import plant_tree, subject_batch
from topictree.routing.builder.build import build
from topictree.routing.edits.commands import Rename
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.serialization import arrays_of
from topictree.service.builds.run import build_tree
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.staging import Batch
from topictree.service.store.blobs import Damaged, read_arrays, write_arrays
from topictree.service.store.database import Database
from topictree.service.store.tables import blobs, vector_blocks
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.loading import load_build


def test_a_stored_build_is_the_one_that_the_library_makes(database):
    batch = subject_batch()
    corpus = Corpus(batch.ids, batch.vectors, lambda rows: [batch.texts[row] for row in rows])
    made = build(corpus, BuildOptions(topics=4), TextPipeline())
    plant_tree(database)
    stored = load_build(database, "default")

    assert stored.ids == batch.ids
    assert stored.fitted.outline == made.outline
    assert stored.fitted.options == made.options
    np.testing.assert_equal(arrays_of(stored.fitted), arrays_of(made))
    for ours, theirs in (
        (stored.fitted.filing, made.filing),
        (stored.fitted.dendrogram, made.dendrogram),
    ):
        for field in fields(ours):
            np.testing.assert_array_equal(getattr(ours, field.name), getattr(theirs, field.name))


def test_arrays_of_any_layout_and_size_come_back_equal(database, monkeypatch):
    monkeypatch.setattr("topictree.service.store.blobs.BLOB_BYTES", 100)
    plant_tree(database)
    arrays = {
        "many parts": np.arange(3000.0).reshape(-1, 4),
        "transposed": np.arange(6, dtype=np.float32).reshape(2, 3).T,
        "big-endian": np.arange(5, dtype=">i4"),
        "empty": np.empty((0, 4)),
        "scalar": np.array(True),
    }
    with database.write("default") as connection:
        listed = write_arrays(connection, "default", arrays)
        found = read_arrays(connection, "default", listed)
    np.testing.assert_equal(found, arrays)
    assert [found[name].shape for name in arrays] == [array.shape for array in arrays.values()]
    assert found["big-endian"].dtype.str == "<i4"


def test_ten_renames_of_a_large_tree_add_under_a_megabyte(tmp_path):
    path, random = tmp_path / "a.db", np.random.default_rng(0)
    database = Database(f"sqlite:///{path}")
    vectors = random.normal(size=(3000, 384)).astype(np.float32)
    ids = [str(row) for row in range(len(vectors))]
    build_tree(database, "default", [Batch(ids, [""] * len(ids), vectors)], options={"topics": 300})
    loaded = load_build(database, "default")
    assert sum(array.nbytes for array in arrays_of(loaded.fitted).values()) > 500_000
    before = path.stat().st_size
    for number, leaf in enumerate(loaded.fitted.outline.leaves[::30]):
        edit_tree(database, "default", Rename(leaf.id, f"Name {number}"))
    assert path.stat().st_size - before < 1_000_000


def zero_some(database, column, *conditions):
    """Zero bytes in the middle of one stored value, and give it back as it was."""
    with database.write() as connection:
        data = connection.scalar(select(column).where(*conditions))
        start = len(data) - len(data[len(data) // 2 :].lstrip(b"\0"))
        damaged = data[:start] + bytes(len(data[start : start + 8])) + data[start + 8 :]
        connection.execute(update(column.table).where(*conditions).values({column: damaged}))
    return data if damaged != data else None


def test_damage_to_any_part_of_a_version_is_caught(database):
    plant_tree(database)
    with database.read() as connection:
        digests = connection.scalars(select(blobs.c.digest)).all()
    caught = 0
    for this in (blobs.c.digest == digest for digest in digests):
        if data := zero_some(database, blobs.c.data, this):
            with pytest.raises(Damaged, match="'default' is damaged"):
                load_build(database, "default")
            with database.write() as connection:
                connection.execute(update(blobs).where(this).values(data=data))
            caught += 1
    assert caught > 10
    assert len(load_build(database, "default").ids) == 120


def test_damaged_vectors_reach_no_build_but_can_be_erased(database):
    plant_tree(database)
    zero_some(database, vector_blocks.c.vectors)
    assert erase_documents(database, "default", ["d0-0"]).erased == 1
    with pytest.raises(Damaged, match="vectors"):
        build_tree(database, "default", fresh=True)


def test_damaged_embeddings_are_made_again(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    batch = subject_batch(each=3)
    build_tree(database, "default", [Batch(batch.ids, batch.texts)])
    zero_some(database, vector_blocks.c.vectors)
    assert build_tree(database, "default", fresh=True).embedded == 12
