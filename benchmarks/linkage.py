"""Linkage speed, memory and quality beside its peers, on real embeddings of arXiv titles.

Each timing is the best of a few, once compiled, in a process of its own. Memory is that whole
process's peak, vectors and libraries included.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import commands
from benchmarks.corpora import add_arguments, embedded, load
from topictree.routing.hierarchy.comparison import compare_linkages
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.methods import METHODS
from topictree.routing.hierarchy.quality import best_cut_rand

REPEATS = 3
# A run that takes longer than this is steady enough without repeats.
STEADY_SECONDS = 12
PRODUCT_BLOCK = 2048
QUALITY_ROWS = 3000


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def fastcluster_ward(vectors: np.ndarray) -> np.ndarray:
    import fastcluster

    return fastcluster.linkage(vectors, "ward")


def fastcluster_vector_ward(vectors: np.ndarray) -> np.ndarray:
    import fastcluster

    return fastcluster.linkage_vector(vectors, "ward")


def blas_then_fastcluster(vectors: np.ndarray) -> np.ndarray:
    """As fast as we could make it: float32 products, the upper triangle only, and no copy."""
    import fastcluster

    count = len(vectors)
    norms = np.einsum("ij,ij->i", vectors, vectors)
    condensed, filled = np.empty(count * (count - 1) // 2), 0
    for start in range(0, count, 512):
        block = (-2 * vectors[start : start + 512]) @ vectors[start:].T
        for row, line in enumerate(block):
            squares = line[row + 1 :] + norms[start + row + 1 :] + norms[start + row]
            condensed[filled : filled + len(squares)] = np.sqrt(np.maximum(squares, 0))
            filled += len(squares)
    return fastcluster.linkage(condensed, "ward", preserve_input=False)


def full_product(vectors: np.ndarray) -> None:
    """Every float32 dot product, in blocks, with nothing done to them."""
    blocks = [vectors[start:][:PRODUCT_BLOCK] for start in range(0, len(vectors), PRODUCT_BLOCK)]
    scratch = np.empty((PRODUCT_BLOCK, PRODUCT_BLOCK), np.float32)
    for rows in blocks:
        for columns in blocks:
            np.matmul(rows, columns.T, out=scratch[: len(rows), : len(columns)])


def measure(work: Callable[[np.ndarray], object], vectors: np.ndarray) -> Cost:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        np.save(path := Path(folder) / "vectors.npy", vectors)
        return pool.submit(_measure_here, work, path).result()


def _measure_here(work: Callable[[np.ndarray], object], path: Path) -> Cost:
    vectors = np.load(path)
    work(vectors[:300])
    times: list[float] = []
    while len(times) < REPEATS and min(times, default=0) < STEADY_SECONDS:
        start = time.perf_counter()
        work(vectors)
        times.append(time.perf_counter() - start)
    # Unlike getrusage, this does not count the parent's memory from before the exec.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(min(times), int(peak) * 1024 / 1e6)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}")
    commands.print_table(headings, rows)


def peers(corpora: Path, scale: float) -> None:
    vectors = embedded(corpora, "arxiv_titles")[: int(20_000 * scale)]
    theirs = {"fastcluster Ward": fastcluster_ward, "BLAS, then fastcluster": blas_then_fastcluster}
    ours = ("ward", "chamfer", "chamfer-normalised", "chamfer-symmetric", "divisive")
    works = {**theirs, **{f"topictree {name}": partial(linkage, method=name) for name in ours}}
    costs = {name: measure(work, vectors) for name, work in works.items()}
    print_table(
        f"{len(vectors):,} vectors of {vectors.shape[1]} dimensions",
        ["Method", "Seconds", "Peak MB", *(f"Times as fast as {name}" for name in theirs)],
        (
            [name, f"{seconds:.2f}", f"{megabytes:,.0f}"]
            + [f"{costs[peer].seconds / seconds:.1f}" for peer in theirs]
            for name, (seconds, megabytes) in costs.items()
        ),
    )


def large(corpora: Path, scale: float) -> None:
    vectors = embedded(corpora, "arxiv_titles")[: int(100_000 * scale)]
    floor = measure(full_product, vectors)
    costs = {"One full product": floor, "topictree ward": measure(linkage, vectors)}
    print_table(
        f"{len(vectors):,} vectors of {vectors.shape[1]} dimensions",
        ["Method", "Seconds", "Peak MB", "Share of the product's time"],
        (
            [name, f"{seconds:.1f}", f"{megabytes:,.0f}", f"{seconds / floor.seconds:.2f}"]
            for name, (seconds, megabytes) in costs.items()
        ),
    )


def shapes(corpora: Path, scale: float) -> None:
    count = int(3000 * scale)
    vectors = embedded(corpora, "arxiv_titles")[: 4 * count].copy()
    plane = np.linalg.svd(vectors[:count] - vectors[:count].mean(0), full_matrices=False)[0][:, :2]
    copies = np.random.default_rng(0).permutation(count) % (2 * count // 3)
    inputs = {
        "Few": vectors[: count // 6],
        "More": vectors[:count],
        "Two principal components": plane,
        "Two embeddings end to end": vectors[: 2 * count].reshape(count, -1),
        "Four embeddings end to end": vectors.reshape(count, -1),
        "One third duplicates": vectors[copies],
    }
    works = {
        "fastcluster Ward": fastcluster_ward,
        "BLAS, then fastcluster": blas_then_fastcluster,
        "topictree ward": linkage,
        "topictree chamfer": partial(linkage, method="chamfer"),
    }

    def row(name: str, points: np.ndarray) -> list[str]:
        times = [f"{measure(work, points).seconds:.3f}" for work in works.values()]
        return [name, f"{len(points):,} × {points.shape[1]:,}", *times]

    print_table(
        "Other shapes, in seconds", ["Input", "Shape", *works], map(row, inputs, inputs.values())
    )
    seconds = measure(fastcluster_vector_ward, plane).seconds
    print(
        f"\nfastcluster's `linkage_vector`, made for few dimensions, takes {seconds:.3f} s in two."
    )


def quality(corpora: Path, scale: float) -> None:
    from sklearn import datasets

    names = ("iris", "wine", "digits", "breast_cancer")
    sets = [getattr(datasets, f"load_{name}")(return_X_y=True) for name in names]
    print_table(
        "Best ARI over all cuts, on scikit-learn's unscaled data sets",
        ["Linkage", *names],
        (
            [method, *(f"{best_cut_rand(linkage(x, method), y):.3f}" for x, y in sets)]
            for method in METHODS
        ),
    )
    count = int(QUALITY_ROWS * scale)
    names = ("bbc_news", "banking77", "clinc150", "massive_en")
    compared = [
        compare_linkages(
            embedded(corpora, name)[:count], list(METHODS), truth=load(corpora, name).labels[:count]
        ).scores
        for name in names
    ]
    print_table(
        f"ARI of the plain linkages, cut at the number of labels, on up to {count:,} embeddings",
        ["Linkage", *names, "Mean balancedness", "Mean height"],
        (
            [
                each[0].linkage,
                *(f"{scores.ari:.3f}" for scores in each),
                f"{np.mean([scores.balancedness for scores in each]):.3f}",
                f"{np.mean([scores.height for scores in each]):,.0f}",
            ]
            for each in zip(*compared, strict=True)
        ),
    )


SECTIONS = {"peers": peers, "large": large, "shapes": shapes, "quality": quality}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count of rows")
    arguments = parser.parse_args()
    for section in arguments.sections:
        SECTIONS[section](arguments.corpora, arguments.scale)


if __name__ == "__main__":
    main()
