"""Print the table of docs/timings.md. Each call is made once, and reported as it ends."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import corpora
from benchmarks.commands import print_table
from benchmarks.timings.command_line import Commands
from benchmarks.timings.library import time_library
from benchmarks.timings.table import Sample, Table

SIZES = (300, 30_000, 300_000)
PARTS = ("service", "library")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--postgresql", help="the URL of an empty database, for the last size")
    arguments = parser.parse_args()
    table, columns = Table(), []
    try:
        for sample in Sample.of_sizes(arguments.corpora, arguments.sizes):
            with tempfile.TemporaryDirectory() as folder:
                scratch, table.column = Path(folder), f"{sample.size:,}"
                columns.append(table.column)
                if "service" in arguments.parts:
                    database = f"sqlite:///{scratch}/trees.db"
                    Commands(table, database, sample, scratch).time_all(with_labels=True)
                if "library" in arguments.parts:
                    time_library(table, sample, scratch)
                if arguments.postgresql and sample.size == arguments.sizes[-1]:
                    table.column += ", PostgreSQL"
                    columns.append(table.column)
                    # Fitting labels takes minutes, and asks nothing new of the database.
                    commands = Commands(table, arguments.postgresql, sample, scratch)
                    commands.time_all(with_labels=False)
    finally:
        header = ["Milliseconds", *columns, "Floor or peer, in the last column"]
        print_table(header, table.rows(columns))


if __name__ == "__main__":
    main()
