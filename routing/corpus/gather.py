"""From documents to a corpus: clean the texts, and embed each distinct one that no cache holds.

The library, the service and `compare` all come this way, so the same texts get the same vectors to
the bit, in whatever order they are given.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Protocol, Self

import numpy as np

from topictree.routing.corpus.cleaned import CleanedTexts
from topictree.routing.corpus.low_effort import lone_table, read_by_table
from topictree.routing.digests import DIGEST, digest_texts
from topictree.routing.embedding.encoder import embed_shard
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.text.pipeline import SAMPLE_SIZE, TextPipeline
from topictree.routing.tree.corpus import Corpus, first_rows, vector_hashes
from topictree.routing.tree.labels import Label
from topictree.routing.vectors.geometry import chunks

_TEXTS_AT_ONCE = 2048

# A shard is a second or two of embedding, which is all that an interrupted build loses. A text
# costs its characters, within these bounds: each has some overhead, and models stop reading.
_SHARD_COST = 200_000
_LEAST_COST, _MOST_COST = 100, 4000


class DocumentSource(Protocol):
    """Documents by row, in memory or in a database."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def keys(self) -> np.ndarray:
        """A number for each document, by which a cache knows it. Texts are read in this order."""

    @property
    def supplied(self) -> np.ndarray:
        """For each document, whether it came with a vector."""

    def __getitem__(self, rows: np.ndarray) -> Self: ...

    def texts(self, rows: np.ndarray) -> list[str]:
        """As they were given, not cleaned."""

    def labels(self) -> Sequence[Label]:
        """One for each document, or none at all."""

    def matrix(self, width: int, progress: Progress) -> np.ndarray:
        """(documents, width) with the supplied rows filled. The others can be written to."""


class EmbeddingCache(Protocol):
    """One model's embeddings, by the digests of the cleaned texts. `keys` are their documents'."""

    def load(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Copy those that it holds into their `rows` of `vectors`, and say which it held."""

    def store(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> None:
        """Keep those `rows` of `vectors`."""


@dataclass(frozen=True)
class Gathered:
    """`corpus` holds the documents that are `usable`: cleaning left the others with no text.

    `inputs` are the digests of its cleaned texts, or 0 where a vector was supplied. `embedded`
    counts the texts that the model had to read. `pipeline` is the one that was given, unless the
    effort called for another table.
    """

    corpus: Corpus
    usable: np.ndarray
    inputs: np.ndarray
    embedded: int
    pipeline: TextPipeline


def planning_sample(
    text_digests: np.ndarray, texts: Callable[[np.ndarray], list[str]]
) -> Iterator[str]:
    """The texts to plan a pipeline from, each with all its copies, whatever their ids and order."""
    _, rows, copies = np.unique(text_digests, return_index=True, return_counts=True)
    for text, count in zip(texts(rows[:SAMPLE_SIZE]), copies.tolist(), strict=False):
        yield from repeat(text, count)


def gather(
    documents: DocumentSource,
    pipeline: TextPipeline,
    width: int,
    cache: EmbeddingCache | None = None,
    *,
    effort: str | None = None,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Gathered:
    """A build gives its `effort`. With none, texts are read as the pipeline stands."""
    model, lacking = pipeline.model, int((~documents.supplied).sum())
    if model is None and lacking:
        raise InvalidInput(
            f"The tree has no model, and no vector for {lacking:,} document{'s' * (lacking > 1)}. "
            "Supply vectors for all, or name the model that made them."
        )
    cleaned = CleanedTexts(len(documents.keys), documents.texts, pipeline.clean)
    inputs, lengths = _read_inputs(documents, cleaned, progress)
    usable = documents.supplied | (lengths > 0)
    if not usable.any():
        raise InvalidInput("None of the documents has any text to read.")
    places = np.flatnonzero(usable)
    if not usable.all():
        documents, inputs, lengths = documents[usable], inputs[usable], lengths[usable]

    def texts(rows: Sequence[int] | np.ndarray) -> list[str]:
        return cleaned(places[np.asarray(rows, int)])

    vectors, keys, embedded = documents.matrix(width, progress), documents.keys, 0
    unread = np.flatnonzero(~documents.supplied)

    def keep(rows: np.ndarray) -> None:
        if cache is not None:
            cache.store(keys[rows], inputs[rows], vectors, rows)

    def embed(missing: np.ndarray) -> None:
        nonlocal embedded
        if cache is not None and len(missing):
            progress("loading vectors")
            missing = missing[~cache.load(keys[missing], inputs[missing], vectors, missing)]
        if model is None or not len(missing):
            return
        _, firsts, twins = np.unique(inputs[missing], return_index=True, return_inverse=True)
        shards, embedded = _shards(missing[firsts], lengths), embedded + len(firsts)
        for shard in _embed(model, shards, texts, vectors, progress, executor):
            keep(shard)
        originals = missing[firsts][twins]
        copies = missing != originals
        vectors[missing[copies]] = vectors[originals[copies]]
        keep(missing[copies])

    def embed_sample(rows: np.ndarray) -> np.ndarray:
        embed(rows[~documents.supplied[rows]])
        return np.asarray(vectors[rows])

    sample = sample_rows = None
    if effort == "low" and model:
        hashes = inputs.view(np.uint64)
        if documents.supplied.any():
            hashes = np.where(documents.supplied, vector_hashes(vectors), hashes)
        distinct = first_rows(hashes)
        table, sample, sample_rows = lone_table(pipeline, distinct, texts, embed_sample, progress)
        pipeline = pipeline.with_table(table)
    elif effort and pipeline.lone_table:
        pipeline = pipeline.with_table(None)

    if pipeline.lone_table:
        # Supplied vectors may lie in the user's own array or file.
        vectors = np.array(vectors) if documents.supplied.any() else vectors
        read_by_table(pipeline.lone_table, np.argsort(keys), texts, vectors, progress)
    else:
        embed(unread)
    corpus = Corpus(
        documents.ids,
        vectors,
        texts,
        pipeline.embed if model else None,
        documents.labels(),
        sample=sample,
        sample_rows=sample_rows,
    )
    return Gathered(corpus, usable, inputs, embedded, pipeline)


def _read_inputs(
    documents: DocumentSource, cleaned: CleanedTexts, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The digest and the length of what the model would be given; 0 where a vector was supplied."""
    keys = documents.keys
    inputs, lengths = np.zeros(len(keys), DIGEST), np.zeros(len(keys), int)
    rows = np.flatnonzero(~documents.supplied)
    rows = rows[np.argsort(keys[rows])]
    for chunk in chunks(len(rows), _TEXTS_AT_ONCE):
        progress("cleaning", chunk.start, len(rows))
        texts = cleaned(rows[chunk])
        inputs[rows[chunk]], lengths[rows[chunk]] = digest_texts(texts), list(map(len, texts))
    return inputs, lengths


def _shards(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Texts of one length pad each other least. A text's batch can change its last bits, so the
    `rows` come in the order of their digests, which settles ties.
    """
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    numbers = lengths[rows].clip(_LEAST_COST, _MOST_COST).cumsum() // _SHARD_COST
    return np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)


def _embed(
    model: ModelIdentity,
    shards: list[np.ndarray],
    texts: Callable[[np.ndarray], list[str]],
    vectors: np.ndarray,
    progress: Progress,
    executor: Executor,
) -> Iterator[np.ndarray]:
    """Fill the shards' rows of `vectors`, and yield each shard once it is filled."""
    done, total = 0, sum(map(len, shards))
    progress("embedding", done, total)
    results = executor.map(embed_shard, model, map(texts, shards))
    for shard, result in zip(shards, results, strict=True):
        vectors[shard] = result.vectors
        yield shard
        done += len(shard)
        progress("embedding", done, total)
