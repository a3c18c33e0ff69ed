"""A tree with its history and the documents that it filed: what a tree file holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO, get_args

import numpy as np

from topictree.routing.corpus.memory import DocumentTable, EarlierEmbeddings
from topictree.routing.digests import DIGEST
from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import tidy
from topictree.routing.library.details import Details
from topictree.routing.library.validation import Malformed, check_topic_ids, check_tree, require
from topictree.routing.tree import serialization
from topictree.routing.tree.file import read_archive, write_archive
from topictree.routing.tree.labels import as_label
from topictree.routing.tree.lineage import Change, ChangeKind
from topictree.routing.tree.serialization import Arrays
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import faults_in


@dataclass(frozen=True)
class Snapshot:
    """`lineage` is every change so far, oldest first, and `taken` every topic id ever used.

    `ids` and the digests go row for row with the tree's filing; a document that is gone has the id
    "". `order` has the digest of the id of each row that the user gave, or 0 for a blank one.
    `documents` is None unless the texts came along. `embeddings` are never written.
    """

    tree: Tree
    lineage: tuple[Change, ...]
    taken: frozenset[str]
    ids: Sequence[str]
    text_digests: np.ndarray
    vector_digests: np.ndarray
    order: np.ndarray
    documents: DocumentTable | None = None
    embeddings: EarlierEmbeddings | None = None
    details: Details = field(default_factory=Details)


def write_snapshot(stream: BinaryIO, snapshot: Snapshot) -> None:
    tree, documents = snapshot.tree, snapshot.documents
    values: dict[str, Any] = {
        "topics": serialization.topics_of(tree.outline),
        "settings": serialization.settings_of(tree),
        "lineage": [change.to_json() for change in snapshot.lineage],
        "taken": sorted(snapshot.taken),
        "columns": snapshot.details.columns,
    }
    groups = {
        "tree": serialization.arrays_of(tree),
        "filing": serialization.filing_arrays_of(tree),
        "members": {
            "ids": _packed(snapshot.ids),
            "text_digests": snapshot.text_digests,
            "vector_digests": snapshot.vector_digests,
            "order": snapshot.order,
        },
    }
    if documents is not None:
        numbers = {label: n for n, label in enumerate(dict.fromkeys(documents.row_labels))}
        values["labels"] = list(numbers)
        groups["documents"] = {
            "ids": _packed(documents.ids),
            "texts": _packed(documents.raw_texts),
            "labels": np.array([numbers[label] for label in documents.row_labels], np.int32),
            "dates": snapshot.details.dates_of(documents.ids),
            "fields": _packed(snapshot.details.fields_of(documents.ids)),
            "supplied": documents.supplied,
            "vectors": np.where(documents.supplied[:, None], documents.vectors, np.float32(0)),
        }
    arrays = {f"{group}/{name}": a for group, some in groups.items() for name, a in some.items()}
    write_archive(stream, values, arrays)


def load_snapshot(path: Path) -> Snapshot:
    try:
        with path.open("rb") as stream:
            return read_snapshot(stream, str(path))
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror or error}.") from None


def read_snapshot(stream: BinaryIO, name: str) -> Snapshot:
    """Checked throughout, with no model loaded. `name` starts the sentence that refuses it."""
    values, arrays = read_archive(stream, name)
    try:
        return _snapshot(values, arrays)
    except Malformed as part:
        raise InvalidInput(f"{name} is not a sound tree: there is a fault in its {part}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise InvalidInput(f"{name} is not a sound tree: its parts do not fit together.") from None


def _snapshot(values: Any, arrays: Arrays) -> Snapshot:
    def group(name: str) -> dict[str, np.ndarray]:
        prefix = f"{name}/"
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    outline, filing = serialization.outline_from(values["topics"]), group("filing")
    tree = replace(
        serialization.tree_from(outline, values["settings"], group("tree")),
        filing=serialization.filing_from(filing),
        dendrogram=serialization.dendrogram_from(filing),
    )
    check_tree(tree)
    # A file must not be what has its reader's documents sent to a language model.
    tree = replace(tree, options=replace(tree.options, names="terms"))

    lineage = tuple(
        Change(change["kind"], change["topic"], tuple(change["successors"]))
        for change in values["lineage"]
    )
    require(all(change.kind in get_args(ChangeKind) for change in lineage), "lineage")
    named = (topic for change in lineage for topic in (change.topic, *change.successors))
    taken = frozenset({*values["taken"], *named, *outline.by_id})
    check_topic_ids(taken)

    members = group("members")
    ids = _unpacked(members["ids"], len(tree.filing.leaves))
    digests = [members[name] for name in ("text_digests", "vector_digests", "order")]
    require(all(array.dtype == DIGEST and array.ndim == 1 for array in digests), "documents")
    require(len(ids) == len(digests[0]) == len(digests[1]), "documents")
    snapshot = Snapshot(tree, lineage, taken, ids, digests[0], digests[1], digests[2])
    if "labels" not in values:
        return replace(snapshot, details=Details.checked(values["columns"], (), digests[2][:0], ()))
    given = group("documents")
    documents = _documents(values["labels"], given, tree)
    fields = _unpacked(given["fields"], len(documents))
    details = Details.checked(values["columns"], documents.ids, given["dates"], fields)
    return replace(snapshot, documents=documents, details=details)


def _documents(labels: list[Any], arrays: Arrays, tree: Tree) -> DocumentTable:
    known, width = list(map(as_label, labels)), tree.centroids.space.width
    supplied, vectors = arrays["supplied"], arrays["vectors"]
    require(len(supplied) <= len(tree.filing.leaves), "documents")
    ids, texts = (_unpacked(arrays[name], len(supplied)) for name in ("ids", "texts"))
    require(len(set(ids) - {""}) == len(ids) == len(arrays["labels"]), "documents")
    require(supplied.dtype == bool and supplied.shape == (len(ids),), "documents")
    require(vectors.dtype == np.float32, "vectors")
    require(vectors.shape == (len(ids), width if supplied.any() else 0), "vectors")
    require(not supplied[list(faults_in(vectors))].any(), "vectors")
    row_labels = [known[number] for number in arrays["labels"].tolist()]
    documents = DocumentTable(ids, list(map(tidy, texts)), row_labels, supplied, vectors)
    require(documents.filled.all(), "documents")
    return documents


def _packed(strings: Sequence[str]) -> np.ndarray:
    """Each in UTF-8 with a NUL after it, which no id or tidy text holds."""
    return np.frombuffer("".join(f"{each}\0" for each in strings).encode(), np.uint8)


def _unpacked(array: np.ndarray, count: int) -> list[str]:
    packed = array.tobytes()
    require(packed.count(0) == count, "documents")
    return packed.decode().split("\0")[:count]
