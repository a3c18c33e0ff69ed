"""A sample of a corpus as vectors, for comparing linkages with no database."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from topictree.routing.corpus.gather import gather
from topictree.routing.corpus.memory import DocumentTable
from topictree.routing.progress import Progress
from topictree.routing.text.pipeline import plan_pipeline
from topictree.service.readers.rows import Rows


@dataclass(frozen=True)
class ComparedDocuments:
    """`truth` holds each row's finest label, joined to those above it, or None."""

    vectors: np.ndarray
    truth: list[str | None]


def sample_corpus(
    batches: Iterable[Rows], total: int, size: int, model: str | None, progress: Progress
) -> ComparedDocuments:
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
        return ComparedDocuments(np.concatenate(vectors), truth)
    documents = DocumentTable.of(texts)
    pipeline = plan_pipeline(documents.sample(), model, progress=progress)
    assert pipeline.model is not None
    gathered = gather(documents, pipeline, pipeline.model.width, progress=progress)
    return ComparedDocuments(gathered.corpus.vectors, list(compress(truth, gathered.usable)))
