"""A topic tree as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import silhouette_score
from sklearn.utils.validation import check_is_fitted

from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import documents_of, is_blank, rows_of
from topictree.routing.library.topic_tree import TopicTree
from topictree.routing.tree.labels import Label, as_label, label_key
from topictree.routing.tree.options import BuildOptions

# The silhouette compares every pair of documents.
_SILHOUETTE_DOCUMENTS = 5000


class TopicClassifier(ClassifierMixin, BaseEstimator):
    """`X` is texts, or a matrix of vectors. The parameters are the options of `TopicTree`.

    With `y`, its values become labelled topics and are what `predict` gives. None, NaN, "" and -1
    mark unlabelled rows, but -1 is a class where 1 is the only other. Without `y`, the classes are
    the labels of the `taxonomy`, or else the ids of the leaf topics. After `fit`, `tree_` is the
    `TopicTree`.
    """

    def __init__(
        self,
        topics: int | None = None,
        *,
        levels: Sequence[int] | None = None,
        cut: str | None = None,
        height: float | None = None,
        linkage: str = BuildOptions.linkage,
        metric: str = BuildOptions.metric,
        model: Any = None,
        exact: bool = BuildOptions.exact,
        false_alarm_rate: float = BuildOptions.false_alarm_rate,
        taxonomy: Any = None,
        discover: bool = BuildOptions.discover,
        precision: float | None = None,
        effort: str = BuildOptions.effort,
        names: Any = BuildOptions.names,
    ) -> None:
        self.topics = topics
        self.levels = levels
        self.cut = cut
        self.height = height
        self.linkage = linkage
        self.metric = metric
        self.model = model
        self.exact = exact
        self.false_alarm_rate = false_alarm_rate
        self.taxonomy = taxonomy
        self.discover = discover
        self.precision = precision
        self.effort = effort
        self.names = names

    def fit(self, X: Any, y: Any = None) -> Self:
        rows, options = _documents(X), self.get_params(deep=False)
        values, known = _targets([None] * len(rows) if y is None else y, len(rows))
        if set(values.tolist()) == {1}:
            values, known = _targets(y, len(rows), signed=True)
        classes, numbers = np.unique(values, return_inverse=True)
        names = _labels_for(classes)
        labels: list[Label] = [()] * len(rows)
        for row, number in zip(np.flatnonzero(known), numbers, strict=True):
            labels[row] = names[number]

        if isinstance(rows, np.ndarray):
            # A row of zeros, as TF-IDF makes of a text with no known word, is an empty document.
            kept = np.flatnonzero(rows.any(axis=1))
            labels = [labels[row] for row in kept]
            self.tree_ = TopicTree.from_vectors(rows[kept], labels=labels, **options)
            self.n_features_in_ = rows.shape[1]
        else:
            # With labels each row counts, since the repeats of a text may disagree.
            ids = range(len(rows)) if len(classes) else None
            self.tree_ = TopicTree.from_texts(rows, ids=ids, labels=labels, **options)

        leaves, outline = self.tree_.leaves, self.tree_._router.fitted.outline
        if len(classes):
            places = {label_key(name): number for number, name in enumerate(names)}
            keys = (label_key(outline.labels[leaf.id]) for leaf in leaves)
            columns = np.array([places.get(key, -1) for key in keys])
            counts = np.bincount(numbers)
        elif outline.guided:
            named = [" > ".join(outline.labels[leaf.id]) for leaf in leaves]
            classes = np.unique([name for name in named if name])
            columns = np.array([classes.searchsorted(name) if name else -1 for name in named])
            sizes = [leaf.size for leaf in leaves]
            counts = np.bincount(columns + 1, sizes, len(classes) + 1)[1:] + 1
        else:
            classes, columns = np.unique([leaf.id for leaf in leaves], return_inverse=True)
            counts = np.bincount(columns, [leaf.size for leaf in leaves])
        self.classes_, self.class_prior_ = classes, counts / counts.sum()
        self._leaf_classes = columns
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(documents, classes). An empty document gets `class_prior_`."""
        check_is_fitted(self)
        rows, router = _documents(X), self.tree_._router
        if isinstance(rows, np.ndarray):
            width = router.fitted.centroids.space.width
            if rows.shape[1] != width or not np.isfinite(rows).all():
                raise InvalidInput(f"Each vector must have {width} finite numbers.")
        elif self.tree_.model is None:
            raise InvalidInput("This was fitted to vectors with no model, so it takes no texts.")
        by_leaf = router.probabilities(rows)
        # A discovered topic that is under no label adds to a last column, which is dropped.
        sums = np.zeros((len(self.classes_) + 1, len(rows)))
        np.add.at(sums, self._leaf_classes, by_leaf.T)
        by_class = sums[:-1].T
        by_class[~by_class.any(axis=1)] = self.class_prior_
        return by_class / by_class.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Always a class. `tree_.route` also says which are ambiguous or out of scope."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X, y).predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy on the labelled rows. With no `y`, the cosine silhouette of the classes."""
        if y is None:
            return self._silhouette(_documents(X))
        predicted = self.predict(X)
        values, known = _targets(y, len(predicted), signed=-1 in self.classes_.tolist())
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(values == predicted[known], weights=weights))

    def _silhouette(self, rows: list[str] | np.ndarray) -> float:
        check_is_fitted(self)
        chosen = np.random.default_rng(0).permutation(len(rows))[:_SILHOUETTE_DOCUMENTS]
        pipeline = self.tree_._router.fitted.pipeline
        if isinstance(rows, np.ndarray):
            vectors = rows[chosen]
            predicted = self.predict(vectors)
        else:
            texts = [rows[row] for row in chosen if pipeline.clean(rows[row])]
            predicted = self.predict(texts)
            vectors = pipeline.embed(list(map(pipeline.clean, texts)))
        if not 1 < len(set(predicted)) < len(predicted):
            return 0.0
        return float(silhouette_score(vectors, predicted, metric="cosine"))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = True
        tags.target_tags.required = False
        return tags


def _documents(given: Any) -> list[str] | np.ndarray:
    """Texts as a list, and vectors as a matrix."""
    rows = documents_of(given.astype(np.float32).toarray() if sparse.issparse(given) else given)
    if all(isinstance(row, str) for row in rows):
        return list(rows)
    try:
        matrix = np.asarray(rows, np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2:
        raise InvalidInput("X must be one column of texts, or a matrix with a vector in each row.")
    return matrix


def _targets(y: Any, count: int, *, signed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The values of the labelled rows, and which rows those are. If `signed`, -1 is a value."""
    cells = np.asarray(rows_of(y), object)
    if cells.shape not in ((count,), (count, 1)):
        raise InvalidInput(f"y must have one value for each of the {count:,} documents.")
    cells = cells.reshape(count)
    blanks = ("",) if signed else ("", -1)
    known = np.array([not is_blank(cell) and cell not in blanks for cell in cells], bool)
    return np.array(cells[known].tolist()), known


def _labels_for(classes: np.ndarray) -> list[Label]:
    """Classes that differ only in case or spacing would share a topic, so those are numbered."""
    labels: dict[Label, Label] = {}
    for value in classes.tolist():
        label = as_label(value)
        while not label or label_key(label) in labels:
            label = as_label(f"{''.join(label)} ({len(labels) + 1})")
        labels[label_key(label)] = label
    return list(labels.values())
