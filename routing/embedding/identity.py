"""What a version records of its model."""

from collections.abc import Mapping
from dataclasses import dataclass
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
# A server may run in low precision, and answer a little differently from batch to batch.
API_TOLERANCE = 0.1

# How the names of models that are not loaded from files begin.
API = "api:"
OBJECT = "python:"


@dataclass(frozen=True)
class ModelIdentity:
    """`name` is a hub name or an absolute folder. `revision` is the hub's commit, or for a folder
    the `digest`, which covers the weights, vocabulary, pooling, prompt and window.

    An endpoint's model is named `api:NAME` and a user's object `python:CLASS`. Their digest is of
    the probes' embeddings. `prefix` is put before each window, and is not in the fingerprint.
    """

    name: str
    revision: str
    width: int
    fingerprint: tuple[float, ...]
    digest: str = ""
    max_tokens: int = MAX_TOKENS
    prefix: str = ""

    @property
    def key(self) -> str:
        """Equal where a cleaned text gets the same vector, wherever the model is kept."""
        reading = f"{self.digest or self.revision}:{self.max_tokens}{self.prefix}"
        return sha256(reading.encode()).hexdigest()[:32]

    def same_model(self, other: "ModelIdentity") -> bool:
        """Whether the two embed alike, whatever they are called."""
        return self.prefix == other.prefix and self.same_weights(other)

    def same_weights(self, other: "ModelIdentity") -> bool:
        return self.width == other.width and self.agrees_with(other.fingerprint)

    def agrees_with(self, fingerprint: tuple[float, ...]) -> bool:
        """`fingerprint` may be that of the first probes alone."""
        own = self.fingerprint[: len(fingerprint)]
        tolerance = API_TOLERANCE if self.name.startswith(API) else FINGERPRINT_TOLERANCE
        return len(own) == len(fingerprint) and bool(
            np.linalg.norm(np.subtract(own, fingerprint)) <= tolerance * np.linalg.norm(own)
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "revision": self.revision,
            "width": self.width,
            "fingerprint": list(self.fingerprint),
            "digest": self.digest,
            "max_tokens": self.max_tokens,
        } | ({"prefix": self.prefix} if self.prefix else {})

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ModelIdentity":
        return cls(**{**fields, "fingerprint": tuple(fields["fingerprint"])})


def fingerprint(probe_vectors: np.ndarray) -> tuple[float, ...]:
    """Evenly spaced coordinates of the unit embeddings of `PROBES`."""
    columns = np.linspace(0, probe_vectors.shape[1] - 1, FINGERPRINT_COORDINATES).astype(int)
    return tuple(round(float(value), 5) for value in probe_vectors[:, columns].ravel())
