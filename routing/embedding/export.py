"""Turning a loaded model, pooling included, into a checked OpenVINO graph."""

import io
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from topictree.routing.embedding.identity import PROBES
from topictree.routing.embedding.reference import ReferenceModel, quietly
from topictree.routing.embedding.runtime import (
    ExportedModel,
    FastModel,
    compile_options,
    import_openvino,
    openvino_core,
    precisions,
)

logger = logging.getLogger(__name__)

# Every text is to come within a cosine of .999 of the reference, so these few must do better.
LEAST_COSINE = 0.9997
# A trace can freeze its example's shape, and a tokenizer can have steps outside its file. So these
# differ in length, case, spacing and script, and are checked both alone and in batches.
CHECK_TEXTS = (
    *PROBES,
    "ok",
    "WHERE is my Refund?!",
    "Café déjà vu — naïve 😀\nSecond line, 3.14 & <tags>",
    "Привет, как дела? 你好 مرحبا",
    "def route(text): return tree.walk(embed(text))  # order_id=88213",
    "The committee met on Thursday to discuss the budget, and adjourned without a vote. " * 4,
)


def export_model(reference: ReferenceModel) -> ExportedModel | None:
    """The graph in the fastest precision that agrees with the reference; None if none does."""
    expected = reference.embed(CHECK_TEXTS)
    traced = None
    with _may_fail():
        traced = _trace(reference)
    if traced is None:
        return None
    for precision in precisions():
        with _may_fail():
            export = ExportedModel(
                _compile(traced, precision),
                reference.splitter.tokenizer,
                reference.input_embeddings(),
                reference.identity,
                precision,
                reference.prompt,
                reference.window,
                reference.splitter.room,
            )
            if _least_cosine(FastModel(export), expected) >= LEAST_COSINE:
                return export
    return None


@contextmanager
def _may_fail() -> Iterator[None]:
    """Whatever stops one way of running a model, there is a slower one."""
    try:
        yield
    except Exception:
        logger.debug("An export failed.", exc_info=True)


class TokensToVectors(torch.nn.Module):
    def __init__(self, network: Any, constants: dict[str, Any]) -> None:
        super().__init__()
        self.network, self.constants = network, constants

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        features = {**self.constants, "input_ids": input_ids, "attention_mask": attention_mask}
        vectors = self.network(features)["sentence_embedding"][:, : self.network.truncate_dim]
        return torch.nn.functional.normalize(vectors, dim=1)


def _trace(reference: ReferenceModel) -> Any:
    import_openvino()
    from openvino.tools.ovc import convert_model
    from openvino.tools.ovc.logger import get_logger_state, restore_logger_state

    example = reference.network.preprocess(["a b c d e f g", "a"], prompt=reference.prompt)
    # Some models leave their prompt out of the pooling.
    constants = {name: example[name] for name in ("prompt_length",) if name in example}
    with quietly(), torch.no_grad(), ExitStack() as cleanup:
        # The converter silences the root logger, and leaves it so if it fails.
        cleanup.callback(restore_logger_state, get_logger_state())
        return convert_model(
            TokensToVectors(reference.network, constants).eval(),
            example_input=(example["input_ids"], example["attention_mask"]),
        )


def _compile(traced: Any, precision: str) -> np.ndarray:
    options = compile_options(precision, streams=1, threads=1)
    graph = io.BytesIO()
    openvino_core().compile_model(traced, "CPU", options).export_model(graph)
    return np.frombuffer(graph.getbuffer(), np.uint8)


def _least_cosine(model: FastModel, expected: np.ndarray) -> float:
    together = model.embed(CHECK_TEXTS * 2)[: len(CHECK_TEXTS)]
    alone = np.concatenate([model.embed([text]) for text in CHECK_TEXTS])
    return float(np.min([(vectors * expected).sum(axis=1) for vectors in (together, alone)]))
