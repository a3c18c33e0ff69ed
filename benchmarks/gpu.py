"""A CUDA GPU beside the same machine's processor: speed, and whether the results agree."""

import argparse
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from hashlib import sha256
from time import perf_counter

import numpy as np

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.library.topic_tree import TopicTree
from topictree.routing.vectors.products import has_gpu

RUNS = 3
SAMPLES = {"Short": "banking77", "Article": "bbc_news"}
LINKED = ("banking77", "clinc150", "massive_en")
CHECKED_TEXTS = 500


def best_of(work: Callable[[], object]) -> tuple[float, object]:
    """The first run, which compiles and warms, is not counted."""
    result, times = work(), []
    for _ in range(RUNS):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times), result


def embedding(arguments: argparse.Namespace) -> None:
    from sentence_transformers import SentenceTransformer

    theirs, reference = (SentenceTransformer(arguments.model, device=d) for d in ("cuda", "cpu"))
    ours = load_encoder(identify_model(arguments.model))
    names = "`SentenceTransformer.encode`", "topictree", "Speed-up", "Least cosine to the CPU"
    print_header("Texts a second on the GPU", *names)
    for label, name in SAMPLES.items():
        texts = corpora.load(arguments.corpora, name).texts
        texts = [windows.texts[0] for windows in ours.model.splitter.split(texts, 512)]
        baseline = best_of(partial(theirs.encode, texts))[0]
        seconds, embedded = best_of(partial(ours.encode, texts))
        expected = reference.encode(texts[:CHECKED_TEXTS], normalize_embeddings=True)
        cosine = (embedded.vectors[:CHECKED_TEXTS] * expected).sum(axis=1).min()
        rates = (f"{len(texts) / each:,.0f}" for each in (baseline, seconds))
        print_row(label, *rates, f"{baseline / seconds:.1f}", f"{cosine:.5f}")


def time_stages(visible: str, vectors: np.ndarray, texts: list[str]) -> dict[str, tuple]:
    """Seconds, and a digest of the result. Runs in a new process, which has not met the GPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = visible
    assert has_gpu() == bool(visible)
    tree = TopicTree.from_vectors(vectors, texts)
    stages = {
        "`linkage()`, Ward": lambda: linkage(vectors).tobytes(),
        "`TopicTree.from_vectors()`": lambda: TopicTree.from_vectors(vectors, texts).paths,
        "`route()`, every vector": lambda: tree.route(vectors),
    }
    timed = {name: best_of(work) for name, work in stages.items()}
    return {name: (t, sha256(repr(made).encode()).digest()) for name, (t, made) in timed.items()}


def clustering(arguments: argparse.Namespace) -> None:
    texts = [text for name in LINKED for text in corpora.load(arguments.corpora, name).texts]
    vectors = load_encoder(identify_model(arguments.model)).encode(texts).vectors
    runs = []
    for visible in ("", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            runs.append(pool.submit(time_stages, visible, vectors, texts).result())
    print_header(f"Seconds, {len(texts):,} vectors", "Processor", "With the GPU", "Same result")
    for name in runs[0]:
        (without, expected), (seconds, made) = (run[name] for run in runs)
        print_row(name, f"{without:.2f}", f"{seconds:.2f}", "yes" if made == expected else "no")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--model", default=corpora.DEFAULT_MODEL)
    arguments = parser.parse_args()
    if not has_gpu():
        raise SystemExit("PyTorch finds no CUDA device.")
    embedding(arguments)
    clustering(arguments)


if __name__ == "__main__":
    main()
