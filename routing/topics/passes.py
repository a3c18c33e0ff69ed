"""A pass over a corpus's rows on every core. BLAS alone spreads only the products, and scaling
and rounding the rows takes longer than those.
"""

import threading
from collections.abc import Callable, Iterable

from routing.hierarchy.tiles import for_each_tile


def for_each_run(work: Callable[[slice], None], runs: Iterable[slice], width: int) -> None:
    """Call `work` on each run of rows of this width, in any order. It must start no pass itself."""
    if threading.current_thread() is threading.main_thread():
        tiles = [(rows, slice(0, width)) for rows in runs]
        for_each_tile(lambda rows, _: work(rows), tiles, lambda _: None)
    else:
        # Other threads, such as a Dask worker's, have the other cores.
        for rows in runs:
            work(rows)
