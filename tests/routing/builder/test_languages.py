import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from topictree.routing.builder.languages import counterparts
from topictree.routing.builder.leaves import find_leaves
from topictree.routing.tree.options import BuildOptions
from topictree.routing.vectors.geometry import unit

OPENINGS = [
    "I would like to know what happened with the",
    "Ich möchte gerne wissen, was geschehen ist mit der",
    "Je voudrais savoir ce qui est arrivé à la",
]


def corpus(subjects, languages, shift=0.45):
    """Each language shifts its vectors, and has its own word for each subject."""
    rng = np.random.default_rng(0)
    directions = unit(rng.normal(size=(11, 96)))
    noise = 0.5 * unit(rng.normal(size=(len(subjects), 96)))
    vectors = directions[subjects] + shift * directions[8 + languages] + noise
    texts = [
        f"{OPENINGS[language]} {'abcdefgh'[subject] * 2}{'xyz'[language]}"
        for subject, language in zip(subjects, languages, strict=True)
    ]
    return unit(vectors), texts


@pytest.mark.parametrize("shares", [[0.5, 0.5, 0], [0.8, 0.2, 0], [0.4, 0.3, 0.3]])
def test_documents_join_their_subject_whatever_their_language(shares):
    rng = np.random.default_rng(1)
    subjects, languages = rng.integers(8, size=640), rng.choice(3, 640, p=shares)
    vectors, texts = corpus(subjects, languages)
    found = find_leaves(vectors, BuildOptions(), texts=texts)
    assert adjusted_rand_score(subjects, found.groups) > 0.98

    points = found.space.project(vectors)
    english, german = (points[(subjects == 0) & (languages == n)].mean(axis=0) for n in (0, 1))
    assert unit(english[None]) @ unit(german[None]).T > 0.96


def test_a_subject_that_only_one_language_has_stays_a_subject():
    subjects = np.random.default_rng(1).integers(4, size=400)
    vectors, texts = corpus(subjects, (subjects == 0).astype(int))
    found = find_leaves(vectors, BuildOptions(), texts=texts)
    assert adjusted_rand_score(subjects, found.groups) > 0.98
    own = found.space.project(vectors[subjects == 0])
    assert np.linalg.norm(own.mean(axis=0)) > 0.8


def test_equal_vectors_get_no_more_links_than_others():
    links = counterparts(unit(np.ones((900, 8))), np.arange(900) % 2)
    assert links.nnz <= 2 * 8 * 900
