"""Fit a token table to a model's embeddings, by two ridge regressions.

The first maps the model's input embeddings to its output, which gives every token a vector. The
second gives common tokens and pairs what is left. Both are linear in the embedding, so the table
is as good in any tree's space.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.embedding.vocabulary import ModelVocabulary
from topictree.routing.table.sample import TextSample
from topictree.routing.table.table import (
    LEAST_TERM_TEXTS,
    TermVectors,
    TokenTable,
    find,
    term_weights,
)
from topictree.routing.table.terms import TOKENS, TokenTerms, WordTokens
from topictree.routing.vectors.geometry import unit

# With fewer distinct texts, too few are held out to say when the table can be trusted.
LEAST_TEXTS = 500
# These bound a table at about 20 MB for a model of 384 dimensions.
MOST_FITTED_TERMS, MOST_GENERAL_TOKENS = 24_000, 32_000
# The penalties, for features of unit size. Halving or doubling them changes little.
MAP_PENALTY, TERM_PENALTY = 0.01, 0.25
# A pair says less than a token, and there are many more of them.
PAIR_WEIGHT = 0.5
# Of conjugate gradients. Twice as many gain a fifth of a point of agreement.
STEPS = 6
# A rebuild fits again when the corpus, or its share of unknown tokens, has grown by these factors.
GROWTH, NOVELTY = 1.5, 1.25
# A rise in unknown tokens that is smaller than this may be chance.
LEAST_NOVELTY = 0.01


def fit_table(
    model: str, vocabulary: ModelVocabulary | None, sample: TextSample, corpus_size: int
) -> TokenTable:
    tokenizer = zlib.compress(vocabulary.tokenizer.to_str().encode()) if vocabulary else b""
    training = sample.training()
    terms, targets = WordTokens(tokenizer).terms(training.texts), unit(training.vectors)
    keys, holders = _common_terms(terms)

    tokens, embeddings = np.empty(0, np.int64), np.empty((0, 0), np.float32)
    if vocabulary:
        tokens = _general_tokens(vocabulary, keys[keys < TOKENS])
        embeddings = vocabulary.embeddings[tokens].astype(np.float32)
        embeddings -= embeddings.mean(axis=0)
    sums = _counts(terms, tokens) @ embeddings
    # The length of a text's sum is not known yet, and that of its input embeddings is near it.
    sizes = np.linalg.norm(sums, axis=1) if vocabulary else np.sqrt(terms.lengths, dtype=np.float32)
    scales = 1 / np.maximum(sizes, np.median(sizes) / 10 + np.float32(1e-9))[:, None]
    mapping = _ridge(sums * scales, targets)
    general = embeddings @ mapping

    emphasis = np.where(keys < TOKENS, np.float32(1), np.float32(PAIR_WEIGHT))
    features = csr_array(_counts(terms, keys) * scales * emphasis)
    size = np.sqrt(features.data @ features.data / len(targets)) + np.float32(1e-9)
    features.data /= size
    fitted = _sparse_ridge(features, targets - (sums * scales) @ mapping)
    fitted *= (emphasis / size)[:, None]
    places, found = find(tokens, keys)
    fitted[found] += general[places[found]]

    table = TokenTable(
        model,
        np.frombuffer(tokenizer, np.uint8),
        TermVectors.of(tokens, general),
        TermVectors.of(keys, fitted),
        holders,
        corpus_size,
    )
    return replace(table, unknown=_unknown(table, sample.held_out().texts))


def is_outgrown(table: TokenTable, corpus_size: int, held_out: Sequence[str]) -> bool:
    """Whether the corpus has grown, or its words have changed, by enough to fit again."""
    return (
        corpus_size >= GROWTH * table.corpus_size
        or _unknown(table, held_out) > NOVELTY * table.unknown + LEAST_NOVELTY
    )


def _unknown(table: TokenTable, texts: Sequence[str]) -> float:
    return float(table.predict(texts).unknown_tokens.sum() / max(len(texts), 1))


def _common_terms(terms: TokenTerms) -> tuple[np.ndarray, np.ndarray]:
    """Their sorted keys, and how many texts hold each. Tokens come before pairs that are rarer."""
    keys, holders = np.unique(terms.keys, return_counts=True)
    common = np.flatnonzero(holders >= LEAST_TERM_TEXTS)
    worth = holders[common] * np.where(keys[common] < TOKENS, 1, PAIR_WEIGHT**2)
    kept = np.sort(common[np.argsort(-worth, kind="stable")[:MOST_FITTED_TERMS]])
    return keys[kept], holders[kept].astype(np.int32)


def _general_tokens(vocabulary: ModelVocabulary, common: np.ndarray) -> np.ndarray:
    """The whole vocabulary, or of a multilingual one the first tokens in the corpus's letters.

    Tokenizers list frequent tokens first. Rare tokens of the corpus have no say in the choice.
    """
    tokenizer = vocabulary.tokenizer
    ids = range(min(tokenizer.get_vocab_size(), len(vocabulary.embeddings)))
    if len(ids) <= MOST_GENERAL_TOKENS:
        return np.array(ids)
    letters = set().union(*(tokenizer.id_to_token(id_) or "" for id_ in common.tolist()))
    spelled = [id_ for id_ in ids if letters.issuperset(tokenizer.id_to_token(id_) or "")]
    return np.union1d(np.array(spelled[:MOST_GENERAL_TOKENS], np.int64), common[common < len(ids)])


def _counts(terms: TokenTerms, keys: np.ndarray) -> csr_array:
    """(texts, keys), weighted as routing weighs them."""
    places, found = find(keys, terms.keys)
    entries = term_weights(terms.counts[found]), (terms.rows[found], places[found])
    return csr_array(entries, shape=(len(terms.lengths), len(keys)))


def _ridge(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    gram = (features.T @ features).astype(np.float64)
    gram += np.eye(len(gram)) * (MAP_PENALTY * np.trace(gram) / max(len(gram), 1) + 1e-9)
    return np.linalg.solve(gram, features.T @ targets).astype(np.float32)


def _sparse_ridge(features: csr_array, targets: np.ndarray) -> np.ndarray:
    """Jacobi-preconditioned conjugate gradients, for all columns at once as SciPy's cannot."""
    transposed, penalty = csr_array(features.T), np.float32(TERM_PENALTY)
    inverse_diagonal = 1 / (transposed.power(2).sum(axis=1) + penalty)[:, None]
    residual = transposed @ targets
    weights, direction = np.zeros_like(residual), residual * inverse_diagonal
    size = np.vdot(residual, direction)
    for _ in range(STEPS):
        if size < 1e-12:
            break
        change = transposed @ (features @ direction)
        change += penalty * direction
        step = size / np.vdot(direction, change)
        weights += step * direction
        residual -= step * change
        scaled = np.multiply(residual, inverse_diagonal, out=change)
        earlier, size = size, np.vdot(residual, scaled)
        direction *= size / earlier
        direction += scaled
    return weights
