"""Forming a model's batches by token count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Tokens in a batch, padding included. Fewer leave the cores waiting for weights; more push the
# activations out of the processor's cache.
BATCH_TOKENS = 512
# One more call to the model costs about as much as this many tokens.
CALL_TOKENS = 32
# Padding into one more AVX-512 register changes the order in which softmax sums. Texts are never
# padded out of their band of lengths, so that their companions do not change even the rounding.
BAND_TOKENS = 16


@dataclass(frozen=True)
class Batch:
    """`tokens` and `mask` are (len(rows), longest) int64, padded on the right."""

    rows: list[int]
    tokens: np.ndarray
    mask: np.ndarray


def plan_batches(lengths: Sequence[int], lanes: int = 1) -> list[list[int]]:
    """Rows grouped by length, the longest first, with work for each lane if there is enough."""
    budget = min(BATCH_TOKENS, max(sum(lengths) / lanes, CALL_TOKENS) + CALL_TOKENS)
    plan: list[list[int]] = []
    longest = padding = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        padding += longest - lengths[row]
        if (
            not plan
            or padding > CALL_TOKENS
            or (len(plan[-1]) + 1) * longest > budget
            or lengths[row] // BAND_TOKENS != longest // BAND_TOKENS
        ):
            plan.append([])
            longest, padding = lengths[row], 0
        plan[-1].append(row)
    return plan


def pad_batch(token_ids: Sequence[list[int]], rows: list[int], pad: int) -> Batch:
    tokens = np.full((len(rows), len(token_ids[rows[0]])), pad, np.int64)
    mask = np.zeros_like(tokens)
    for at, row in enumerate(rows):
        tokens[at, : len(token_ids[row])] = token_ids[row]
        mask[at, : len(token_ids[row])] = 1
    return Batch(rows, tokens, mask)
