"""Give a tree its token table, and set on held-out texts when the table may answer."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from topictree.routing.embedding.encoder import load_encoder
from topictree.routing.progress import Progress, silent
from topictree.routing.router.attempts import Attempt, clearance, log_odds
from topictree.routing.router.walk import Walker
from topictree.routing.table.fitting import LEAST_TEXTS, fit_table, is_outgrown
from topictree.routing.table.handoff import Handoff, short_hashes, signs_of_error
from topictree.routing.table.sample import TextSample, draw_sample
from topictree.routing.table.table import HELD_OUT_ONE_IN, TokenTable
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import STATUSES, Filing
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks

# The most texts, and characters, that a table is fitted to. More gain little.
FITTED_TEXTS, FITTED_CHARACTERS = 40_000, 20_000_000
# The most held-out texts that a version is calibrated on, and the fewest.
HELD_OUT, LEAST_HELD_OUT = 1500, LEAST_TEXTS // HELD_OUT_ONE_IN // 2
# The least sure document that the table answers has this chance of another leaf by the model, or
# of being out of scope. Most have far less, so that about one leaf in a hundred differs.
OTHER_LEAF_RISK, OUT_OF_SCOPE_RISK = 0.125, 0.05
# A version tries the table on this many of its own documents at most, which takes a few seconds.
CHECKED = 100_000


def with_table(
    tree: Tree,
    corpus: Corpus,
    previous: Tree | None = None,
    known: Filing | None = None,
    progress: Progress = silent,
) -> Tree:
    """`tree` is filed. `known` is the `previous` tree's filing if the two file alike, with the leaf
    -1 for new rows. A table that reads alone was fitted as the corpus was gathered.
    """
    table, model = tree.pipeline.table, tree.pipeline.model
    handoff = previous.handoff if previous and previous.pipeline.table is table else None
    if table and table.alone:
        measured = corpus.sample and _measured_alone(tree, table, corpus.sample.held_out())
        return replace(tree, handoff=measured or handoff or Handoff())
    if model is None or tree.options.effort == "high" or len(corpus.distinct) < LEAST_TEXTS:
        return _without_table(tree)

    progress("fitting the token table")
    held_out = _held_out(corpus)
    if table is None or is_outgrown(table, len(corpus.distinct), held_out.texts):
        rows, texts = draw_sample(corpus.distinct, corpus.texts, FITTED_TEXTS, FITTED_CHARACTERS)
        if len(texts) < LEAST_TEXTS:
            return _without_table(tree)
        vocabulary, sample = load_encoder(model).vocabulary(), _sample(corpus, rows, texts)
        table, handoff = fit_table(model.key, vocabulary, sample, len(corpus.distinct)), None
        tree = replace(tree, pipeline=tree.pipeline.with_table(table))
    if len(held_out.texts) < LEAST_HELD_OUT:
        return _without_table(tree)

    unchecked = np.arange(len(corpus))
    if handoff and known and previous and previous.options == tree.options:
        unchecked = np.flatnonzero(known.leaves < 0)
    else:
        handoff = _calibrate(tree, table, held_out)
    misfiled = _misfiled(tree, table, handoff, corpus, _most_at_risk(tree, corpus, unchecked))
    exceptions = np.unique(np.concatenate([handoff.exceptions, *misfiled]))
    return replace(tree, handoff=replace(handoff, exceptions=exceptions))


def table_notice(tree: Tree) -> str | None:
    """What a build tells its user of the table."""
    handoff = tree.handoff
    if handoff is None and tree.options.effort == "low":
        return (
            f"A token table needs a model and {LEAST_TEXTS} distinct texts, so this tree has none "
            "and routes as with high effort."
        )
    if not (handoff and handoff.held_out):
        return None
    return (
        f"The token table answers {handoff.share:.0%} of documents. Of {handoff.held_out:,} "
        f"held-out texts, {handoff.agreement:.1%} get the topic that the model alone gives."
    )


def _without_table(tree: Tree) -> Tree:
    return replace(tree, pipeline=tree.pipeline.with_table(None), handoff=None)


def _sample(corpus: Corpus, rows: np.ndarray, texts: list[str]) -> TextSample:
    return TextSample(texts, np.asarray(corpus.vectors[rows]))


def _held_out(corpus: Corpus) -> TextSample:
    count = HELD_OUT * HELD_OUT_ONE_IN
    drawn = draw_sample(corpus.distinct, corpus.texts, count, FITTED_CHARACTERS // 2)
    return _sample(corpus, *drawn).held_out()


def _calibrate(tree: Tree, table: TokenTable, held_out: TextSample) -> Handoff:
    """From the size of the table's errors, and not from the few leaves that they change. Those
    would be too few to go by, and fewer still on texts that the scorer was fitted to.
    """
    texts, walker, space = held_out.texts, Walker(tree), tree.centroids.space
    prediction = table.predict(texts)
    cosines = (space.project(prediction.vectors) * space.project(held_out.vectors)).sum(axis=1)
    signs = np.stack(signs_of_error(prediction), axis=1)
    exact, fits = walker.walk(held_out.vectors, texts), walker.walk(prediction.vectors).scope_fits
    handoff = Handoff(_regress(signs, cosines), _regress(signs * fits[:, None], exact.scope_fits))
    attempt = Attempt.of(tree, walker, handoff, texts, prediction)
    walks = attempt.walks

    chances = walker.probabilities(held_out.vectors, texts)
    chosen = np.arange(len(texts)), walks.leaves
    own, chances[chosen] = chances[chosen], 0
    leads = log_odds(walks.confidences[:, -1], walks.rival_confidences[:, 0])
    lost_leads = (leads - log_odds(own, chances.max(axis=1))) / attempt.error
    lost_clearances = (attempt.clearance - clearance(tree, exact)) / attempt.error
    handoff = replace(
        handoff,
        least_lead=_seldom_passed(lost_leads, leads, OTHER_LEAF_RISK),
        least_clearance=_seldom_passed(lost_clearances, attempt.clearance, OUT_OF_SCOPE_RISK),
    )
    stands = attempt.stands(handoff)
    return replace(
        handoff,
        share=float(stands.mean()),
        agreement=1 - float((stands & (walks.leaves != exact.leaves)).mean()),
        held_out=len(texts),
    )


def _regress(features: np.ndarray, targets: np.ndarray) -> tuple[float, ...]:
    return tuple(np.linalg.lstsq(features, targets, rcond=1e-3)[0].tolist())


def _seldom_passed(losses: np.ndarray, margins: np.ndarray, risk: float) -> float:
    """The loss that only that share passes, in the half of the texts nearest to a border."""
    near = losses[margins <= np.median(margins)]
    return max(0.0, float(np.quantile(near, 1 - risk, method="higher")))


def _measured_alone(tree: Tree, table: TokenTable, held_out: TextSample) -> Handoff:
    walker, texts = Walker(tree), held_out.texts
    by_table = walker.walk(table.predict(texts).vectors, texts).leaves
    same = by_table == walker.walk(held_out.vectors, texts).leaves
    return Handoff(agreement=float(same.mean()), held_out=len(texts))


def _most_at_risk(tree: Tree, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """`CHECKED` of the rows at most: corrected and unrouted ones, then those of least margin."""
    if len(rows) <= CHECKED:
        return rows
    filing, corrections = tree.filing, tree.curation.corrections
    margins = np.where(filing.statuses == STATUSES.index("routed"), filing.margins, -1)
    if corrections:
        margins[[id_ in corrections for id_ in corpus.ids]] = -2
    return np.sort(rows[np.lexsort((corpus.hashes[rows], margins[rows]))[:CHECKED]])


def _misfiled(
    tree: Tree, table: TokenTable, handoff: Handoff, corpus: Corpus, rows: np.ndarray
) -> Iterator[np.ndarray]:
    """The hashes of the texts that the table would route otherwise than they are filed."""
    walker, filing = Walker(tree), tree.filing
    for chunk in chunks(len(rows)):
        texts = corpus.texts(rows[chunk].tolist())
        worded = rows[chunk][list(map(bool, texts))]
        if texts := list(filter(None, texts)):
            attempt = Attempt.of(tree, walker, handoff, texts, table.predict(texts))
            differs = attempt.walks.leaves != filing.leaves[worded]
            differs |= filing.statuses[worded] != STATUSES.index("routed")
            yield short_hashes(list(compress(texts, differs & attempt.stands(handoff))))
