"""Cleaned texts to unit vectors."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from topictree.routing.embedding import external
from topictree.routing.embedding.identity import API, OBJECT, ModelIdentity
from topictree.routing.embedding.sources import another_model, documented_prefix, locate
from topictree.routing.embedding.vocabulary import ModelVocabulary
from topictree.routing.errors import Unavailable
from topictree.routing.vectors.geometry import chunks

if TYPE_CHECKING:
    from topictree.routing.embedding.loading import LoadedModel

MODEL_PATH = "TOPICTREE_MODEL_PATH"

# Texts are split and tokenised this many at a time, which bounds the memory of any one call.
CHUNK_TEXTS = 4096


@dataclass(frozen=True)
class Embedded:
    """`vectors` is (n, width) float32 with unit rows; `truncated` marks texts not read in full."""

    vectors: np.ndarray
    truncated: np.ndarray


class TextEncoder(Protocol):
    """A user's own model, such as a `SentenceTransformer`."""

    def encode(self, texts: list[str], /) -> Any:
        """An array with a row for each text."""
        ...


class Encoder:
    """A long text gets the mean of its windows' vectors, weighted by their tokens."""

    def __init__(self, model: "LoadedModel", identity: ModelIdentity) -> None:
        self.model, self._identity = model, identity
        self._splitter = model.splitter.after(identity.prefix)

    def encode(self, texts: Sequence[str]) -> Embedded:
        """Embed cleaned texts. Any thread may call this."""
        vectors = np.empty((len(texts), self._identity.width), np.float32)
        truncated = np.empty(len(texts), bool)
        for rows in chunks(len(texts), CHUNK_TEXTS):
            vectors[rows], truncated[rows] = self._encode_chunk(texts[rows])
        return Embedded(vectors, truncated)

    def vocabulary(self) -> ModelVocabulary | None:
        """None for a model whose tokens are not at hand."""
        embeddings = self.model.input_embeddings()
        return ModelVocabulary(self._splitter.tokenizer, embeddings) if len(embeddings) else None

    def _encode_chunk(self, texts: Sequence[str]) -> tuple[np.ndarray, list[bool]]:
        split = self._splitter.split(texts, self._identity.max_tokens)
        prefix = self._identity.prefix
        vectors = self.model.embed([prefix + window for each in split for window in each.texts])
        if len(vectors) > len(texts):
            weights = np.array([weight for each in split for weight in each.weights], np.float32)
            firsts = np.cumsum([0] + [len(each.texts) for each in split[:-1]])
            vectors = np.add.reduceat(vectors * weights[:, None], firsts)
        # A bag-of-words model gives zeros for a text with no word that it knows.
        vectors[~vectors.any(axis=1)] = 1
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / lengths, [each.truncated for each in split]


def identify_model(model: str | os.PathLike[str] | TextEncoder) -> ModelIdentity:
    """Load a hub model, a folder, `api:NAME` or an object, and say what it is.

    An object is kept for the rest of the process, so that `load_encoder` finds it.
    """
    if not isinstance(model, str | os.PathLike):
        return external.register_object(model).identity
    name = os.fspath(model)
    loaded = external.connect(name) if name.startswith(API) else _load(name)
    prefix = "" if loaded.prompt else documented_prefix(loaded.identity.name)
    return replace(loaded.identity, prefix=prefix)


_encoders: dict[ModelIdentity, Encoder] = {}


def load_encoder(identity: ModelIdentity) -> Encoder:
    """The recorded model: an object that was identified in this process, an endpoint's model, a
    folder on `TOPICTREE_MODEL_PATH`, or the files from where they were.
    """
    if identity.name.startswith(OBJECT) and (model := external.find_object(identity)):
        return Encoder(model, identity)
    if identity not in _encoders:
        _encoders[identity] = Encoder(_find(identity), identity)
    return _encoders[identity]


def embed_shard(identity: ModelIdentity, texts: Sequence[str]) -> Embedded:
    """A task for `Executor.map`. Each process loads the model once."""
    return load_encoder(identity).encode(texts)


def _find(identity: ModelIdentity) -> "LoadedModel":
    if identity.name.startswith(API):
        return external.connect(identity.name, identity)
    for folder in filter(None, os.environ.get(MODEL_PATH, "").split(os.pathsep)):
        # The path may name other trees' models, and folders that only other machines have.
        with suppress(Unavailable):
            model = _load(folder)
            if identity.same_weights(model.identity):
                return model
    advice = f"Name a folder that holds the tree's model in {MODEL_PATH}, or choose another model."
    if identity.name.startswith(OBJECT):
        raise Unavailable(
            f"This tree was built with a Python object ({identity.name.removeprefix(OBJECT)}), and "
            "this process has none that embeds alike. Pass it as in TopicTree.load(path, "
            f"model=...), or name a folder that holds the same model in {MODEL_PATH}."
        )
    try:
        model = _load(identity.name, identity.revision)
    except Unavailable as error:
        raise Unavailable(f"{error} {advice}") from error
    if not identity.same_weights(model.identity):
        raise Unavailable(f"{another_model(identity.name)} {advice}")
    return model


def _load(model: str, revision: str | None = None) -> "LoadedModel":
    # Imported late, since a tree that routes vectors needs no model libraries.
    from topictree.routing.embedding.loading import load_model

    return load_model(locate(model, revision))
