"""Tracing a loaded model, pooling included, into an OpenVINO graph."""

from typing import Any

import torch

from routing.text.reference import ReferenceModel, quietly
from routing.text.runtime import import_openvino


class _TokensToVectors(torch.nn.Module):
    def __init__(self, network: torch.nn.Module, constants: dict[str, Any]) -> None:
        super().__init__()
        self.network, self.constants = network, constants

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        features = {**self.constants, "input_ids": input_ids, "attention_mask": attention_mask}
        vectors = self.network(features)["sentence_embedding"][:, : self.network.truncate_dim]
        return torch.nn.functional.normalize(vectors, dim=1)


def trace(reference: ReferenceModel) -> Any:
    example = reference.network.preprocess(["a b c d e f g", "a"], prompt=reference.prompt)
    constants = {name: example[name] for name in ("prompt_length",) if name in example}
    module = _TokensToVectors(reference.network, constants).eval()
    with quietly(), torch.no_grad():
        return import_openvino().convert_model(
            module, example_input=(example["input_ids"], example["attention_mask"])
        )
