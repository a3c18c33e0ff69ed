from dataclasses import fields

import numpy as np

from tests.service.samples import plant_tree, subject_batch
from topictree.routing.builder.build import build
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.serialization import arrays_of
from topictree.service.store.blobs import read_arrays, write_arrays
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
