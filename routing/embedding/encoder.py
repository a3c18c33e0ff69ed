"""Cleaned texts to unit vectors."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.embedding.sources import locate
from topictree.routing.errors import Unavailable

if TYPE_CHECKING:
    from topictree.routing.embedding.loading import LoadedModel

__all__ = ["Embedded", "Encoder", "ModelIdentity", "embed_shard", "identify_model", "load_encoder"]

MODEL_PATH = "TOPICTREE_MODEL_PATH"

# Texts are split and tokenised this many at a time, which bounds the memory of any one call.
CHUNK_TEXTS = 4096


@dataclass(frozen=True)
class Embedded:
    """`vectors` is (n, width) float32 with unit rows; `truncated` marks texts not read in full."""

    vectors: np.ndarray
    truncated: np.ndarray


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Embedded:
        """Embed cleaned texts. Any thread may call this."""
        ...


@dataclass(frozen=True)
class WindowedEncoder:
    """A long text gets the mean of its windows' vectors, weighted by their tokens."""

    model: "LoadedModel"
    max_tokens: int

    def encode(self, texts: Sequence[str]) -> Embedded:
        vectors = np.empty((len(texts), self.model.identity.width), np.float32)
        truncated = np.empty(len(texts), bool)
        for start in range(0, len(texts), CHUNK_TEXTS):
            rows = slice(start, start + CHUNK_TEXTS)
            vectors[rows], truncated[rows] = self._encode_chunk(texts[rows])
        return Embedded(vectors, truncated)

    def _encode_chunk(self, texts: Sequence[str]) -> tuple[np.ndarray, list[bool]]:
        split = self.model.splitter.split(texts, self.max_tokens)
        vectors = self.model.embed([window for each in split for window in each.texts])
        if len(vectors) > len(texts):
            weights = np.array([weight for each in split for weight in each.weights], np.float32)
            firsts = np.cumsum([0] + [len(each.texts) for each in split[:-1]])
            vectors = np.add.reduceat(vectors * weights[:, None], firsts)
        # A bag-of-words model gives zeros for a text with no word that it knows.
        vectors[~vectors.any(axis=1)] = 1
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / lengths, [each.truncated for each in split]


def identify_model(model: str) -> ModelIdentity:
    """Load a hub model or a folder, downloading it if need be, and say what it is."""
    return _load(model).identity


_encoders: dict[ModelIdentity, Encoder] = {}


def load_encoder(identity: ModelIdentity) -> Encoder:
    """The recorded model, from a folder on `TOPICTREE_MODEL_PATH` or else from where it was."""
    if identity not in _encoders:
        _encoders[identity] = WindowedEncoder(_find(identity), identity.max_tokens)
    return _encoders[identity]


def embed_shard(identity: ModelIdentity, texts: Sequence[str]) -> Embedded:
    """A task for `Executor.map`. Each process loads the model once."""
    return load_encoder(identity).encode(texts)


def _find(identity: ModelIdentity) -> "LoadedModel":
    for folder in filter(None, os.environ.get(MODEL_PATH, "").split(os.pathsep)):
        # The path may name other trees' models, and folders that only other machines have.
        with suppress(Unavailable):
            model = _load(folder)
            if identity.same_model(model.identity):
                return model
    advice = (
        f"Name a folder that holds the tree's model in {MODEL_PATH}, or build again with --model."
    )
    try:
        model = _load(identity.name, identity.revision)
    except Unavailable as error:
        raise Unavailable(f"{error} {advice}") from error
    if not identity.same_model(model.identity):
        raise Unavailable(
            f"The model {identity.name!r} is not the one that this tree was built with: "
            f"its embeddings differ. {advice}"
        )
    return model


def _load(model: str, revision: str | None = None) -> "LoadedModel":
    # Imported late, since a tree that routes vectors needs no model libraries.
    from topictree.routing.embedding.loading import load_model

    return load_model(locate(model, revision))
