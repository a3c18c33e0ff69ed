"""How the options that were given combine with those of the active version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from routing.errors import InvalidInput
from routing.hierarchy.methods import check_method
from routing.progress import Progress
from routing.text.encoder import identify_model
from routing.text.reading import SAMPLE_SIZE, Reading, plan_reading
from routing.topics.options import COUNT_OPTIONS, BuildOptions
from service.store.digests import NO_VECTOR
from service.trees.embedding import Encoding
from service.trees.selection import Selection


def merge_options(stored: BuildOptions | None, given: Mapping[str, Any]) -> BuildOptions:
    """One way of giving the count displaces the others."""
    displaced = dict.fromkeys(COUNT_OPTIONS) if gives_count(given) else {}
    options = BuildOptions.of({**vars(stored or BuildOptions()), **displaced, **given})
    check_method(options.linkage, options.metric)
    return options


def gives_count(given: Mapping[str, Any]) -> bool:
    return any(name in given for name in COUNT_OPTIONS)


def choose_encoding(
    selection: Selection,
    previous: Encoding | None,
    options: BuildOptions,
    *,
    model_given: bool,
    fresh: bool,
    stored_width: int | None,
    now: int,
    progress: Progress,
) -> Encoding:
    """A plain rebuild keeps the cleaning rules and the model. `now` is an arrival."""
    reading = _choose_reading(selection, previous, options, model_given, fresh, progress)
    supplied_width = selection.incoming.width if selection.incoming else None
    if reading.model is not None:
        width, holder = reading.model.width, f"the model {reading.model.name} makes"
    elif previous and not fresh:
        width, holder = previous.width, "the tree's have"
    else:
        width, holder = supplied_width or stored_width or 0, ""
    if supplied_width not in (None, width):
        raise InvalidInput(f"These vectors have {supplied_width} dimensions, and {holder} {width}.")
    if previous is None:
        return Encoding(reading, width)
    before, after = previous.reading.model, reading.model
    # A model that is named for a tree of vectors is taken to be the one that made them.
    same = not after or (before.same_model(after) if before else width == previous.width)
    return Encoding(reading, width, previous.vectors_since if same else now)


def _choose_reading(
    selection: Selection,
    previous: Encoding | None,
    options: BuildOptions,
    model_given: bool,
    fresh: bool,
    progress: Progress,
) -> Reading:
    lacking = selection.ledger.vector_digests == NO_VECTOR
    model = previous.reading.model if previous else None
    # Text alone may take the place of a whole corpus of vectors, but it cannot join one.
    if previous and not fresh and (model or not lacking.all()):
        if model_given and options.model:
            progress("loading the model")
            return replace(previous.reading, model=identify_model(options.model), remark=None)
        return previous.reading
    sample = selection.sample(SAMPLE_SIZE)
    if model and options.model and not model_given:
        # The name may have moved on to other weights since; the version knows which were meant.
        return replace(plan_reading(sample, None, embeds=False, progress=progress), model=model)
    embeds = lacking.all() if previous and not model else lacking.any()
    return plan_reading(sample, options.model, embeds=bool(embeds), progress=progress)
