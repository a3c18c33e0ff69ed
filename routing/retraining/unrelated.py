"""Topics for new documents that are unlike the whole tree.

`new_topics` finds single subjects that are as tight as a leaf. A batch from another field may hold
hundreds of subjects with a few documents each, and must not be filed under old ids either.
"""

import numpy as np

from topictree.routing.builder.leaves import find_leaves
from topictree.routing.retraining.new_topics import LEAST_SIZE
from topictree.routing.retraining.scale import Scale
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Outline
from topictree.routing.tree.statistics import Sample, fits_to_the_others
from topictree.routing.vectors.geometry import group_sums, members_of, take, unit
from topictree.routing.vectors.neighbours import nearest

# Documents are unlike a leaf if their cosine to it is under this share of its own documents' usual.
UNLIKE = 0.6
# Any corpus has a few such documents. They are clustered once this share of the new ones are.
LEAST_SHARE = 0.1


def unrelated_clusters(
    editor: Editor, corpus: Corpus, sample: Sample, scale: Scale, old: Outline
) -> np.ndarray:
    """The centroids of clusters that fit no leaf of `old`, and fit each other better."""
    assignment = editor.assignment(sample)
    in_old_leaf = np.array([cell.topic in old.by_id for cell in editor.cells])[assignment.cells]
    new, fits = sample.known < 0, assignment.fits
    unlike = new & in_old_leaf & (fits < UNLIKE * scale.fit)
    if unlike.sum() < max(LEAST_SIZE, LEAST_SHARE * (new & in_old_leaf).sum()):
        return sample.points[:0]
    places = np.flatnonzero(new & in_old_leaf & (fits < scale.fit))
    pool = sample.only(places)
    texts = corpus.texts(pool.rows.tolist())
    groups = find_leaves(take(corpus.vectors, pool.rows), BuildOptions(), texts=texts).groups
    sums = group_sums(pool.points, groups, groups.max() + 1, pool.weights)
    own = fits_to_the_others(pool.points, pool.weights, sums, groups)
    # The largest of so many cosines between random directions. Scattered strays come no closer.
    chance = np.sqrt(2 * np.log(len(pool)) / pool.points.shape[1])
    to_nearest = nearest(pool.points, 1)[1][:, 0]
    passed = [
        len(members) >= LEAST_LEAF_DOCUMENTS
        and np.median(fits[places[members]]) < min(UNLIKE * scale.fit, np.median(own[members]))
        and np.median(to_nearest[members]) > min(chance, UNLIKE * scale.fit)
        for members in members_of(groups, len(sums))
    ]
    return unit(sums[passed])
