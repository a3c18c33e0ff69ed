"""What a person who labels is shown: documents to answer, and how the tree does on their labels."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from topictree.routing.builder.labels.review import held_out_answers, review
from topictree.routing.builder.labels.topics import known_topics, topics_for
from topictree.routing.errors import Conflict, InvalidInput, TopicTreeError
from topictree.routing.router.label_scores import LabelScores, score_labels
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Label
from topictree.routing.tree.review_item import ReviewItem, Suggestion
from topictree.routing.tree.tree import Tree


def review_items(
    tree: Tree, corpus: Corpus, limit: int, texts: Callable[[np.ndarray], list[str]]
) -> list[ReviewItem]:
    """`texts` gives those of some rows as the user gave them."""
    if limit < 1:
        raise InvalidInput(f"The limit must be at least 1, not {limit}.")
    questions, labels = review(tree, corpus, limit), tree.outline.labels
    rows = np.array([question.row for question in questions], np.intp)
    return [
        ReviewItem(
            corpus.ids[question.row],
            text,
            corpus.labels[question.row] if corpus.labels else (),
            question.reason,
            tuple(Suggestion(s.id, s.name, labels[s.id], s.confidence) for s in question.suggested),
        )
        for question, text in zip(questions, texts(rows), strict=True)
    ]


def held_out_scores(tree: Tree, corpus: Corpus) -> LabelScores:
    """By cross-validation on the corpus's labels and the tree's corrections."""
    # A correction to a discovered topic gives no label to score.
    if answers := [answer for answer in held_out_answers(tree, corpus) if answer[0]]:
        return score_labels(answers)
    if not tree.outline.guided:
        raise Conflict("The tree has no labels to check itself on. Give some, or a labelled file.")
    raise Conflict("No label has two documents, so none can be left out and checked.")


def current_labels(tree: Tree, labels: Iterable[Label]) -> dict[Label, Label]:
    """What the tree now calls each label, after any rename, move or merge. A build would match
    them in the same way. One that it lacks stays as it is.
    """
    editor, outline, distinct = Editor.of(tree), tree.outline, set(filter(None, labels))
    own = {topic.id: topic for topic in outline.topics if topic.labelled}
    names = {topic.name.casefold() for topic in own.values()}
    names |= {key[-1] for topic in own.values() for key in topic.labels}
    topics = known_topics(editor, distinct)
    for label in sorted(distinct - topics.keys()):
        if label[-1].casefold() in names:
            with suppress(TopicTreeError):
                topics |= topics_for(Editor.of(tree), [label])
    return {
        label: outline.labels[topics[label]] if topics.get(label) in own else label
        for label in distinct
    }
