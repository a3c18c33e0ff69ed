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
# The dense layers skip a pad, so it costs about this share of a token.
PAD_COST = 1 / 8
# Rows are padded to whole AVX-512 registers. More pads then only add zeros to softmax's sums, so a
# text's companions do not change even its rounding. It also keeps the shapes of batch few.
REGISTER_TOKENS = 16


@dataclass(frozen=True)
class Batch:
    """`tokens` and `mask` are (len(rows), width) int64, padded on the right."""

    rows: list[int]
    tokens: np.ndarray
    mask: np.ndarray


def plan_batches(lengths: Sequence[int], lanes: int = 1) -> list[list[int]]:
    """Rows grouped by length, the longest first, with equal work for each lane if there is enough.

    A batch passes `BATCH_TOKENS` by less than its longest row.
    """
    total = max(sum(lengths), 1)
    shares = lanes * math.ceil(total / lanes / BATCH_TOKENS) if total > 3 * CALL_TOKENS else 1
    plan: list[list[int]] = []
    planned = share = width = pads = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        own_share = int((planned + lengths[row] / 2) / total * shares)
        pads += width - _width(lengths[row])
        if not plan or own_share != share or pads * PAD_COST > CALL_TOKENS:
            plan.append([])
            share, width, pads = own_share, _width(lengths[row]), 0
        plan[-1].append(row)
        planned += lengths[row]
    return plan


def pad_batch(token_ids: Sequence[list[int]], rows: list[int], pad: int, window: int) -> Batch:
    width = min(_width(len(token_ids[rows[0]])), window)
    tokens = np.full((len(rows), width), pad, np.int64)
    mask = np.zeros_like(tokens)
    for at, row in enumerate(rows):
        tokens[at, : len(token_ids[row])] = token_ids[row]
        mask[at, : len(token_ids[row])] = 1
    return Batch(rows, tokens, mask)


def _width(length: int) -> int:
    return math.ceil(length / REGISTER_TOKENS) * REGISTER_TOKENS
