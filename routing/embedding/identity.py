"""What a version records of its model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import numpy as np

# The cap on reading: about 800 English words, four windows of the default model.
MAX_TOKENS = 1024

# Stored versions hold the embeddings of these, so they must never change. The last is longer than
# most models' window, and so tells apart two models that differ only in how far they read.
PROBES = (
    "My card has not arrived yet.",
    "Quarterly profits rose by 12%, the BANK said on Tuesday",
    "Wir beweisen eine obere Schranke für planare Graphen. 明日の天気は？",
    "The river runs past the old mill. " * 20 + "Install the driver and restart. " * 70,
)
FINGERPRINT_COORDINATES = 32
# Relative distance between fingerprints. Another processor moves one by 0.00001 and half precision
# by about 0.003, while even related models lie further apart than 0.1.
FINGERPRINT_TOLERANCE = 0.02


@dataclass(frozen=True)
class ModelIdentity:
    """`name` is a hub name or an absolute folder. `revision` is the hub's commit, or for a folder
    the `digest`, which covers the weights, vocabulary, pooling, prompt and window.
    """

    name: str
    revision: str
    width: int
    fingerprint: tuple[float, ...]
    digest: str = ""
    max_tokens: int = MAX_TOKENS

    @property
    def key(self) -> str:
        """Equal where a cleaned text gets the same vector, wherever the model is kept."""
        return sha256(f"{self.digest or self.revision}:{self.max_tokens}".encode()).hexdigest()[:32]

    def same_model(self, other: "ModelIdentity") -> bool:
        """Whether the two embed alike, whatever they are called."""
        return self.width == other.width and self.agrees_with(other.fingerprint)

    def agrees_with(self, fingerprint: tuple[float, ...]) -> bool:
        distance = np.linalg.norm(np.subtract(self.fingerprint, fingerprint))
        return bool(distance <= FINGERPRINT_TOLERANCE * np.linalg.norm(self.fingerprint))

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "fingerprint": list(self.fingerprint)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ModelIdentity":
        return cls(**{**fields, "fingerprint": tuple(fields["fingerprint"])})


def fingerprint(probe_vectors: np.ndarray) -> tuple[float, ...]:
    """Evenly spaced coordinates of the unit embeddings of `PROBES`."""
    columns = np.linspace(0, probe_vectors.shape[1] - 1, FINGERPRINT_COORDINATES).astype(int)
    return tuple(round(float(value), 5) for value in probe_vectors[:, columns].ravel())
