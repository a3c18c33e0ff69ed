"""Getting a model ready to run, once in each process and by the quickest way."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING, Protocol

import numpy as np

from topictree.routing.embedding.export_cache import (
    is_fetched,
    mark_fetched,
    read_export,
    write_export,
)
from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.embedding.runtime import FastModel
from topictree.routing.embedding.sources import ModelSource
from topictree.routing.embedding.windows import Splitter
from topictree.routing.errors import Unavailable
from topictree.routing.vectors.products import has_gpu

if TYPE_CHECKING:
    from topictree.routing.embedding.reference import ReferenceModel

logger = logging.getLogger(__name__)


class LoadedModel(Protocol):
    identity: ModelIdentity
    splitter: Splitter
    # What the model itself puts before each window.
    prompt: str

    def embed(self, windows: Sequence[str]) -> np.ndarray:
        """A unit vector for each of the windows that `splitter` cut."""
        ...

    def input_embeddings(self) -> np.ndarray:
        """A row for each token of the splitter's tokenizer, or no rows if they are unknown."""
        ...


_loaded: dict[str, LoadedModel] = {}
_loading = Lock()


def load_model(source: ModelSource) -> LoadedModel:
    stamp = source.stamp()
    if stamp in _loaded:
        return _loaded[stamp]
    with _loading:
        if stamp not in _loaded:
            model = _start_warm(source) or _start_cold(source)
            # A first download learns its revision only now, and will be asked for by it.
            pinned = (
                source
                if source.is_folder
                else ModelSource(model.identity.name, model.identity.revision)
            )
            _loaded[stamp] = _loaded[pinned.stamp()] = model
        return _loaded[stamp]


def _start_warm(source: ModelSource) -> LoadedModel | None:
    if has_gpu():
        return None
    try:
        if export := read_export(source):
            return FastModel(export)
    except Exception:
        # However the cache was damaged, a new export mends it.
        logger.debug("The cached export is unusable.", exc_info=True)
    return None


def _start_cold(source: ModelSource) -> LoadedModel:
    stamp_before = source.stamp()
    reference = _load_reference(source)
    if has_gpu():
        reference.move_to("cuda")
        return reference
    from topictree.routing.embedding.export import export_model

    export = export_model(reference)
    if export is None:
        logger.warning(
            "The model %r cannot be exported faithfully, so it runs on sentence-transformers, "
            "which is slower.",
            source.name,
        )
        return reference
    # Should a folder change while it loads, its export must not pass for the new files'.
    stamp = stamp_before if source.is_folder else reference.source.stamp()
    write_export(reference.source, stamp, export)
    return FastModel(export)


def _load_reference(source: ModelSource) -> "ReferenceModel":
    from topictree.routing.embedding.hub import fetch_settings
    from topictree.routing.embedding.reference import ReferenceModel, quietly

    if source.is_folder:
        return ReferenceModel(source)
    if is_fetched(source):
        # This fails only if the downloaded files have been cleared away since.
        with suppress(Unavailable):
            return ReferenceModel(source, offline=True)
    with quietly():
        source, complete = fetch_settings(source)
    reference = ReferenceModel(source, offline=not complete)
    if complete:
        mark_fetched(source)
    return reference
