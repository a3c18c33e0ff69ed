"""An exported model on OpenVINO."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from routing.text.processors import usable_cores

BATCH_TOKENS = 1024


def import_openvino() -> ModuleType:
    """The only way that OpenVINO is imported.

    Importing it sends a usage event, unless its telemetry package cannot be imported: then it
    takes a stub of its own that does nothing.
    """
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


class FastModel:
    def __init__(
        self, graph: Any, tokenizer: Tokenizer, prompt: str, window: int, pad: int, precision: str
    ) -> None:
        ov = import_openvino()
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.enable_truncation(window)
        self._prompt, self._pad = prompt, pad
        self._request = (
            ov.Core()
            .compile_model(
                graph,
                "CPU",
                {
                    "INFERENCE_PRECISION_HINT": precision,
                    "INFERENCE_NUM_THREADS": usable_cores(),
                    "ENABLE_CPU_PINNING": False,
                },
            )
            .create_infer_request()
        )
        self._lock = Lock()

    def embed(self, windows: Sequence[str]) -> np.ndarray:
        ids = [
            e.ids for e in self._tokenizer.encode_batch_fast([self._prompt + w for w in windows])
        ]
        order = np.argsort([-len(x) for x in ids], kind="stable")
        parts, start = [], 0
        while start < len(order):
            length = len(ids[order[start]])
            rows = order[start : start + max(1, BATCH_TOKENS // length)]
            start += len(rows)
            tokens = np.full((len(rows), length), self._pad)
            mask = np.zeros_like(tokens)
            for at, row in enumerate(rows):
                tokens[at, : len(ids[row])] = ids[row]
                mask[at, : len(ids[row])] = 1
            with self._lock:
                parts.append(self._request.infer([tokens, mask])[0])
        return np.concatenate(parts)[np.argsort(order)]
