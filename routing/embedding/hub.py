"""Downloading a model's settings, so that a failed request is never taken for an absent file."""

import json
import os
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

from topictree.routing.embedding.sources import (
    DEFAULT_OWNER,
    ModelSource,
    cannot_load,
    downloaded,
    reason_for,
)

# Without this, requests for a model's files also report the software that asks.
constants.HF_HUB_DISABLE_TELEMETRY = True

# The loaders go on with defaults when a request for one of these fails, and make another model.
_OPTIONAL_FILES = (
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "config.json",
    "adapter_config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")


def fetch_settings(source: ModelSource) -> tuple[ModelSource, bool]:
    """The source at its commit, and whether the hub has answered for every optional file.

    A machine that cannot reach the hub at all may use a model whose weights it has, since those
    come last. Any other failure raises.
    """
    name, cache = source.name, os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    if "/" not in name and name.lower() not in ORIGINAL_TRANSFORMER_MODELS:
        name = f"{DEFAULT_OWNER}/{name}"

    def fetch(file: str) -> str | None:
        revision = downloaded(name, source.revision).revision
        try:
            return hf_hub_download(name, file, revision=revision, cache_dir=cache)
        except RemoteEntryNotFoundError:
            return None
        except LocalEntryNotFoundError as error:
            # A mirror may lack the header by which the hub says what it did not find.
            if _status(error) != 404:
                raise
            return None

    def is_cached(file: str) -> bool | None:
        """False if the cache has a record that the model lacks the file; None if it has none."""
        found = try_to_load_from_cache(name, file, cache, source.revision)
        return None if found is None else isinstance(found, str)

    try:
        listing = fetch("modules.json")
        modules = json.loads(Path(listing).read_bytes()) if listing else []
        folders = [module["path"] for module in modules if module["path"]]
        for file in (*_OPTIONAL_FILES, *(f"{folder}/config.json" for folder in folders)):
            if is_cached(file) is None:
                fetch(file)
    except LocalEntryNotFoundError as error:
        if status := _status(error):
            raise cannot_load(source.name, f"the hub answered {status}; try again") from error
        if not any(map(is_cached, _WEIGHTS)):
            raise cannot_load(source.name, reason_for(error)) from error
        return source, False
    except Exception as error:
        raise cannot_load(source.name, reason_for(error)) from error
    return downloaded(name, source.revision), True


def _status(error: LocalEntryNotFoundError) -> int | None:
    cause = error.__cause__
    return cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
