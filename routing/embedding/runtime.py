"""Running an exported model on OpenVINO, without PyTorch."""

import ctypes
import math
import os
import sys
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from topictree.routing.embedding.identity import ModelIdentity
from topictree.routing.embedding.processors import usable_cores
from topictree.routing.embedding.windows import Splitter

# Real tokens in a batch. Fewer leave the cores waiting for weights; more push the activations out
# of the processor's cache.
BATCH_TOKENS = 512
# One more call to the model costs about as much as this many tokens.
CALL_TOKENS = 20
# One short text is too little work to share among more threads than this.
LATENCY_THREADS = 8
# Each shape of batch gets kernels of its own, and by default thousands are kept for each lane. This
# many hold the common lengths of single texts, and keep a busy server's memory flat.
CACHED_KERNELS = 256
_IMPORTED_IN = os.getpid()
_CONVERTER = "openvino.tools.ovc"


@dataclass(frozen=True)
class ExportedModel:
    """All that a warm start needs. `graph` is the bytes of a model compiled for this processor.

    `window` counts all tokens, and `room` those left beside the prompt and the special ones.
    """

    graph: np.ndarray
    tokenizer: Tokenizer
    input_embeddings: np.ndarray
    identity: ModelIdentity
    precision: str
    prompt: str
    window: int
    room: int


@cache
def import_openvino() -> ModuleType:
    """The only way that OpenVINO is imported.

    Its converter sends a usage event on import, unless the telemetry package cannot be imported:
    then it takes a stub that does nothing. The converter is also half of the import's time, so it
    is left until an export asks for it.
    """
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if sys.modules[_CONVERTER] is None:
            del sys.modules[_CONVERTER]
    return openvino


@cache
def openvino_core() -> Any:
    core = import_openvino().Core()
    # It is never freed: that joins its threads, which a forked child would wait for as it exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(core))
    return core


def precisions() -> list[str]:
    """Those that this processor has, the fastest first."""
    native = "BF16" in openvino_core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ["bf16", "f32"] if native else ["f32"]


def runtime_stamp() -> str:
    """Differs wherever a compiled graph may not run."""
    about = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    processor = [openvino_core().get_property("CPU", name) for name in about]
    return f"{import_openvino().__version__} {processor}"


def compile_options(precision: str, *, streams: int, threads: int) -> dict[str, Any]:
    return {
        "INFERENCE_PRECISION_HINT": precision,
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": threads,
        # Pinned threads would fight a server's event loop and a build's process for their cores.
        "ENABLE_CPU_PINNING": False,
        "CPU_RUNTIME_CACHE_CAPACITY": CACHED_KERNELS,
    }


def plan_batches(lengths: Sequence[int], lanes: int) -> list[list[int]]:
    """Rows grouped by length, the longest first, with equal work for each lane if there is enough.

    Padding would change a row's last bits, so the rows of a batch are all of one length.
    A batch passes `BATCH_TOKENS` by less than its longest row.
    """
    total = max(sum(lengths), 1)
    shares = lanes * math.ceil(total / lanes / BATCH_TOKENS) if total > 3 * CALL_TOKENS else 1
    plan: list[list[int]] = []
    planned = share = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        own_share = int((planned + lengths[row] / 2) / total * shares)
        if not plan or own_share != share or lengths[row] != lengths[plan[-1][0]]:
            plan.append([])
            share = own_share
        plan[-1].append(row)
        planned += lengths[row]
    return plan


def _inputs(token_ids: list[list[int]], rows: list[int]) -> list[np.ndarray]:
    """The tokens and the mask."""
    tokens = np.array([token_ids[row] for row in rows], np.int64)
    return [tokens, np.ones_like(tokens)]


class FastModel:
    """Embeds windows. All cores share a lone batch; several batches get a core each."""

    def __init__(self, export: ExportedModel) -> None:
        self.identity, self.prompt = export.identity, export.prompt
        self.splitter = Splitter(export.tokenizer, export.room)
        self._export = export
        self._cores = usable_cores()
        self._one_lane = self._start(streams=1, threads=min(self._cores, LATENCY_THREADS))
        self._request = self._one_lane.create_infer_request()
        self._request_lock = Lock()

    def embed(self, windows: Sequence[str]) -> np.ndarray:
        token_ids = self._tokenise(windows)
        plan = plan_batches([len(ids) for ids in token_ids], self._cores)
        vectors = np.empty((len(windows), self.identity.width), np.float32)
        # A forked child lacks the threads that run batches side by side, and would wait for ever.
        if len(plan) >= self._cores > 1 and os.getpid() == _IMPORTED_IN:
            self._run_side_by_side(token_ids, plan, vectors)
            return vectors
        for rows in plan:
            inputs = _inputs(token_ids, rows)
            with self._request_lock:
                vectors[rows] = self._request.infer(inputs)[0]
        return vectors

    def input_embeddings(self) -> np.ndarray:
        return self._export.input_embeddings

    def _run_side_by_side(
        self, token_ids: list[list[int]], plan: list[list[int]], vectors: np.ndarray
    ) -> None:
        # Batches wait behind the running ones, so that no lane idles while Python is busy. Making
        # a request waits for a running batch to end, so all are made first.
        idle = [
            self._many_lanes.create_infer_request() for _ in range(min(len(plan), 3 * self._cores))
        ]
        running: deque[tuple[Any, list[int]]] = deque()

        def finish_oldest() -> Any:
            request, rows = running.popleft()
            request.wait()
            vectors[rows] = request.get_output_tensor().data
            return request

        for rows in plan:
            request = idle.pop() if idle else finish_oldest()
            request.start_async(_inputs(token_ids, rows))
            running.append((request, rows))
        while running:
            finish_oldest()

    @cached_property
    def _many_lanes(self) -> Any:
        return self._start(streams=self._cores, threads=self._cores)

    def _start(self, *, streams: int, threads: int) -> Any:
        graph = import_openvino().Tensor(self._export.graph, shared_memory=True)
        options = compile_options(self._export.precision, streams=streams, threads=threads)
        return openvino_core().import_model(graph, "CPU", options)

    def _tokenise(self, windows: Sequence[str]) -> list[list[int]]:
        texts = [self._export.prompt + window for window in windows]
        tokenizer = self._export.tokenizer
        # Waking the tokenizer's own threads takes longer than one text does.
        encodings = (
            [tokenizer.encode(texts[0])] if len(texts) == 1 else tokenizer.encode_batch_fast(texts)
        )
        return [
            encoding.ids if len(encoding) <= self._export.window else self._clipped(text)
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def _clipped(self, text: str) -> list[int]:
        """A window cut inside a word can come to a token more than it was counted as."""
        tokenizer = self._export.tokenizer
        encoding = tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self._export.window - tokenizer.num_special_tokens_to_add(False))
        return tokenizer.post_process(encoding).ids
