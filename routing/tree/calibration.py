"""What turns a version's scores into confidence, typicality and a status."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Calibration:
    """A document's fit is its greatest cosine to a centroid or to one of the `landmarks`, which
    are unit rows of the scorer's space. `fit_quantiles` rises: the fits of held-out documents at
    evenly spaced ranks.

    A leaf is sure when its confidence is `least_confidence` or more, and `least_lead` times that
    of the next leaf. So is a label, unless a precision was asked for: then it needs the
    confidence in `label_bars`, which has one for each head of the scorer. `accuracy` is that on
    the `held_out` labels of cross-validation.
    """

    temperature: float
    landmarks: np.ndarray
    fit_quantiles: np.ndarray
    out_of_scope_below: float
    least_confidence: float = 0.25
    least_lead: float = 1.5
    label_bars: tuple[float, ...] = ()
    accuracy: float | None = None
    held_out: int = 0


def leaf_weights(scores: np.ndarray, best: np.ndarray, temperature: float) -> np.ndarray:
    """Softmax short of its division. It overwrites `scores`."""
    scores -= best[:, None]
    scores *= np.float32(1 / temperature)
    return np.exp(scores, out=scores)
