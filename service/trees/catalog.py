"""The trees of a database, and one tree as people see it."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import and_, delete, func, select

from topictree.routing.tree.balance import OutlineBalance, outline_balance
from topictree.routing.tree.label_summary import LabelSummary
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.tree import Tree
from topictree.service.store.catalog import page, require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import digest_text
from topictree.service.store.documents import count_documents, of_tree
from topictree.service.store.scrubbing import ask_for_scrub, scrub
from topictree.service.store.tables import documents, erasures, trees, vector_blocks, versions
from topictree.service.versions.loading import load_version


@dataclass(frozen=True)
class TreeSummary:
    """`documents` are those stored now, and `topics` the active version's leaves. `held_since` is
    when retraining was first held, however often the held version has been replaced since. After a
    rollback, builds wait for approval. `stamp` changes when what was read under the same version
    number is out of date: after an erasure, or when the tree is deleted and built again.
    """

    tree: str
    version: int | None
    documents: int
    topics: int
    held_version: int | None
    held_since: datetime | None
    rolled_back: bool
    stamp: str


@dataclass(frozen=True)
class TopicSummary:
    """What anyone who may route can see of a `Topic`: not the texts that were given for it."""

    id: str
    parent: str | None
    name: str
    keywords: tuple[str, ...]
    size: int
    locked: bool
    renamed: bool
    description: str
    labelled: bool

    @classmethod
    def of(cls, topic: Topic) -> "TopicSummary":
        return cls(*(getattr(topic, field.name) for field in fields(cls)))


@dataclass(frozen=True)
class TreeView:
    """`documents` are those that the version was built from. `labels` is null if it has none."""

    tree: str
    version: int
    documents: int
    topics: tuple[TopicSummary, ...]
    balance: OutlineBalance
    model: str | None
    summarised: bool
    options: dict[str, Any]
    labels: LabelSummary | None

    @property
    def outline(self) -> Outline:
        return Outline(tuple(Topic(**vars(topic)) for topic in self.topics))


@dataclass(frozen=True)
class Deletion:
    """`remains` is a sentence, if bytes of the tree may still be in the database's files."""

    tree: str
    remains: str | None
    deleted: bool = True


def list_trees(database: Database, *, limit: int = 100, offset: int = 0) -> list[TreeSummary]:
    active = and_(versions.c.tree == trees.c.name, versions.c.number == trees.c.active_version)
    erased = select(func.count()).where(erasures.c.tree == trees.c.name).scalar_subquery()
    query = select(trees, versions.c.leaves, versions.c.stamp, erased.label("erased"))
    query = query.outerjoin_from(trees, versions, active).order_by(trees.c.name)
    with database.read() as connection:
        return [
            TreeSummary(
                row.name,
                row.active_version,
                count_documents(connection, row.name),
                row.leaves or 0,
                row.held_version,
                row.held_since,
                row.rolled_back,
                str(digest_text(f"{row.created_at} {row.stamp} {row.erased}")),
            )
            for row in connection.execute(page(query, limit, offset)).all()
        ]


def show_tree(database: Database, tree: str, version: int | None = None) -> TreeView:
    loaded = load_version(database, tree, version)
    return view_of(tree, loaded.number, loaded.fitted)


def view_of(tree: str, number: int, fitted: Tree) -> TreeView:
    outline, model = fitted.outline, fitted.pipeline.model
    return TreeView(
        tree,
        number,
        sum(leaf.size for leaf in outline.leaves),
        tuple(map(TopicSummary.of, outline.topics)),
        outline_balance(outline),
        model.name if model else None,
        fitted.summarised,
        asdict(fitted.options),
        LabelSummary.of(fitted),
    )


def delete_tree(database: Database, tree: str) -> Deletion:
    """Everything goes: documents, vectors, versions, jobs, and the record of what was erased."""
    with database.write(tree) as connection:
        require_tree(connection, tree)
        connection.execute(delete(documents).where(of_tree(tree)))
        connection.execute(delete(vector_blocks).filter_by(tree=tree))
        connection.execute(delete(trees).where(trees.c.name == tree))
        ask_for_scrub(connection)
    return Deletion(tree, scrub(database))
