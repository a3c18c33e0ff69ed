"""Out-of-scope documents, grouped into subjects that could become topics."""

from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from topictree.routing.digests import DIGEST
from topictree.routing.progress import Progress, silent
from topictree.routing.router.router import Router
from topictree.routing.tree.filing import STATUSES
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.vectors.geometry import unit
from topictree.service.documents.search import EVERYTHING, LATEST, newest_keys
from topictree.service.documents.selection import Selection
from topictree.service.store.database import Database
from topictree.service.store.digests import contained
from topictree.service.store.filing_index import NO_STATUS, read_indexed, read_parts
from topictree.service.store.versions import LoadedVersion, read_tree, require_version
from topictree.service.versions.loading import gather_for
from topictree.service.versions.topics import Example

# Of the filed documents that are out of scope, and again of those not filed yet, the newest this
# many are read. Embedding and clustering them takes seconds.
MOST_READ = 5000
_EXAMPLES = 5


@dataclass(frozen=True)
class Candidate:
    """`ids` are all its documents, the most typical first. `cohesion` is the mean cosine between
    two of them, seen from the centre of the tree's documents: near 0 for odds and ends.
    """

    name: str
    keywords: tuple[str, ...]
    documents: int
    cohesion: float
    examples: tuple[Example, ...]
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Candidates:
    """In order of size times cohesion. `out_of_scope` also counts documents in no candidate."""

    tree: str
    version: int
    out_of_scope: int
    candidates: tuple[Candidate, ...]


def find_candidates(database: Database, tree: str, *, progress: Progress = silent) -> Candidates:
    """Documents that were added or captured since the active version was built are routed first."""
    with read_indexed(database, tree) as (connection, _):
        stored = require_version(connection, tree)
        version = LoadedVersion(**vars(stored), fitted=read_tree(connection, tree, stored.number))
        outside, unknown = _suspects(connection, tree)
        selection = Selection.of_keys(
            database, connection, tree, np.concatenate([outside, unknown])
        )
    selection = selection[~selection.ledger.dropped]
    if not len(selection):
        return Candidates(tree, version.number, 0, ())
    gathered = gather_for(version, selection, progress)
    results = Router(version.fitted).route(gathered.corpus.vectors)
    is_outside = np.array([result.status == "out_of_scope" for result in results])
    rows = np.flatnonzero(is_outside | contained(gathered.members.keys, outside))
    selection = selection[contained(selection.ledger.keys, gathered.members.keys[rows])]
    found = _group(selection, version, progress) if len(rows) >= LEAST_LEAF_DOCUMENTS else []
    return Candidates(tree, version.number, len(rows), tuple(found))


def _suspects(connection: Connection, tree: str) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the documents that were filed as out of scope, and of those with no status."""
    outside, unknown = np.empty(0, DIGEST), np.empty(0, DIGEST)
    known = [unknown]
    for part in read_parts(connection, tree, -LATEST, LATEST):
        found = part["key"][part["status"] == STATUSES.index("out_of_scope")]
        outside = np.append(outside, found)[:MOST_READ]
        known.append(part["key"][part["status"] != NO_STATUS])
    filed = np.sort(np.append(np.concatenate(known), LATEST))
    for keys in newest_keys(connection, tree, EVERYTHING, (LATEST, LATEST), MOST_READ):
        unknown = np.append(unknown, keys[filed[filed.searchsorted(keys)] != keys])
        if len(unknown) >= MOST_READ:
            break
    return outside, unknown[:MOST_READ]


def _group(selection: Selection, version: LoadedVersion, progress: Progress) -> list[Candidate]:
    """The leaves of a tree that is built from these documents alone."""
    # Imported here, since a server that only routes never needs the builder.
    from topictree.routing.builder.build import build

    corpus = replace(gather_for(version, selection, progress).corpus, labels=())
    built = build(corpus, BuildOptions(), version.fitted.pipeline, progress=progress)
    typical_first = np.argsort(-built.filing.fits, kind="stable")
    candidates = []
    for number, leaf in enumerate(built.outline.leaves):
        rows = typical_first[built.filing.leaves[typical_first] == number]
        if len(rows) >= LEAST_LEAF_DOCUMENTS:
            ids = tuple(selection.ledger.ids[rows])
            examples = tuple(map(Example, ids, selection.texts(rows[:_EXAMPLES])))
            points = unit(unit(corpus.vectors[rows]) - version.fitted.centroids.space.centre)
            cohesion = (float(np.square(points.sum(axis=0)).sum()) / len(rows) - 1) / (
                len(rows) - 1
            )
            candidates.append(
                Candidate(leaf.name, leaf.keywords, len(rows), cohesion, examples, ids)
            )
    return sorted(candidates, key=lambda candidate: -candidate.documents * candidate.cohesion)
