"""A model as sentence-transformers runs it: the loader, the yardstick, and the fallback."""

import json
import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from hashlib import sha256
from threading import Lock
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedModel
from transformers.utils import logging as transformers_logging

from topictree.routing.embedding.identity import MAX_TOKENS, PROBES, ModelIdentity, fingerprint
from topictree.routing.embedding.processors import usable_cores
from topictree.routing.embedding.sources import ModelSource, cannot_load, downloaded, reason_for
from topictree.routing.embedding.vocabulary import input_embeddings
from topictree.routing.embedding.windows import Splitter

# A model with several prompts and no default gets the first of these. A query's prompt is not
# among them: it is for one side of a search, and here all texts are on the same side.
PROMPT_NAMES = ("clustering", "classification", "document", "passage", "corpus")
# The library's own default.
CPU_BATCH_TEXTS = 32
# A GPU mostly waits for Python unless its batches are large. In half precision these take the
# memory that the library's default takes for 512-token texts. In float32 there are half as many.
GPU_BATCH_TOKENS = 32_768
_IMPORTED_IN = os.getpid()


class ReferenceModel:
    """Embeds windows with `SentenceTransformer.encode`."""

    def __init__(self, source: ModelSource, *, offline: bool = False) -> None:
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        # The model reconfigures its tokenizer on each call, which two threads must not do at once.
        self._lock = Lock()
        self._process = _IMPORTED_IN
        self._gpu_tokens = 0
        try:
            with quietly(), torch.random.fork_rng(devices=[]):
                # Layers that a checkpoint lacks start at random, and must start alike each time.
                torch.default_generator.manual_seed(0)
                self.network = SentenceTransformer(
                    source.name,
                    revision=source.revision,
                    device="cpu",
                    trust_remote_code=False,
                    local_files_only=offline or source.is_folder,
                ).float()
                self.prompt = _own_prompt(self.network)
                self.window = min(self.network.max_seq_length or MAX_TOKENS, MAX_TOKENS)
                self.splitter = Splitter.for_network(self.network, self.window, self.prompt)
                self.source = (
                    source if source.is_folder else downloaded(source.name, source.revision)
                )
                self.identity = self._identify()
                self._require_loaded_weights()
        except Exception as error:
            # A model is someone else's files, and their loaders raise every kind of error.
            raise cannot_load(source.name, reason_for(error)) from error

    def move_to(self, device: str) -> None:
        """Run on a GPU from now on, in half precision unless that changes the embeddings."""
        full_precision, self._gpu_tokens = self.network, GPU_BATCH_TOKENS
        self.network = deepcopy(full_precision).half().to(device)
        if not self.identity.agrees_with(fingerprint(self.embed(PROBES))):
            self.network, self._gpu_tokens = full_precision.to(device), GPU_BATCH_TOKENS // 2

    def embed(self, windows: Sequence[str]) -> np.ndarray:
        if not self._gpu_tokens:
            return self._encode(windows, CPU_BATCH_TEXTS)
        # A token takes at least a byte, so these are bounds that cost no tokenising.
        overhead = self.window - self.splitter.room
        tokens = np.array([min(len(text.encode()) + overhead, self.window) for text in windows])
        waiting = np.argsort(-tokens)
        vectors = np.empty((len(windows), self.identity.width), np.float32)
        while len(waiting):
            rows, waiting = np.split(waiting, [self._gpu_tokens // max(tokens[waiting[0]], 1)])
            vectors[rows] = self._encode([windows[row] for row in rows], len(rows))
        return vectors

    def input_embeddings(self) -> np.ndarray:
        return input_embeddings(self.network)

    def _encode(self, windows: Sequence[str], batch_size: int) -> np.ndarray:
        if self._process != os.getpid():
            # A forked child has none of its parent's threads, and OpenMP would wait for them.
            torch.set_num_threads(1)
            self._lock, self._process = Lock(), os.getpid()
        with self._lock:
            vectors = self.network.encode(
                list(windows),
                prompt=self.prompt,
                batch_size=batch_size,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)

    def _identify(self) -> ModelIdentity:
        probes = self.embed(PROBES)
        if not np.isfinite(probes).all():
            raise ValueError("its embeddings are not finite numbers")
        digest = sha256(json.dumps(self._settings(), sort_keys=True, default=repr).encode())
        for weights in self.network.state_dict().values():
            digest.update(weights.contiguous().numpy())
        return ModelIdentity(
            self.source.name,
            self.source.revision or digest.hexdigest(),
            probes.shape[1],
            fingerprint(probes),
            digest.hexdigest(),
        )

    def _require_loaded_weights(self) -> None:
        """transformers fills in at random what a checkpoint lacks or names otherwise. That is
        harmless only in a layer that no embedding passes through, such as BERT's pooler.
        """
        absent = {
            name: weights.data
            for module in self.network.modules()
            if isinstance(module, PreTrainedModel)
            for name, weights in module.named_parameters()
            if not getattr(weights, "_is_hf_initialized", False)
        }
        random = {name: weights.clone() for name, weights in absent.items()}
        for weights in absent.values():
            weights.fill_(torch.nan)
        if absent and not np.isfinite(self.embed(PROBES[:1])).all():
            raise ValueError(
                f"its checkpoint lacks {len(absent)} of the weights that its configuration "
                f"calls for, such as {next(iter(absent))}, or has them under other names"
            )
        for name, weights in absent.items():
            weights.copy_(random[name])

    def _settings(self) -> list[Any]:
        """What decides an embedding beside the weights, less where and when it was saved."""
        tokenizer = self.splitter.tokenizer
        settings = [self.prompt, self.window, self.network.truncate_dim, tokenizer.get_vocab()]
        settings += [tokenizer.encode(probe).ids for probe in PROBES]
        settings += [repr(module) for module in list(self.network)[1:]]
        backbone = getattr(self.network[0], "config", None)
        if backbone is not None:
            incidental = ("_name_or_path", "transformers_version", "architectures", "dtype")
            settings += [item for item in backbone.to_dict().items() if item[0] not in incidental]
        return settings


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the model libraries' notices and progress bars off standard error."""
    loggers = [
        logging.getLogger(name)
        for name in ("transformers", "sentence_transformers", "huggingface_hub")
    ]
    levels = [logger.level for logger in loggers]
    had_bars = transformers_logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        transformers_logging.disable_progress_bar()
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if had_bars:
                transformers_logging.enable_progress_bar()


def _own_prompt(network: SentenceTransformer) -> str:
    prompts = {name.lower(): prompt for name, prompt in network.prompts.items() if prompt}
    if network.default_prompt_name:
        return network.prompts[network.default_prompt_name] or ""
    return next((prompts[name] for name in PROMPT_NAMES if name in prompts), "")
