"""A model's tokens and their input embeddings, which a token table starts from."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tokenizers import Tokenizer


@dataclass(frozen=True)
class ModelVocabulary:
    """`embeddings` has a float16 row for each token id. `tokenizer` neither pads nor truncates."""

    tokenizer: "Tokenizer"
    embeddings: np.ndarray


def input_embeddings(network: Any) -> np.ndarray:
    """Of a `SentenceTransformer`. There are no rows unless it is a transformer whose tokenizer
    can be stored.
    """
    if hasattr(getattr(network, "tokenizer", None), "backend_tokenizer"):
        for module in network.modules():
            if hasattr(module, "get_input_embeddings"):
                with suppress(NotImplementedError):
                    return np.asarray(module.get_input_embeddings().weight.detach().cpu().half())
    return np.empty((0, 0), np.float16)
