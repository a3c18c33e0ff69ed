"""Low effort: the model embeds a sample, and a token table fitted to that reads the corpus."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from topictree.routing.embedding.encoder import load_encoder
from topictree.routing.progress import Progress
from topictree.routing.table.sample import TextSample, draw_sample, held_out_texts
from topictree.routing.table.table import TokenTable
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.vectors.geometry import chunks

# What the model reads at most: a minute or so of short texts on two cores, and a few of long ones.
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 16_000, 6_000_000

Texts = Callable[[Sequence[int]], list[str]]


def lone_table(
    pipeline: TextPipeline,
    distinct: np.ndarray,
    texts_of: Texts,
    embed: Callable[[np.ndarray], np.ndarray],
    progress: Progress,
) -> tuple[TokenTable | None, TextSample | None, np.ndarray]:
    """The pipeline's table while it still suits the corpus, else a new one with its sample and
    the sample's rows.

    `distinct` are the rows to sample, in order, and `embed` gives the model's vectors for some.
    There is no table if there are too few texts.
    """
    from topictree.routing.table.fitting import LEAST_TEXTS, fit_table, is_outgrown

    model, table = pipeline.model, pipeline.table
    rows, texts = draw_sample(distinct, texts_of, SAMPLE_TEXTS, SAMPLE_CHARACTERS)
    if table and table.alone and not is_outgrown(table, len(distinct), held_out_texts(texts)):
        return table, None, rows
    if model is None or len(texts) < LEAST_TEXTS:
        return None, None, rows
    sample = TextSample(texts, embed(rows))
    progress("fitting the token table")
    table = fit_table(model.key, load_encoder(model).vocabulary(), sample, len(distinct))
    return replace(table, alone=True), sample, rows


def read_by_table(
    table: TokenTable, rows: np.ndarray, texts_of: Texts, vectors: np.ndarray, progress: Progress
) -> None:
    """Fill each of those rows of `vectors` that has a text. The sample is read like the rest, so
    that every document is filed where it would be routed.
    """
    for chunk in chunks(len(rows)):
        progress("reading with the token table", chunk.start, len(rows))
        texts = texts_of(rows[chunk].tolist())
        worded = rows[chunk][list(map(bool, texts))]
        vectors[worded] = table.predict(list(filter(None, texts))).vectors
