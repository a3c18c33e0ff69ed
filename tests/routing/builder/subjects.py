"""Made-up embeddings with known subjects."""

import numpy as np

WIDTH = 96


def subjects(sizes, seed=0, noise=0.9, families=None, width=WIDTH):
    """Shuffled vectors and their subjects. Subjects of one family share half their direction."""
    random = np.random.default_rng(seed)
    centres = random.standard_normal((len(sizes), width))
    if families is not None:
        centres += random.standard_normal((max(families) + 1, width))[families]
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = centres[labels] + noise * random.standard_normal((len(labels), width)) / width**0.5
    return vectors.astype(np.float32), labels


def leaf_ids(tree):
    return np.array([path[-1].id for path in tree.paths])
