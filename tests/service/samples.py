"""Small corpora of made-up vectors, whose subjects are plain to any builder."""

import numpy as np

from topictree.service.documents.staging import Batch

WORDS = [
    ("invoice", "payment", "refund", "receipt"),
    ("password", "login", "account", "lockout"),
    ("parcel", "courier", "delivery", "tracking"),
    ("battery", "charger", "cable", "adapter"),
    ("flight", "luggage", "boarding", "airport"),
    ("recipe", "oven", "flour", "butter"),
    ("garden", "roses", "compost", "hedge"),
    ("guitar", "strings", "chord", "amplifier"),
]


def subject_vector(subject, width=16):
    return np.eye(width, dtype=np.float32)[subject]


def subject_batch(subjects=range(4), each=30, *, seed=0, prefix="d", width=16):
    """Ids are like `d2-17`: subject 2, document 17. A subject is the same whatever its company."""
    ids, texts, vectors = [], [], []
    for subject in subjects:
        random = np.random.default_rng([seed, subject])
        for number in range(each):
            words = random.permutation(WORDS[subject % len(WORDS)])[:3]
            ids.append(f"{prefix}{subject}-{number}")
            texts.append(f"{' '.join(words)} {seed}{subject}{number:04}")
            vectors.append(subject_vector(subject, width) + random.normal(0, 0.06, width))
    return Batch(ids, texts, np.array(vectors, np.float32))


def plant_tree(database, tree="default", subjects=range(4), *, options=None, **batch):
    """Build a tree with a leaf for each subject. It has no model, so it routes vectors only."""
    from topictree.service.builds.run import build_tree

    options = {"topics": len(subjects)} if options is None else options
    return build_tree(database, tree, [subject_batch(subjects, **batch)], options=options)


def rows_of(batch, rows):
    ids, texts = ([column[row] for row in rows] for column in (batch.ids, batch.texts))
    return Batch(ids, texts, None if batch.vectors is None else batch.vectors[list(rows)])


def leaf_of(database, subject, version=None, tree="default", width=16):
    """The leaf topic that a subject is routed to."""
    from topictree.routing.router.router import Router
    from topictree.service.versions.loading import load_version

    fitted = load_version(database, tree, version).fitted
    result = Router(fitted).route([subject_vector(subject, width)], force=True)[0]
    return fitted.outline.by_id[result.path[-1].id]
