"""Stored documents as a corpus, with the database as the cache of their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.corpus.gather import gather
from topictree.routing.corpus.memory import DocumentTable
from topictree.routing.digests import NO_VECTOR, positions
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.labels import Label
from topictree.routing.vectors.geometry import chunks
from topictree.service.documents.selection import Selection
from topictree.service.documents.staging import empty_vectors
from topictree.service.records import documents_count
from topictree.service.store.database import Database
from topictree.service.store.documents import check_unerased
from topictree.service.store.tables import vector_blocks
from topictree.service.store.vectors import (
    SUPPLIED,
    block_rows,
    copy_vectors,
    read_entries,
    tags,
    write_vectors,
)
from topictree.service.store.versions import Members


@dataclass(frozen=True)
class VectorSource:
    """How a version gets its vectors. Those supplied before `vectors_since` (an arrival) came from
    an earlier encoder and are not used.
    """

    pipeline: TextPipeline
    width: int
    vectors_since: int = 0


@dataclass(frozen=True)
class StoredCorpus:
    """`corpus` leaves out the `empty` documents, which cleaning left with no text. `embedded`
    counts the texts that the model had to read. `inputs` are the digests of the cleaned texts,
    or 0 where a vector was supplied. `pipeline` has the table that the effort called for.
    """

    corpus: Corpus
    members: Members
    inputs: np.ndarray
    embedded: int
    empty: int
    pipeline: TextPipeline


def gather_stored(
    selection: Selection,
    source: VectorSource,
    progress: Progress,
    executor: Executor = IN_PROCESS,
    effort: str | None = None,
) -> StoredCorpus:
    ledger, model = selection.ledger, source.pipeline.model
    gathered = gather(
        _StoredDocuments.of(selection, source),
        source.pipeline,
        source.width,
        _StoredEmbeddings(selection.database, selection.tree, model.key) if model else None,
        effort=effort,
        progress=progress,
        executor=executor,
    )
    usable = gathered.usable
    members = Members(
        ledger.keys[usable], ledger.text_digests[usable], ledger.vector_digests[usable]
    )
    empty = int((~usable).sum())
    return StoredCorpus(
        gathered.corpus, members, gathered.inputs, gathered.embedded, empty, gathered.pipeline
    )


def read_into_memory(selection: Selection, source: VectorSource) -> DocumentTable:
    """With the vectors that were supplied, and no embeddings."""
    stored = _StoredDocuments.of(selection, source)
    vectors = np.empty((len(selection), 0), np.float32)
    if stored.supplied.any():
        vectors = stored.matrix(source.width, silent)
    texts, labels = stored.texts(np.arange(len(selection))), list(stored.labels())
    return DocumentTable(stored.ids, texts, labels or [()] * len(texts), stored.supplied, vectors)


@dataclass(frozen=True)
class _StoredDocuments:
    selection: Selection
    supplied: np.ndarray

    @classmethod
    def of(cls, selection: Selection, source: VectorSource) -> "_StoredDocuments":
        ledger = selection.ledger
        current = ledger.arrivals >= source.vectors_since
        return cls(selection, (ledger.vector_digests != NO_VECTOR) & current)

    @property
    def ids(self) -> list[str]:
        return self.selection.ledger.ids.tolist()

    @property
    def keys(self) -> np.ndarray:
        """In their order, the database reads each page once."""
        return self.selection.ledger.keys

    def __getitem__(self, rows: np.ndarray) -> "_StoredDocuments":
        return _StoredDocuments(self.selection[rows], self.supplied[rows])

    def texts(self, rows: np.ndarray) -> list[str]:
        return self.selection.texts(rows)

    def labels(self) -> Sequence[Label]:
        return self.selection.labels()

    def matrix(self, width: int, progress: Progress) -> np.ndarray:
        vectors = _incoming_as_they_lie(self.selection, self.supplied)
        if vectors is None:
            vectors = empty_vectors(len(self.selection), width)
            _fill_supplied(vectors, self.selection, np.flatnonzero(self.supplied), progress)
        return vectors


def _incoming_as_they_lie(selection: Selection, supplied: np.ndarray) -> np.ndarray | None:
    """The import's own file of vectors, if that is the whole corpus, which spares a copy."""
    incoming = selection.incoming
    if incoming is None or incoming.vectors is None or not supplied.all():
        return None
    rows = _incoming_rows(selection)
    return incoming.vectors if np.array_equal(rows, np.arange(len(incoming.vectors))) else None


def _incoming_rows(selection: Selection) -> np.ndarray:
    """Each document's row among the import's vectors, or -1."""
    if selection.incoming is None:
        return selection.sources
    return np.append(selection.incoming.vector_rows, -1)[selection.sources]


def _fill_supplied(
    vectors: np.ndarray, selection: Selection, rows: np.ndarray, progress: Progress
) -> None:
    sources, width = _incoming_rows(selection), vectors.shape[1]
    arriving, stored = rows[sources[rows] >= 0], rows[sources[rows] < 0]
    if selection.incoming is not None and selection.incoming.vectors is not None:
        for start in range(0, len(arriving), block_rows(width)):
            part = arriving[start : start + block_rows(width)]
            vectors[part] = selection.incoming.vectors[sources[part]]
    if not len(stored):
        return
    progress("loading vectors")
    ledger, c = selection.ledger, vector_blocks.c
    with selection.database.read() as connection:
        entries = read_entries(
            connection, c.tree == selection.tree, c.source == SUPPLIED, c.width == width
        )
        found = positions(tags(ledger.keys[stored], ledger.vector_digests[stored]), entries.tags)
        if (found < 0).any():
            check_unerased(connection, selection.tree, ledger.keys)
            raise InvalidInput(
                f"No vector of {width} dimensions is stored for "
                f"{documents_count((found < 0).sum())}, such as "
                f"{ledger.ids[stored[found.argmin()]]!r}. Add them again, or make a fresh build.",
                "fresh",
            )
        copy_vectors(connection, entries[found], vectors, stored)


@dataclass(frozen=True)
class _StoredEmbeddings:
    """Every document owns a copy of its embedding, so that erasing one takes nothing from another.

    `source` is the model's key.
    """

    database: Database
    tree: str
    source: str

    def load(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """A document that owns no embedding copies one of the same text, from any tree."""
        with self.database.read() as connection:
            entries = read_entries(connection, vector_blocks.c.source == self.source)
            own = positions(tags(keys, inputs), entries.tags)
            found = np.where(own >= 0, own, positions(inputs, entries.digests))
            copy_vectors(connection, entries[found[found >= 0]], vectors, rows[found >= 0])
        copied = (found >= 0) & (own < 0)
        self.store(keys[copied], inputs[copied], vectors, rows[copied])
        return found >= 0

    def store(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> None:
        for part in chunks(len(rows), block_rows(vectors.shape[1])):
            with self.database.write(self.tree) as connection:
                block = vectors[rows[part]]
                write_vectors(connection, self.tree, self.source, keys[part], inputs[part], block)
