"""Exports on disk, beside the downloaded models. Nothing here is needed: it only saves time."""

import io
import json
import logging
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from tokenizers import Tokenizer
from xxhash import xxh3_128

from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.embedding.runtime import ExportedModel, runtime_stamp
from topictree.routing.embedding.sources import ModelSource
from topictree.routing.files import replacing

logger = logging.getLogger(__name__)

# Raise this when an export's files or their meaning change.
FORMAT = 5
_SETTINGS = ("precision", "prompt", "window", "room")


def read_export(source: ModelSource) -> ExportedModel | None:
    """None if the source has no export, or either has changed since. Damaged files may raise."""
    folder = _export_folder(source)
    if not (folder / "card.json").exists():
        return None
    card = json.loads((folder / "card.json").read_bytes())
    if card["stamp"] != source.stamp():
        return None
    # Mapped, so that the processes of one server share it.
    graph = np.memmap(folder / "graph.bin", np.uint8, mode="c")
    tokenizer = (folder / "tokenizer.json").read_bytes()
    embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
    if card.pop("checksum") != _checksum(card, tokenizer, graph, embeddings):
        return None
    return ExportedModel(
        graph,
        Tokenizer.from_buffer(tokenizer),
        embeddings,
        ModelIdentity.from_json(card["identity"]),
        **{name: card[name] for name in _SETTINGS},
    )


def write_export(source: ModelSource, stamp: str, export: ExportedModel) -> None:
    """Each file appears whole, and the card last, so processes may write and read at once."""
    card = {name: getattr(export, name) for name in _SETTINGS}
    card |= {"stamp": stamp, "identity": export.identity.to_json()}
    tokenizer = export.tokenizer.to_str().encode()
    card["checksum"] = _checksum(card, tokenizer, export.graph, export.input_embeddings)
    np.save(embeddings := io.BytesIO(), export.input_embeddings)
    folder = _export_folder(source)
    try:
        _write(folder / "graph.bin", export.graph.data)
        _write(folder / "embeddings.npy", embeddings.getbuffer())
        _write(folder / "tokenizer.json", tokenizer)
        _write(folder / "card.json", json.dumps(card).encode())
    except OSError as error:
        logger.warning(
            "The exported model cannot be kept in %s (%s), so the next start will be slow too. "
            "Set HF_ASSETS_CACHE to a folder that can be written.",
            _root(),
            error.strerror,
        )


def is_fetched(source: ModelSource) -> bool:
    """Whether all of the model's files came here before. That some are here proves nothing."""
    return os.access(_source_folder(source) / "complete", os.F_OK)


def mark_fetched(source: ModelSource) -> None:
    with suppress(OSError):
        _write(_source_folder(source) / "complete", source.name.encode())


def _checksum(card: dict[str, Any], tokenizer: bytes, *arrays: np.ndarray) -> str:
    checksum = xxh3_128(json.dumps(card).encode() + tokenizer)
    for array in arrays:
        checksum.update(array.data)
    return checksum.hexdigest()


def _root() -> Path:
    return Path(constants.HF_ASSETS_CACHE) / "topictree"


def _source_folder(source: ModelSource) -> Path:
    return _root() / _short_hash(f"{source.name}@{source.revision}")


def _export_folder(source: ModelSource) -> Path:
    return _source_folder(source) / _short_hash(f"{FORMAT} {runtime_stamp()}")


def _short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _write(path: Path, content: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
