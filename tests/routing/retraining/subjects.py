"""Made-up subjects, and a tree that is retrained and edited as a service would."""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage

from topictree.routing.builder.build import build
from topictree.routing.builder.filing import file_corpus
from topictree.routing.edits.apply import apply_edit, refiles
from topictree.routing.hierarchy.merges import Layout
from topictree.routing.retraining.gate import gate
from topictree.routing.retraining.rebuild import rebuild
from topictree.routing.router.walk import Walker
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.lineage import follow
from topictree.routing.tree.options import MAX_DEPTH, BuildOptions
from topictree.routing.vectors.geometry import unit

WIDTH = 64
FAMILY = 4


def direction(subject):
    """Subjects 0 to 3 are one family, 4 to 7 the next, and so on."""
    own = np.random.default_rng([1, subject]).normal(size=WIDTH)
    family = np.random.default_rng([2, subject // FAMILY]).normal(size=WIDTH)
    return unit((own + 0.8 * family)[None])[0]


def word(subject):
    return "zo" + "".join("bcdfgklmnp"[int(digit)] + "u" for digit in str(subject)) + "r"


def around(centre, count, seed, noise=0.6):
    scatter = np.random.default_rng(seed).normal(size=(count, WIDTH)) * noise / WIDTH**0.5
    return unit(centre + scatter)


def documents(subjects, each=40, batch=0, noise=0.6, centre=None):
    """{id: (vector, text)}. Ids are "subject/batch/number"."""
    made = {}
    for subject in subjects:
        middle = direction(subject) if centre is None else centre
        for number, vector in enumerate(around(middle, each, [3, subject, batch], noise)):
            made[f"{subject}/{batch}/{number}"] = (vector, f"the {word(subject)} of {number}")
    return made


def without(held, *subjects):
    return {id_: item for id_, item in held.items() if int(id_.split("/")[0]) not in subjects}


def corpus_of(held):
    vectors, texts = zip(*held.values(), strict=True)
    return Corpus(list(held), np.stack(vectors), lambda rows: [texts[row] for row in rows])


@dataclass
class Retrained:
    held: dict
    fitted: object
    taken: set
    lineage: list = field(default_factory=list)
    verdict: object = None

    @classmethod
    def of(cls, held, **options):
        fitted = build(corpus_of(held), BuildOptions(**options), TextPipeline())
        return cls(held, fitted, set(fitted.outline.by_id))

    def copy(self):
        return Retrained(self.held, self.fitted, set(self.taken), list(self.lineage))

    @property
    def outline(self):
        return self.fitted.outline

    def leaves_of(self, held):
        leaves = dict(zip(self.held, self.fitted.filing.leaves.tolist(), strict=True))
        return np.array([leaves.get(id_, -1) for id_ in held])

    def revise(self, held, options=None, **how):
        leaves = self.leaves_of(held)
        places = {id_: row for row, id_ in enumerate(self.held)}
        rows, filing = [places.get(id_, 0) for id_ in held], self.fitted.filing
        how.setdefault("counts_given", options is not None)
        how["earlier"] = Filing(
            leaves, filing.fits[rows], filing.margins[rows], filing.statuses[rows]
        )
        return rebuild(corpus_of(held), self.fitted, leaves, options, taken=self.taken, **how)

    def retrain(self, held, options=None, **how):
        """Publish the rebuild, whatever the gate says. Returns its lineage."""
        revision = self.revise(held, options, **how)
        if revision is None:
            return ()
        if not revision.explicit:
            if options is None:
                old = self.outline.by_id
                kept = [topic for topic in revision.tree.outline.topics if topic.id in old]
                assert [t.parent for t in kept] == [old[t.id].parent for t in kept]
            self.verdict = gate(self.fitted, revision, corpus_of(held), self.leaves_of(held))
        return self.publish(held, revision)

    def edit(self, edit):
        corpus = corpus_of(self.held) if refiles(self.fitted, edit) else None
        how = {"earlier": self.fitted.filing, "taken": self.taken}
        revision, logged = apply_edit(self.fitted, edit, corpus, **how)
        self.publish(self.held, revision)
        return logged

    def publish(self, held, revision):
        before, after = self.outline.by_id, revision.tree.outline.by_id
        events = {(change.kind == "added", change.topic) for change in revision.lineage}
        assert {topic for added, topic in events if added} == after.keys() - before.keys()
        assert {topic for added, topic in events if not added} >= before.keys() - after.keys()
        assert all(heir in after for change in revision.lineage for heir in change.successors)
        assert not self.taken & (after.keys() - before.keys())
        self.held, self.fitted = held, revision.tree
        self.taken |= after.keys()
        self.lineage += revision.lineage
        self.check()
        return revision.lineage

    def route(self, vectors):
        return [self.outline.leaves[n].id for n in Walker(self.fitted).walk(vectors).leaves]

    def leaf(self, subject):
        return self.route(direction(subject)[None])[0]

    def leaf_of(self, document):
        return self.route(self.held[document][0][None])[0]

    def path(self, subject):
        return [topic.id for topic in self.outline.paths[self.leaf(subject)]]

    def parent(self, subject):
        return self.outline.by_id[self.leaf(subject)].parent

    def heirs(self, topic):
        return follow(topic, self.lineage, self.outline)

    def check(self):
        """What holds of every version."""
        outline, filing, dendrogram = self.outline, self.fitted.filing, self.fitted.dendrogram
        assert outline.depth <= MAX_DEPTH
        assert all(topic.name for topic in outline.topics)
        assert set(self.fitted.centroids.owners) == set(range(len(outline.leaves)))
        routed = file_corpus(self.fitted, corpus_of(self.held))
        assert np.array_equal(routed.leaves, filing.leaves)
        for document, topic in self.fitted.curation.corrections.items():
            if document in self.held:
                assert topic in [above.id for above in outline.paths[self.leaf_of(document)]]
        assert len(self.held) == 1 or is_valid_linkage(dendrogram.merges)
        layout = Layout.of(dendrogram.merges)
        for topic, node in zip(outline.topics, dendrogram.nodes, strict=True):
            inside = np.isin(filing.leaves, outline.spans[topic.id])
            assert topic.size == inside.sum()
            units = layout.members(node) if node >= 0 else []
            assert np.array_equal(np.isin(dendrogram.units, units), inside)
