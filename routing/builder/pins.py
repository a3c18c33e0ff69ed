"""Make every corrected document go where it was put, whatever the scorer thinks of it."""

from collections.abc import Callable

import numpy as np

from topictree.routing.router.walk import Walker
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor, Pinned
from topictree.routing.tree.lineage import follow
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import take


def corrected_rows(editor: Editor, corpus: Corpus) -> dict[int, str]:
    ids = enumerate(corpus.ids if editor.corrections else ())
    return {row: editor.corrections[id_] for row, id_ in ids if id_ in editor.corrections}


def pin_corrections(editor: Editor, corpus: Corpus, freeze: Callable[[], Tree]) -> Tree:
    """Pin the corrected documents that would not be routed to their topic, and only those.

    `freeze` gives the tree as the editor has it. A document that has left the corpus keeps its pin.
    """
    for document, topic in list(editor.corrections.items()):
        if topic not in editor.topics:
            del editor.corrections[document]
            if heirs := follow(topic, editor.changes, editor.outline):
                editor.corrections[document] = heirs[0]
    corrected = corrected_rows(editor, corpus)
    rows, present = np.array(list(corrected), np.intp), {corpus.ids[row] for row in corrected}

    def pin(document: str, point: np.ndarray) -> None:
        leaf = editor.nearest_leaf(point, set(editor.under(editor.corrections[document])))
        editor.pins[document] = Pinned(leaf, point)

    earlier, editor.pins = editor.pins, {}
    for document in earlier.keys() & editor.corrections.keys() - present:
        pin(document, earlier[document].point)
    # A new pin can draw another corrected document away, so this goes on until none is astray.
    while True:
        tree = freeze()
        astray = _astray(tree, corpus, rows, [corrected[row] for row in rows.tolist()])
        if not astray.any():
            return tree
        points = editor.space.project(take(corpus.vectors, rows[astray]))
        for row, point in zip(rows[astray].tolist(), points, strict=True):
            pin(corpus.ids[row], point)
        rows = rows[~astray]


def _astray(tree: Tree, corpus: Corpus, rows: np.ndarray, topics: list[str]) -> np.ndarray:
    """Whether each would fail to be routed under its topic, as a text or as a vector."""
    astray = np.zeros(len(rows), bool)
    if len(rows):
        walker, vectors = Walker(tree), take(corpus.vectors, rows)
        spans = [tree.outline.spans[topic] for topic in topics]
        for texts in (corpus.texts(rows.tolist()), None):
            walks = walker.walk(vectors, texts, typicality=False)
            under = [leaf in span for leaf, span in zip(walks.leaves.tolist(), spans, strict=True)]
            astray |= ~(under & walks.sure) | walks.out_of_scope
    return astray
