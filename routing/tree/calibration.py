"""What turns a version's scores into confidence, typicality and a status."""

import math
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class LabelCheck:
    """What cross-validation showed of the labels with this `digest`, on so many distinct documents.

    `accuracy` is that on the `held_out` labels. With a precision target, `bars` has the confidence
    that a label needs, for each head of the scorer.
    """

    digest: str = ""
    documents: int = 0
    bars: tuple[float, ...] = ()
    accuracy: float | None = None
    held_out: int = 0


@dataclass(frozen=True)
class Calibration:
    """A document's fit is its greatest cosine to a centroid or to one of the `landmarks`, which
    are unit rows of the scorer's space. `fit_quantiles` rises: the fits of held-out documents at
    evenly spaced ranks.

    A leaf is sure when its confidence is `least_confidence` or more, and `least_lead` times that
    of the next leaf. So is a label, unless `labels` has bars.
    """

    temperature: float
    landmarks: np.ndarray
    fit_quantiles: np.ndarray
    out_of_scope_below: float
    least_confidence: float = 0.25
    least_lead: float = 1.5
    labels: LabelCheck = field(default_factory=LabelCheck)


def leaf_weights(scores: np.ndarray, best: np.ndarray, temperature: float) -> np.ndarray:
    """Softmax short of its division. It overwrites `scores`."""
    scores -= best[:, None]
    scores *= np.float32(1 / temperature)
    return np.exp(scores, out=scores)


def labels_needed(precision: float) -> int:
    """The rule of three: with fewer, even labels that are all right do not show the precision."""
    return math.ceil(round(3 / (1 - precision), 6))
