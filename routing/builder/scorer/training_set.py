"""The rows that a scorer learns from: their points, their terms and their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from topictree.routing.builder.smoothing import neighbour_graph, principal
from topictree.routing.builder.word_vectors import with_wording
from topictree.routing.tree.scorer import LEAST_TERM_DOCUMENTS
from topictree.routing.tree.terms import Terms
from topictree.routing.vectors.geometry import chunks, for_each_run

# The neighbour graph is quadratic, so it has this many rows at most.
GRAPH_ROWS = 24_000
# Terms times classes. The commonest terms are kept, and this bounds a version at 8 MB of them.
TERM_WEIGHTS = 4_000_000
# A term's value is its inverse document frequency over this, which puts a text near unit length.
USUAL_RARITY = 5.0
# A neighbour counts e times as much for each 1 / this that its cosine is higher.
CLOSENESS = 8.0
_ROWS_A_THREAD = 2048


@dataclass(frozen=True)
class Vocabulary:
    """Sorted hashes, how many texts hold each, and the inverse document frequency of each."""

    hashes: np.ndarray
    documents: np.ndarray
    rarities: np.ndarray


@dataclass(frozen=True)
class TrainingSet:
    """`points` are unit rows of the tree's space, in random order. `terms` is their TF-IDF."""

    points: np.ndarray
    texts: Sequence[str]
    vocabulary: Vocabulary
    terms: csr_array

    @classmethod
    def of(
        cls, points: np.ndarray, texts: Sequence[str], classes: int, known: np.ndarray | None = None
    ) -> "TrainingSet":
        """The `known` terms stay in the vocabulary, however many others are commoner. With no
        `classes`, no term is read.
        """
        terms = Terms.of(texts if classes else [""] * len(texts))
        hashes, counts = np.unique(terms.hashes, return_counts=True)
        hashes = hashes[counts >= LEAST_TERM_DOCUMENTS]
        # One text can come with several vectors, and still counts once.
        first = np.zeros(len(texts), bool)
        first[list({text: row for row, text in enumerate(texts)}.values())] = True
        rows, places = terms.among(hashes)
        documents = np.bincount(places[first[rows]], minlength=len(hashes))
        claims = documents + len(texts) * np.isin(hashes, [] if known is None else known)
        claims[documents < LEAST_TERM_DOCUMENTS] = 0
        kept = np.argsort(-claims, kind="stable")[: TERM_WEIGHTS // max(classes, 1)]
        kept = np.sort(kept[claims[kept] > 0])
        rarities = (np.log(1 + len(texts) / documents[kept]) / USUAL_RARITY).astype(np.float32)
        matrix = csr_array((terms.scales[rows], (rows, places)), shape=(len(texts), len(hashes)))
        weighted = csr_array(matrix[:, kept] @ diags_array(rarities), dtype=np.float32)
        vocabulary = Vocabulary(hashes[kept], documents[kept].astype(np.int32), rarities)
        return cls(points, texts, vocabulary, weighted)

    def __len__(self) -> int:
        return len(self.points)

    def neighbours_means(self, values: np.ndarray) -> np.ndarray:
        """For each row, the weighted mean of its neighbours' rows of `values`."""
        graph, means = self.graph, np.empty_like(values)

        def fill(rows: slice) -> None:
            means[rows] = graph[rows] @ values

        for_each_run(fill, chunks(len(values), _ROWS_A_THREAD), values.shape[1])
        return means

    @cached_property
    def graph(self) -> csr_array:
        """Each row sums to 1, or to 0 if it has no neighbours."""
        links = neighbour_graph(principal(with_wording(self.points, self.texts))).tocoo()
        cosines = np.concatenate(
            [
                np.einsum("ij,ij->i", self.points[rows], self.points[columns])
                for rows, columns in zip(
                    np.array_split(links.row, 64), np.array_split(links.col, 64), strict=True
                )
            ]
        )
        weights = np.exp(np.float32(CLOSENESS) * cosines)
        weights /= np.bincount(links.row, weights, len(self))[links.row].astype(np.float32)
        return csr_array((weights, (links.row, links.col)), shape=links.shape)
