"""From selected documents to a corpus: supplied vectors, kept embeddings, and new ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.embedding.encoder import embed_shard, load_encoder
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import Executor
from topictree.routing.progress import Progress
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.service.documents.selection import Selection
from topictree.service.documents.staging import empty_vectors
from topictree.service.records import documents_count
from topictree.service.store.digests import DIGEST, NO_VECTOR, digest_texts, positions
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
from topictree.service.versions.publish import check_unerased

_TEXTS_AT_ONCE = 2048

# A shard is a second or two of embedding, which is all that an interrupted build loses. A text
# costs its characters, within these bounds: each has some overhead, and models stop reading.
_SHARD_COST = 200_000
_LEAST_COST, _MOST_COST = 100, 4000


@dataclass(frozen=True)
class Encoding:
    """How a version gets its vectors. Those supplied before `vectors_since` (an arrival) came from
    an earlier encoder and are not used.
    """

    pipeline: TextPipeline
    width: int
    vectors_since: int = 0


@dataclass(frozen=True)
class Gathered:
    """`corpus` leaves out the `empty` documents, which cleaning left with no text. `embedded`
    counts the texts that the model had to read. `inputs` are the digests of the cleaned texts,
    or 0 where a vector was supplied.
    """

    corpus: Corpus
    members: Members
    inputs: np.ndarray
    embedded: int
    empty: int


def gather(
    selection: Selection, encoding: Encoding, progress: Progress, executor: Executor
) -> Gathered:
    pipeline, ledger = encoding.pipeline, selection.ledger
    supplied = (ledger.vector_digests != NO_VECTOR) & (ledger.arrivals >= encoding.vectors_since)
    if pipeline.model is None and not supplied.all():
        raise InvalidInput(
            f"The tree has no model, and no vector for {documents_count((~supplied).sum())}. "
            "Supply vectors for all, or name the model with --model."
        )
    inputs, lengths = _read_inputs(selection, np.flatnonzero(~supplied), pipeline, progress)
    usable = supplied | (lengths > 0)
    if not usable.any():
        raise InvalidInput("None of the documents has any text to read.")
    if not usable.all():
        selection = selection[usable]
        supplied, inputs, lengths = supplied[usable], inputs[usable], lengths[usable]

    vectors = _incoming_as_they_lie(selection, supplied)
    embedded = 0
    if vectors is None:
        vectors = empty_vectors(len(selection), encoding.width)
        _fill_supplied(vectors, selection, np.flatnonzero(supplied), progress)
        if not supplied.all():
            filler = _Embeddings(vectors, selection, pipeline, inputs, progress)
            embedded = filler.fill(np.flatnonzero(~supplied), lengths, executor)

    ledger = selection.ledger
    members = Members(ledger.keys, ledger.text_digests, ledger.vector_digests)
    corpus = _corpus(selection, pipeline, vectors)
    return Gathered(corpus, members, inputs, embedded, int((~usable).sum()))


def _corpus(selection: Selection, pipeline: TextPipeline, vectors: np.ndarray) -> Corpus:
    def texts(rows: Sequence[int]) -> list[str]:
        return _cleaned(selection, np.asarray(rows, int), pipeline)

    def embed_phrases(phrases: Sequence[str]) -> np.ndarray:
        assert pipeline.model is not None
        return load_encoder(pipeline.model).encode(phrases).vectors

    ids = selection.ledger.ids.tolist()
    return Corpus(ids, vectors, texts, embed_phrases if pipeline.model else None)


def _cleaned(selection: Selection, rows: np.ndarray, pipeline: TextPipeline) -> list[str]:
    return [pipeline.clean(text) for text in selection.texts(rows)]


def _read_inputs(
    selection: Selection, rows: np.ndarray, pipeline: TextPipeline, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The digest and the length of what the model would be given, for those rows."""
    inputs, lengths = np.zeros(len(selection), DIGEST), np.zeros(len(selection), int)
    # In the order of the keys, the database reads each page once.
    rows = rows[np.argsort(selection.ledger.keys[rows])]
    for start in range(0, len(rows), _TEXTS_AT_ONCE):
        progress("cleaning", start, len(rows))
        part = rows[start : start + _TEXTS_AT_ONCE]
        texts = _cleaned(selection, part, pipeline)
        inputs[part], lengths[part] = digest_texts(texts), list(map(len, texts))
    return inputs, lengths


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
                f"{ledger.ids[stored[found.argmin()]]!r}. Add them again, or build with --fresh."
            )
        copy_vectors(connection, entries[found], vectors, stored)


@dataclass(frozen=True)
class _Embeddings:
    """Fills rows of `vectors`, and leaves every document the owner of a kept embedding."""

    vectors: np.ndarray
    selection: Selection
    pipeline: TextPipeline
    inputs: np.ndarray
    progress: Progress

    def fill(self, rows: np.ndarray, lengths: np.ndarray, executor: Executor) -> int:
        """Return how many texts had to be embedded."""
        owned, found = self._load(rows)
        missing = rows[~found]
        _, firsts, twins = np.unique(self.inputs[missing], return_index=True, return_inverse=True)
        self._embed(missing[firsts], lengths, executor)
        originals = missing[firsts][twins]
        copies = missing != originals
        self.vectors[missing[copies]] = self.vectors[originals[copies]]
        borrowers = np.concatenate([rows[found & ~owned], missing[copies]])
        step = block_rows(self.vectors.shape[1])
        for start in range(0, len(borrowers), step):
            self._keep(borrowers[start : start + step])
        return len(firsts)

    @property
    def _source(self) -> str:
        assert self.pipeline.model is not None
        return self.pipeline.model.key

    def _load(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row: whether it owns a kept embedding, and whether any tree has one for it."""
        self.progress("loading vectors")
        inputs = self.inputs[rows]
        with self.selection.database.read() as connection:
            entries = read_entries(connection, vector_blocks.c.source == self._source)
            own = positions(tags(self.selection.ledger.keys[rows], inputs), entries.tags)
            found = np.where(own >= 0, own, positions(inputs, entries.digests))
            copy_vectors(connection, entries[found[found >= 0]], self.vectors, rows[found >= 0])
        return own >= 0, found >= 0

    def _embed(self, rows: np.ndarray, lengths: np.ndarray, executor: Executor) -> None:
        if not len(rows):
            return
        # Texts of one length pad each other least.
        rows = rows[np.argsort(lengths[rows], kind="stable")]
        shard_numbers = lengths[rows].clip(_LEAST_COST, _MOST_COST).cumsum() // _SHARD_COST
        shards = np.split(rows, np.flatnonzero(np.diff(shard_numbers)) + 1)
        texts = (_cleaned(self.selection, shard, self.pipeline) for shard in shards)
        done = 0
        self.progress("embedding", done, len(rows))
        assert self.pipeline.model is not None
        results = executor.map(embed_shard, self.pipeline.model, texts)
        for shard, result in zip(shards, results, strict=True):
            self.vectors[shard] = result.vectors
            self._keep(shard)
            done += len(shard)
            self.progress("embedding", done, len(rows))

    def _keep(self, rows: np.ndarray) -> None:
        tree, owners = self.selection.tree, self.selection.ledger.keys[rows]
        with self.selection.database.write(tree) as connection:
            write_vectors(
                connection, tree, self._source, owners, self.inputs[rows], self.vectors[rows]
            )
