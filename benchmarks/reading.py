"""Reading and storing a corpus, against pandas loading it, and against a tenth of it.

python -m benchmarks.reading --corpora DIR [--database-url URL]
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from uuid import uuid4

import pandas as pd

from benchmarks.commands import print_header, print_row
from benchmarks.corpora import add_arguments
from topictree.service.documents.ingest import add_documents
from topictree.service.readers.documents import read_documents
from topictree.service.readers.options import ReadOptions
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree

LOADERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "jsonl.gz": partial(pd.read_json, lines=True, dtype=False),
    "csv": partial(pd.read_csv, dtype=str, keep_default_na=False),
}


def save(source: Path, rows: int | None, path: Path) -> int:
    with gzip.open(source) as file:
        lines = list(islice(file, rows))
    packed = path.with_name("rows.jsonl.gz") if path.suffix == ".csv" else path
    packed.write_bytes(gzip.compress(b"".join(lines), 1))
    if path.suffix == ".csv":
        LOADERS["jsonl.gz"](packed).to_csv(path, index=False)
    return len(lines)


def time_pandas(path: Path, kind: str) -> float:
    start = time.perf_counter()
    LOADERS[kind](path)
    return time.perf_counter() - start


def time_import(path: Path, url: str | None) -> tuple[float, float]:
    """Seconds to read and check the file, and to store it too, in a new tree."""
    tree = uuid4().hex
    with Database(url or f"sqlite:///{path.with_name(tree)}.db") as database:
        database.check()
        start = time.perf_counter()
        with read_documents(path, ReadOptions()) as documents:
            read = time.perf_counter() - start
            add_documents(database, tree, documents)
        whole = time.perf_counter() - start
        if url:
            delete_tree(database, tree)
    return read, whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--rows", type=int, help="use only the first rows of arxiv_titles")
    parser.add_argument("--runs", type=int, default=3, help="the quickest is reported")
    parser.add_argument("--formats", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--database-url", help="by default, a new SQLite file for each run")
    arguments = parser.parse_args()
    source, runs = arguments.corpora / "arxiv_titles.jsonl.gz", range(arguments.runs)

    columns = "pandas, s", "Reading, s", "And storing, s", "Times pandas", "Times a tenth"
    print_header("Format", "Rows", *columns)
    for kind in arguments.formats:
        with tempfile.TemporaryDirectory() as folder:
            path, tenth = Path(folder, f"whole.{kind}"), Path(folder, f"tenth.{kind}")
            rows = save(source, arguments.rows, path)
            save(source, rows // 10, tenth)
            peer = min(time_pandas(path, kind) for _ in runs)
            small = min(time_import(tenth, arguments.database_url)[1] for _ in runs)
            timings = [time_import(path, arguments.database_url) for _ in runs]
        read, whole = min(timings, key=lambda timing: timing[1])
        figures = peer, read, whole, whole / peer, whole / small
        print_row(kind, f"{rows:,}", *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
