"""Forming a model's batches by token count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Real tokens in a batch. Fewer leave the cores waiting for weights; more push the activations out
# of the processor's cache.
BATCH_TOKENS = 512
# One more call to the model costs about as much as this many tokens.
CALL_TOKENS = 20


@dataclass(frozen=True)
class Padding:
    """A pad costs `cost` of a token, and rows are padded to a multiple of `step`."""

    cost: float
    step: int

    def width(self, length: int) -> int:
        return math.ceil(length / self.step) * self.step


COMPUTED = Padding(cost=1, step=1)
# Where dense layers skip the pads, they are cheap enough to fill the widest vector register. More
# of them then only add zeros to softmax's sums, so a text's companions do not change its rounding.
SKIPPED = Padding(cost=1 / 8, step=16)


@dataclass(frozen=True)
class Batch:
    """`tokens` and `mask` are (len(rows), width) int64, padded on the right."""

    rows: list[int]
    tokens: np.ndarray
    mask: np.ndarray


def plan_batches(lengths: Sequence[int], lanes: int, padding: Padding) -> list[list[int]]:
    """Rows grouped by length, the longest first, with equal work for each lane if there is enough.

    A batch passes `BATCH_TOKENS` by less than its longest row.
    """
    total = max(sum(lengths), 1)
    shares = lanes * math.ceil(total / lanes / BATCH_TOKENS) if total > 3 * CALL_TOKENS else 1
    plan: list[list[int]] = []
    planned = share = width = pads = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        own_share = int((planned + lengths[row] / 2) / total * shares)
        pads += width - padding.width(lengths[row])
        if not plan or own_share != share or pads * padding.cost > CALL_TOKENS:
            plan.append([])
            share, width, pads = own_share, padding.width(lengths[row]), 0
        plan[-1].append(row)
        planned += lengths[row]
    return plan


def pad_batch(token_ids: Sequence[list[int]], rows: list[int], pad: int, width: int) -> Batch:
    tokens = np.full((len(rows), width), pad, np.int64)
    mask = np.zeros_like(tokens)
    for at, row in enumerate(rows):
        tokens[at, : len(token_ids[row])] = token_ids[row]
        mask[at, : len(token_ids[row])] = 1
    return Batch(rows, tokens, mask)
