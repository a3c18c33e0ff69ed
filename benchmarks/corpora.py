"""The public corpora and their embeddings. docs/benchmarks.md says where to get the files."""

import argparse
import gzip
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from topictree.routing.embedding.encoder import ModelIdentity

BENCHMARK_CORPORA = ("bbc_news", "banking77", "clinc150", "massive_en", "arxiv_balanced")
DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TITLES, TITLES_EMBEDDED = "arxiv_titles", 10_000


@dataclass(frozen=True)
class Labelled:
    ids: list[str]
    texts: list[str]
    labels: list[str]
    paths: list[list[str]]
    train: np.ndarray


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--corpora", type=Path, required=True, help="the folder of NAME.jsonl.gz files"
    )


def load(folder: Path, name: str) -> Labelled:
    with gzip.open(Path(folder) / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return Labelled(
        [row["id"] for row in rows],
        [row["text"] for row in rows],
        [row["label"] for row in rows],
        [row["path"] for row in rows],
        np.array([row["split"] == "train" for row in rows]),
    )


def embedded(folder: Path, name: str, model: str = DEFAULT_MODEL) -> np.ndarray:
    """One vector for each row, by the product's encoder, kept in $TOPICTREE_BENCHMARK_CACHE.

    Of the titles, the model reads only a sample.
    """
    cache = Path(os.environ.get("TOPICTREE_BENCHMARK_CACHE", "build/benchmark-vectors"))
    suffix = "" if model == DEFAULT_MODEL else "." + model.rpartition("/")[2]
    path = cache / f"{name}{suffix}{'.table' * (name == TITLES)}.npy"
    if not path.exists():
        from topictree.routing.embedding.encoder import load_encoder
        from topictree.routing.text.pipeline import plan_pipeline

        texts = load(folder, name).texts
        pipeline = plan_pipeline([], model)
        assert pipeline.model is not None
        if name == TITLES:
            vectors = _mostly_by_table(texts, pipeline.model)
        else:
            vectors = load_encoder(pipeline.model).encode(list(map(pipeline.clean, texts))).vectors
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, vectors)
    return np.load(path)


def _mostly_by_table(texts: list[str], model: "ModelIdentity") -> np.ndarray:
    """The model's vectors for a random sample, and for the rest those of a token table that is
    fitted to the sample, as at low effort. That takes minutes where the model would take an hour.
    """
    from topictree.routing.embedding.encoder import load_encoder
    from topictree.routing.table.fitting import fit_table
    from topictree.routing.table.sample import TextSample
    from topictree.routing.vectors.geometry import chunks, unit

    encoder = load_encoder(model)
    rows = np.random.default_rng(0).choice(len(texts), TITLES_EMBEDDED, replace=False)
    sampled = [texts[row] for row in rows]
    sample = TextSample(sampled, encoder.encode(sampled).vectors)
    table = fit_table(model.key, encoder.vocabulary(), sample, len(texts))
    vectors = np.empty((len(texts), model.width), np.float32)
    for chunk in chunks(len(texts)):
        vectors[chunk] = unit(table.predict(texts[chunk]).vectors)
    vectors[rows] = sample.vectors
    return vectors
