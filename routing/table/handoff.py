"""When a version takes the table's answer, and when it hands the document to the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from topictree.routing.table.table import Prediction, find, text_hashes

# The table is never taken to be exact, nor so far off that nothing is left of its vector.
COSINES, SHRINKAGES = (0.2, 0.98), (0.2, 1.0)
# A document with more of its tokens unfitted is unlike those that the table was tested on.
MOST_UNKNOWN = 1 / 3


@dataclass(frozen=True)
class Handoff:
    """Two linear regressions on `signs_of_error`. `cosine_weights` predict how close the table's
    vector is to the model's in the tree's space. It lacks what is peculiar to a text, and so lies
    nearer to the centroids: `shrinkage_weights` predict the factor that undoes this, so that
    confidence and typicality keep their meaning.

    The table answers where its lead over the next leaf (in log odds) and its fit above the
    out-of-scope threshold are at least `least_lead` and `least_clearance` times its likely error.
    `exceptions` are sorted 32-bit hashes of the corpus's texts that it would still file otherwise.

    Of `held_out` texts, it answered the `share`, and `agreement` got the leaf that the model gives.
    """

    cosine_weights: tuple[float, ...] = ()
    shrinkage_weights: tuple[float, ...] = ()
    least_lead: float = 0.0
    least_clearance: float = 0.0
    share: float = 1.0
    agreement: float = 1.0
    held_out: int = 0
    exceptions: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    def error_and_shrinkage(self, prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
        """The error is the sine of the likely angle to the model's vector."""
        weights = np.array([self.cosine_weights, self.shrinkage_weights]).T[..., None]
        # Not a matrix product, whose rounding may depend on the batch.
        terms = zip(weights, signs_of_error(prediction), strict=True)
        cosines, shrinkages = reduce(np.add, (weight * sign for weight, sign in terms))
        return np.sqrt(1 - cosines.clip(*COSINES) ** 2), shrinkages.clip(*SHRINKAGES)

    def is_exception(self, texts: Sequence[str]) -> np.ndarray:
        return find(self.exceptions, short_hashes(texts))[1]

    def without_texts(self, texts: Sequence[str], lost: int = 0) -> "Handoff":
        """Any exception may be that of one of the `lost` texts, which can no longer be read."""
        kept = self.exceptions[:0] if lost else np.setdiff1d(self.exceptions, short_hashes(texts))
        return replace(self, exceptions=kept)


def signs_of_error(prediction: Prediction) -> list[np.ndarray]:
    """What tells how far the table is from the model. Stored weights follow this order."""
    return [
        np.ones(len(prediction.lengths)),
        prediction.unknown_tokens,
        prediction.unknown_pairs,
        prediction.lengths**-0.5,
        np.log(np.maximum(prediction.strengths * np.sqrt(prediction.lengths), 1e-6)),
    ]


def short_hashes(texts: Sequence[str]) -> np.ndarray:
    return (text_hashes(texts) >> np.uint64(32)).astype(np.uint32)
