"""Models that are not loaded from files: a user's object, or one behind an HTTP endpoint."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from topictree.routing.embedding.identity import (
    API,
    FINGERPRINT_COORDINATES,
    MAX_TOKENS,
    OBJECT,
    PROBES,
    ModelIdentity,
    fingerprint,
)
from topictree.routing.embedding.sources import another_model, cannot_load
from topictree.routing.embedding.vocabulary import input_embeddings
from topictree.routing.embedding.windows import Splitter
from topictree.routing.errors import InvalidInput, Unavailable

# Words in a window for an endpoint. Prose of this length fits the 512 tokens that most open
# models read, and past which some servers cut a text without saying so.
API_WINDOW_WORDS = MAX_TOKENS // 3


class ExternalModel:
    """Such a model can change while it is in use, so the first probe goes along with each call."""

    def __init__(
        self,
        name: str,
        encode: Callable[[list[str]], Any],
        splitter: Splitter,
        prompt: str = "",
        network: Any = None,
    ) -> None:
        self._name, self._encode, self._network = name, encode, network
        self.splitter, self.prompt = splitter, prompt
        probes = self._unit_vectors(list(PROBES))
        digest = sha256(name.encode() + probes.tobytes()).hexdigest()
        self._is_sparse = np.count_nonzero(probes) < probes.size / 2
        # A bag of words may know no word of the probes, and they then say little of which it is.
        recognisable = probes.any(axis=1).all()
        revision = digest if recognisable else f"{digest}-{len(_objects)}"
        self.identity = ModelIdentity(
            name, revision, probes.shape[1], self._fingerprint(probes), revision
        )

    def embed(self, windows: Sequence[str]) -> np.ndarray:
        vectors = self._unit_vectors([*windows, PROBES[0]])
        same_width = vectors.shape[1] == self.identity.width
        if not (same_width and self.identity.agrees_with(self._fingerprint(vectors[-1:]))):
            raise Unavailable(another_model(self._name))
        return vectors[:-1]

    def input_embeddings(self) -> np.ndarray:
        return input_embeddings(self._network)

    def _unit_vectors(self, texts: list[str]) -> np.ndarray:
        output = self._encode(texts)
        try:
            vectors = np.asarray(output, np.float64)
        except (TypeError, ValueError):
            vectors = np.empty(0)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise Unavailable(f"The model {self._name!r} did not give one vector for each text.")
        if not np.isfinite(vectors).all():
            raise Unavailable(f"The model {self._name!r} gave NaN or infinity in an embedding.")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return (vectors / np.where(lengths, lengths, 1)).astype(np.float32)

    def _fingerprint(self, vectors: np.ndarray) -> tuple[float, ...]:
        if self._is_sparse:
            # A few coordinates would all be zero, so each column is added into one that is kept.
            vectors = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % FINGERPRINT_COORDINATES)))
            vectors = vectors.reshape(len(vectors), -1, FINGERPRINT_COORDINATES).sum(axis=1)
        return fingerprint(vectors)


def connect(name: str, recorded: ModelIdentity | None = None) -> ExternalModel:
    """The model `api:NAME` as the endpoint serves it now, which must be the `recorded` one."""
    from topictree.routing.embedding.api import EmbeddingsApi

    if not name.removeprefix(API).strip() or not name.isprintable():
        raise cannot_load(name, f"the endpoint's name for a model must follow {API!r}")
    api = EmbeddingsApi(name.removeprefix(API))
    model = ExternalModel(name, api.encode, Splitter.by_words(API_WINDOW_WORDS))
    if recorded and not recorded.same_weights(model.identity):
        raise Unavailable(another_model(name))
    return model


# By revision, the latest last. An object takes the place of an earlier one that embeds the same.
_objects: dict[str, ExternalModel] = {}


def register_object(encoder: Any) -> ExternalModel:
    if not callable(getattr(encoder, "encode", None)) or isinstance(encoder, type):
        raise InvalidInput(
            "A model is a name, a folder, or an object with a method encode(texts), "
            f"not {type(encoder).__name__}."
        )
    name = OBJECT + type(encoder).__name__
    library = sys.modules.get("sentence_transformers")
    if library and isinstance(encoder, library.SentenceTransformer):
        prompt = encoder.prompts.get(encoder.default_prompt_name) or ""
        window = min(encoder.max_seq_length or MAX_TOKENS, MAX_TOKENS)
        encode = partial(encoder.encode, show_progress_bar=False)
        splitter = Splitter.for_network(encoder, window, prompt)
        model = ExternalModel(name, encode, splitter, prompt, encoder)
    else:
        model = ExternalModel(name, encoder.encode, Splitter.by_words(MAX_TOKENS))
    _objects.pop(model.identity.revision, None)
    _objects[model.identity.revision] = model
    return model


def find_object(identity: ModelIdentity) -> ExternalModel | None:
    """The object that was recorded, or else the latest that embeds like it."""
    alike = (each for each in [*_objects.values()][::-1] if identity.same_weights(each.identity))
    return _objects.get(identity.revision) or next(alike, None)
