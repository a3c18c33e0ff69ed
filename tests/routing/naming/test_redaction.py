"""Erasure, for descriptions and for what a namer wrote."""

import pytest

from tests.routing.retraining.subjects import corpus_of, documents, word
from topictree.routing.builder.build import build
from topictree.routing.naming.apply import id_digests
from topictree.routing.retraining.erasure import Erased, Remaining, forget
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.options import BuildOptions

HELD = documents([0, 4, 8])
HELD["0/0/0"] = HELD["0/0/0"][0], HELD["0/0/0"][1] + " gout"


class Rewording:
    def name(self, topics):
        return [(f"Troubles with {t.name}", f"Matters of {t.name}, such as gout.") for t in topics]


def built(**options):
    return build(corpus_of(HELD), BuildOptions(topics=3, **options), TextPipeline())


@pytest.fixture(scope="module")
def written():
    return built(names=Rewording())


def erase(tree, ids):
    leaves = dict(zip(corpus_of(HELD).ids, tree.filing.leaves.tolist(), strict=True))

    def remaining(leaf):
        texts = [HELD[id_][1] for id_ in HELD if leaves[id_] == leaf and id_ not in ids]
        return Remaining(len(texts), texts, lambda: None)

    return forget(tree, [Erased(id_, HELD[id_][1], leaves[id_]) for id_ in ids], remaining).outline


def was_shown(tree, id_):
    return any(id_digests([id_])[0] in topic.shown for topic in tree.outline.topics)


def test_a_generated_description_loses_the_words_of_erased_documents():
    tree = built()
    assert word(0) in str([topic.description for topic in tree.outline.topics])
    assert word(0) not in str(erase(tree, list(documents([0]))))


def test_what_a_namer_wrote_goes_with_a_document_that_it_read(written):
    id_ = next(id_ for id_ in documents([4]) if was_shown(written, id_))
    pairs = zip(written.outline.topics, erase(written, [id_]).topics, strict=True)
    [(before, after)] = [(before, after) for before, after in pairs if before != after]
    assert before.name.startswith("Troubles") and after.name in after.keywords
    assert "Matters" not in after.description and not after.shown


def test_what_a_namer_wrote_loses_a_word_that_only_an_erased_document_held(written):
    assert "gout" not in str(erase(written, ["0/0/0"]))


def test_what_a_namer_wrote_outlasts_the_erasure_of_other_documents(written):
    id_ = next(id_ for id_ in documents([4]) if not was_shown(written, id_))
    assert erase(written, [id_]) == written.outline
