"""Comparing linkages on a corpus, with no database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.embedding.encoder import load_encoder
from topictree.routing.errors import InvalidInput
from topictree.routing.progress import Progress
from topictree.routing.text.pipeline import plan_pipeline
from topictree.service.readers.rows import Rows

TEXTS_PER_REPORT = 512


@dataclass(frozen=True)
class Sample:
    """`truth` holds each row's finest label, joined to those above it, or None."""

    vectors: np.ndarray
    truth: list[str | None]


def sample_corpus(
    batches: Iterable[Rows], total: int, size: int, model: str | None, progress: Progress
) -> Sample:
    """At most `size` of the `total` documents, the same ones each time, embedded if need be."""
    chosen = np.zeros(total, bool)
    chosen[np.random.default_rng(0).permutation(total)[:size]] = True
    texts: list[str] = []
    truth: list[str | None] = []
    vectors = []
    for rows in batches:
        picks, chosen = np.flatnonzero(chosen[: len(rows)]), chosen[len(rows) :]
        texts += [rows.texts[row] for row in picks]
        truth += [" > ".join(rows.labels[row]) or None if rows.labels else None for row in picks]
        if rows.vectors is not None:
            vectors.append(rows.vectors[picks])
    if vectors:
        return Sample(np.concatenate(vectors), truth)
    return _embedded(texts, truth, model, progress)


def _embedded(
    texts: Sequence[str], truth: Sequence[str | None], model: str | None, progress: Progress
) -> Sample:
    pipeline = plan_pipeline(texts, model, progress=progress)
    cleaned = [pipeline.clean(text) for text in texts]
    truth = [label for label, text in zip(truth, cleaned, strict=True) if text]
    cleaned = [text for text in cleaned if text]
    if not cleaned or pipeline.model is None:
        raise InvalidInput("The corpus has no text to compare linkages on.")
    encoder = load_encoder(pipeline.model)
    vectors = []
    for start in range(0, len(cleaned), TEXTS_PER_REPORT):
        progress("embedding", start, len(cleaned))
        vectors.append(encoder.encode(cleaned[start : start + TEXTS_PER_REPORT]).vectors)
    return Sample(np.concatenate(vectors), truth)
