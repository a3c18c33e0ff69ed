"""The bounded sample that retraining works from, whatever the size of the corpus."""

from dataclasses import dataclass

import numpy as np

from routing.topics.corpus import Corpus
from routing.topics.distinct import first_rows
from routing.topics.geometry import members_of, take
from routing.topics.scoring import Space

# Up to this many known documents are read, shared out so that small leaves are read whole.
KNOWN_DOCUMENTS = 24_000
# However many leaves there are, this many documents place one well enough.
LEAST_PER_LEAF = 40
# New documents are sampled apart, so that a night's few are all read among a million old ones.
NEW_DOCUMENTS = 12_000


@dataclass(frozen=True)
class Survey:
    """Distinct documents, in an order that the corpus's own does not touch.

    `points` are unit rows of a space. `weights` say how many distinct documents of the corpus each
    stands for. `known` is each one's leaf number in the version before, or -1.
    """

    rows: np.ndarray
    points: np.ndarray
    weights: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, known: np.ndarray, space: Space) -> "Survey":
        old = np.flatnonzero(known >= 0)
        old = old[np.argsort(known[old], kind="stable")]
        old = old[first_rows(corpus.hashes[old])]
        new = np.flatnonzero(known < 0)
        new = new[first_rows(corpus.hashes[new])]
        new = new[~np.isin(corpus.hashes[new], corpus.hashes[old], assume_unique=True)]

        leaves = [old[members] for members in members_of(known[old], int(known.max()) + 1)]
        quota = _quota(np.array([len(rows) for rows in leaves]))
        strata = [(rows, quota) for rows in leaves] + [(new, NEW_DOCUMENTS)]
        rows = np.concatenate([rows[:most] for rows, most in strata])
        weights = np.concatenate(
            [np.full(len(rows[:most]), max(1, len(rows) / most)) for rows, most in strata]
        )
        order = np.argsort(corpus.hashes[rows])
        rows, weights = rows[order], weights[order]
        return cls(rows, space.project(take(corpus.vectors, rows)), weights, known[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def documents(self) -> float:
        return float(self.weights.sum())

    def only(self, chosen: np.ndarray) -> "Survey":
        return Survey(
            self.rows[chosen], self.points[chosen], self.weights[chosen], self.known[chosen]
        )


def _quota(sizes: np.ndarray) -> int:
    """The most that can be read from each leaf within the budget."""
    sizes = np.sort(sizes)
    smaller = np.cumsum(sizes) - sizes
    even_shares = (KNOWN_DOCUMENTS - smaller) // np.arange(len(sizes), 0, -1)
    return max(LEAST_PER_LEAF, int(even_shares.max()))
