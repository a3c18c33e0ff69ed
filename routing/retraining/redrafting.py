"""Draft the topics afresh, keeping ids and what people made of the old tree."""

from dataclasses import dataclass, replace

import numpy as np

from routing.errors import Conflict
from routing.executor import Executor
from routing.progress import Progress
from routing.retraining.carrying import carry_ids, leaf_numbers
from routing.retraining.counts import bind_counts, meets_counts
from routing.retraining.keeping import graft, keep_moves, keep_pins
from routing.retraining.memory import recall, sketch_of_draft
from routing.retraining.placement import relieve_crowding
from routing.retraining.sketch import Sketch
from routing.retraining.succession import succession
from routing.retraining.survey import Survey
from routing.retraining.upkeep import LEAST_TELLING, is_deserted
from routing.retraining.yardstick import Yardstick
from routing.topics.corpus import Corpus
from routing.topics.drafting import draft_topics
from routing.topics.options import COUNT_OPTIONS, BuildOptions
from routing.topics.taxonomy import Taxonomy

# (size, growth): a tree drafted from fewer documents than `size` is drafted again once the corpus
# is `growth` times as large. The smaller the first corpus, the more of its subjects it missed.
OUTGROWN = ((1_000, 5), (10_000, 30))


@dataclass(frozen=True)
class Redraft:
    """The options to draft with, and the old topics to keep whole."""

    options: BuildOptions
    kept: frozenset[str]
    binding: bool = True

    @classmethod
    def asked(cls, old: Sketch, stored: BuildOptions, options: BuildOptions) -> "Redraft":
        """Locks always hold. Merges and splits hold unless a person now asks for another grain."""
        kept = {topic.id for topic in old.topics.values() if topic.locked}
        if all(getattr(stored, name) == getattr(options, name) for name in COUNT_OPTIONS):
            kept |= {topic for topic in old.shaped if not (options.levels and old.children(topic))}
        return cls(options, frozenset(kept))


def called_for(
    previous: Taxonomy, evolved: Sketch, survey: Survey, options: BuildOptions, *, binding: bool
) -> Redraft | None:
    """A plain rebuild drafts afresh only where the old tree says little about the corpus."""
    old = recall(previous)
    census = old.census(survey)
    plan = replace(Redraft.asked(old, options, options), binding=binding)
    if binding and not meets_counts(evolved.outline, options):
        return plan
    known = survey.known >= 0
    if known.any() and (leaf_numbers(old, survey) == survey.known)[known].mean() < 0.5:
        # The documents are the same and their vectors are not: another encoder supplied them.
        return replace(plan, options=_feasible(options, survey, binding))

    foreign = ~known & (census.fits < Yardstick.of(old).floor)
    outgrown = any(
        old.drafted_from < size and survey.documents >= growth * old.drafted_from
        for size, growth in OUTGROWN
    )
    if survey.weights[foreign].sum() > survey.documents / 2 and foreign.sum() >= LEAST_TELLING:
        chosen = options if binding else replace(options, topics=None, levels=None)
        thriving = frozenset() if outgrown else _thriving(old, survey.only(~foreign))
        return replace(plan, options=chosen, kept=plan.kept | thriving)
    if outgrown:
        if meets_counts(evolved.outline, options):
            return plan
        # The count that a person chose stands for a grain, which the evolved tree still has.
        grain = min(len(evolved.outline.leaves), len(survey))
        return replace(plan, options=replace(options, topics=grain, levels=None))
    return None


def _feasible(options: BuildOptions, survey: Survey, binding: bool) -> BuildOptions:
    if binding or (options.leaf_count or 0) <= len(survey):
        return options
    return replace(options, topics=None, levels=None)


def _thriving(old: Sketch, familiar: Survey) -> frozenset[str]:
    """The topics whose every leaf still has documents enough of the kind it had."""
    if not len(familiar):
        return frozenset()
    census, outline = old.census(familiar), old.outline
    alive = {
        cell.topic
        for number, cell in enumerate(old.cells)
        if census.footprints[number].count >= min(LEAST_TELLING, max(cell.rest.count, 1))
        and not is_deserted(census, number, cell.rest)
    }
    leaves = np.array([leaf.id in alive for leaf in outline.leaves])
    return frozenset(topic for topic, span in outline.spans.items() if leaves[span].all())


def redraft(
    corpus: Corpus,
    previous_leaves: np.ndarray,
    old: Sketch,
    plan: Redraft,
    *,
    progress: Progress,
    executor: Executor,
) -> Sketch:
    options, before = plan.options, old.outline
    draft = draft_topics(corpus, options, taken=old.taken, progress=progress, executor=executor)
    progress("matching ids")
    sketch = sketch_of_draft(draft, len(corpus.distinct), old.taken)
    survey = Survey.of(corpus, previous_leaves, sketch.space)
    sketch.measure(survey)
    graft(sketch, survey, old, plan.kept, len(options.levels) if options.levels else None)
    if plan.binding:
        bind_counts(sketch, survey, options)
        if not meets_counts(sketch.outline, options):
            locked = frozenset(topic for topic in plan.kept if old.topics[topic].locked)
            if locked == plan.kept:
                raise Conflict(
                    "The counts that were asked for cannot be met while the locked topics stay as"
                    " they are. Unlock them, or ask for other counts."
                )
            plan = replace(plan, kept=locked)
            return redraft(corpus, previous_leaves, old, plan, progress=progress, executor=executor)
    if not options.levels:
        relieve_crowding(sketch, draft.outline)
    carry_ids(sketch, survey, before)
    if not options.levels:
        keep_moves(sketch, old)
    sketch.measure(survey)
    filed = leaf_numbers(sketch, survey)
    keep_pins(sketch, corpus, old, succession(before, sketch.outline, survey.known, filed))
    sketch.born = {}
    return sketch
