"""Getting a model ready to run, once in each process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np

from routing.text.identity import ModelIdentity
from routing.text.sources import Source
from routing.text.windows import Splitter


@dataclass(frozen=True)
class LoadedModel:
    """`embed` gives a unit vector for each window that `splitter` cuts."""

    identity: ModelIdentity
    splitter: Splitter
    embed: Callable[[Sequence[str]], np.ndarray]


_loaded: dict[str, LoadedModel] = {}
_loading = Lock()


def load_model(source: Source) -> LoadedModel:
    from routing.text.export import trace
    from routing.text.reference import ReferenceModel
    from routing.text.runtime import FastModel

    with _loading:
        if source.stamp() not in _loaded:
            r = ReferenceModel(source)
            fast = FastModel(
                trace(r),
                r.splitter.tokenizer,
                r.prompt,
                r.window,
                r.network.tokenizer.pad_token_id,
                "bf16",
            )
            _loaded[source.stamp()] = LoadedModel(r.identity, r.splitter, fast.embed)
        return _loaded[source.stamp()]
