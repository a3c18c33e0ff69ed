"""Embedding speed and fidelity, beside sentence-transformers and plain ONNX Runtime."""

import argparse
import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree.routing.builder.build import build
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.export import TokensToVectors
from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.embedding.processors import usable_cores
from topictree.routing.embedding.reference import ReferenceModel, quietly
from topictree.routing.embedding.sources import locate
from topictree.routing.text.pipeline import DEFAULT_MODEL, MULTILINGUAL_MODEL, TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions

# The corpus, the number of texts and the most words of each. A sample takes the baseline seconds.
SAMPLES = {
    "Short": ("banking77", 1000, None),
    "Paragraph": ("arxiv_balanced", 256, 60),
    "Article": ("bbc_news", 96, None),
}
MODELS = (
    DEFAULT_MODEL,
    "sentence-transformers/all-mpnet-base-v2",
    "intfloat/e5-small-v2",
    MULTILINGUAL_MODEL,
)
QUERY = "my card has not arrived"
SCRIPT = f"""
from sentence_transformers import SentenceTransformer
SentenceTransformer({DEFAULT_MODEL!r}, local_files_only=True).encode({QUERY!r})
"""


def seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def first_windows(reference: ReferenceModel, texts: Sequence[str]) -> list[str]:
    """The texts cut to one window, so that every runtime reads the same tokens."""
    return [windows.texts[0] for windows in reference.splitter.split(texts, MAX_TOKENS)]


def onnx_runtime(reference: ReferenceModel) -> Callable[[Sequence[str]], None]:
    """As it is commonly used: float32, in batches of 32 sorted by length."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    names = ["input_ids", "attention_mask"]
    tokenise = partial(reference.network.tokenizer, padding=True, truncation=True)
    example = tokenise(["a b c", "a"], return_tensors="pt")
    graph = io.BytesIO()
    with quietly():
        torch.onnx.export(
            TokensToVectors(reference.network, {}).eval(),
            tuple(example[name] for name in names),
            graph,
            input_names=names,
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            dynamo=False,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(graph.getvalue(), options)

    def encode(texts: Sequence[str]) -> None:
        ordered = sorted(texts, key=len)
        for start in range(0, len(ordered), 32):
            batch = tokenise(ordered[start : start + 32], return_tensors="np")
            session.run(None, {name: batch[name] for name in names})

    return encode


def throughput(arguments: argparse.Namespace) -> None:
    reference = ReferenceModel(locate(DEFAULT_MODEL))
    ours = load_encoder(identify_model(DEFAULT_MODEL)).encode
    encoders = (reference.network.encode, onnx_runtime(reference), ours)
    names = "`SentenceTransformer.encode`", "ONNX Runtime", "topictree"
    print_header("Texts a second", *names, "Speed-up")

    def report(label: str, texts: list[str], step: int) -> None:
        def run(encode: Callable[[list[str]], object], texts: list[str]) -> None:
            for start in range(0, len(texts), step):
                encode(texts[start : start + step])

        rates = []
        for encode in encoders:
            run(encode, texts[:8])
            rates.append(len(texts) / seconds(partial(run, encode, texts), arguments.runs))
        print_row(label, *(f"{rate:,.0f}" for rate in rates), f"{rates[-1] / rates[0]:.1f}")

    for label, (name, count, words) in SAMPLES.items():
        texts = corpora.load(arguments.corpora, name).texts[: int(count * arguments.scale)]
        texts = [" ".join(text.split()[:words]) for text in texts]
        report(label, first_windows(reference, texts), len(texts))
        if label == "Short":
            report("Short, one at a time", texts[: len(texts) // 5], 1)


def whole_process(arguments: argparse.Namespace) -> None:
    topictree = Path(sys.executable).with_name("topictree")
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "TOPICTREE_DATABASE_URL": f"sqlite:///{folder}/tree.db"}
        run = partial(subprocess.run, env=environment, check=True, capture_output=True)
        with Path(folder, "corpus.csv").open("w", encoding="utf-8", newline="") as file:
            texts = corpora.load(arguments.corpora, "banking77").texts[:1000]
            csv.writer(file).writerows([text] for text in ["text", *texts])
        run([topictree, "build", file.name, "--effort", "high"])
        theirs = seconds(lambda: run([sys.executable, "-c", SCRIPT]), arguments.runs)
        ours = seconds(lambda: run([topictree, "route", QUERY]), arguments.runs)
    print_header("Seconds", "A script that loads and encodes", "`topictree route`", "Share")
    print_row("Whole process", f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")


def fidelity(arguments: argparse.Namespace) -> None:
    print_header("Model", "Texts", "Least cosine", "The reference's leaf", "Bit-identical alone")
    counts = {"banking77": 500, "massive_ja": 100, "arxiv_balanced": 6, "bbc_news": 4}
    sample = [
        text
        for name, count in counts.items()
        for text in corpora.load(arguments.corpora, name).texts[: int(count * arguments.scale)]
    ]
    for model in MODELS:
        reference = ReferenceModel(locate(model))
        encoder = load_encoder(identify_model(model))
        texts = first_windows(reference, sample)
        expected = reference.embed(texts)
        together = encoder.encode(texts).vectors
        alone = np.concatenate([encoder.encode([text]).vectors for text in texts])
        # The tree is built on half of the texts, since unseen ones lie closer to its borders.
        seen = texts[::2]
        corpus = Corpus(
            [str(row) for row in range(len(seen))], expected[::2], lambda rows: [""] * len(rows)
        )
        scorer = build(corpus, BuildOptions(topics=len(seen) // 8), TextPipeline()).centroids
        leaves = scorer.file(expected).leaves
        cosine = min((each * expected).sum(axis=1).min() for each in (together, alone))
        same = min((scorer.file(each).leaves == leaves).mean() for each in (together, alone))
        identical = (together == alone).all(axis=1).mean()
        name = model.rpartition("/")[2]
        print_row(name, len(texts), f"{cosine:.5f}", f"{same:.1%}", f"{identical:.1%}")


TABLES = {"throughput": throughput, "process": whole_process, "fidelity": fidelity}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--only", choices=TABLES, help="print just this table")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of texts")
    parser.add_argument("--runs", type=int, default=3, help="a time is the median of this many")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else TABLES:
        TABLES[name](arguments)


if __name__ == "__main__":
    main()
