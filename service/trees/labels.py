"""A stored tree's documents to review, and its accuracy on labels that were left out.

The builder is imported late, since a server that only routes never needs it.
"""

from dataclasses import dataclass

from topictree.routing.errors import Conflict
from topictree.routing.progress import Progress, silent
from topictree.routing.router.label_scores import LabelScores
from topictree.routing.tree.review_item import ReviewItem
from topictree.service.documents.corpus import StoredCorpus
from topictree.service.documents.selection import Selection
from topictree.service.store.database import Database
from topictree.service.store.documents import read_ledger
from topictree.service.store.versions import LoadedVersion
from topictree.service.versions.loading import document_texts, gather_for, load_version


@dataclass(frozen=True)
class Review:
    tree: str
    version: int
    items: list[ReviewItem]


@dataclass(frozen=True, kw_only=True)
class Accuracy(LabelScores):
    """By cross-validation on the stored labels and the version's corrections."""

    tree: str
    version: int


def review_tree(database: Database, tree: str, limit: int, progress: Progress = silent) -> Review:
    """Among all the stored documents, those that came since the build included."""
    from topictree.routing.builder.labels.feedback import review_items

    active = load_version(database, tree)
    gathered = _gather_all(database, active, progress)
    progress("choosing documents")
    keys = gathered.members.keys
    items = review_items(
        active.fitted,
        gathered.corpus,
        limit,
        lambda rows: document_texts(database, keys[rows]),
    )
    return Review(tree, active.number, items)


def measure_accuracy(
    database: Database, tree: str, version: int | None = None, progress: Progress = silent
) -> Accuracy:
    from topictree.routing.builder.labels.feedback import held_out_scores

    loaded = load_version(database, tree, version)
    corpus = _gather_all(database, loaded, progress).corpus
    progress("cross-validating")
    scores = held_out_scores(loaded.fitted, corpus)
    return Accuracy(**vars(scores), tree=tree, version=loaded.number)


def _gather_all(database: Database, version: LoadedVersion, progress: Progress) -> StoredCorpus:
    with database.read() as connection:
        ledger = read_ledger(connection, version.tree)
    selection = Selection.of_stored(database, version.tree, ledger[~ledger.dropped])
    if not len(selection):
        raise Conflict(f"The tree {version.tree!r} holds no documents. Add some first.")
    return gather_for(version, selection, progress)
