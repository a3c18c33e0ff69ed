import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from tests.routing.library.words import WordEncoder
from tests.service.samples import subject_batch
from topictree import InvalidInput, TopicClassifier
from topictree.routing.tree.options import BuildOptions

BATCH = subject_batch(range(3), each=24)
TEXTS, VECTORS, SUBJECTS = list(BATCH.texts), BATCH.vectors, np.repeat(range(3), 24)


def test_without_y_it_predicts_leaf_ids_and_survives_clone_and_joblib(tmp_path):
    fitted = clone(TopicClassifier(topics=3, model=WordEncoder())).fit(pd.Series([*TEXTS, None]))
    joblib.dump(fitted, tmp_path / "fitted")
    loaded = joblib.load(tmp_path / "fitted")
    assert loaded.predict(TEXTS).tolist() == [path[-1].id for path in fitted.tree_.paths[:-1]]
    assert adjusted_rand_score(SUBJECTS, loaded.predict(TEXTS)) == 1
    assert np.allclose(loaded.predict_proba([None, ""]), 1 / 3)
    assert loaded.score(TEXTS) > 0.5
    with pytest.raises(NotFittedError):
        clone(loaded).predict(TEXTS)


def test_a_search_without_y_finds_the_number_of_subjects():
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(TopicClassifier(), {"topics": [2, 3, 6]}, cv=folds).fit(VECTORS)
    assert search.best_params_ == {"topics": 3}


def test_input_that_it_cannot_read_is_refused():
    fitted = TopicClassifier(topics=3).fit(VECTORS)
    for given in (TEXTS, VECTORS[:, :5], VECTORS * np.nan, [TEXTS[0], 3]):
        with pytest.raises(InvalidInput):
            fitted.predict(given)
    with pytest.raises(InvalidInput, match="one value for each"):
        fitted.fit(VECTORS, SUBJECTS[1:])


@pytest.mark.parametrize(
    ("classes", "blank"),
    [([5, 0, 7], -1), (["bill", "Bill", "post"], None), ([0.5, 1.0, 2.0], np.nan)],
)
def test_with_y_it_predicts_the_values_of_y_for_unlabelled_rows_too(classes, blank):
    truth = np.array(classes)[SUBJECTS]
    y = pd.Series([blank if row % 2 else value for row, value in enumerate(truth.tolist())])
    fitted = TopicClassifier().fit(VECTORS, y)
    predicted = fitted.predict(VECTORS)
    assert predicted.tolist() == truth.tolist() and predicted.dtype == truth.dtype
    assert fitted.classes_.tolist() == sorted(classes)
    assert np.allclose(fitted.predict_proba(VECTORS).sum(axis=1), 1)
    assert fitted.score(VECTORS, y) == 1


def test_with_y_it_works_in_a_pipeline_cross_validation_and_a_search():
    words = make_pipeline(TfidfVectorizer(min_df=2), TopicClassifier())
    assert cross_val_score(words, TEXTS, SUBJECTS, cv=2).min() == 1
    reading = make_pipeline(TopicClassifier(model=WordEncoder()))
    grid = {"topicclassifier__topics": [None, 4]}
    search = GridSearchCV(reading, grid, cv=2, scoring="roc_auc_ovr", error_score="raise")
    assert search.fit(TEXTS, SUBJECTS).best_score_ == 1


def test_minus_one_is_a_class_beside_one():
    y = np.where(SUBJECTS == 0, 1, -1)
    fitted = TopicClassifier().fit(VECTORS, y)
    assert fitted.predict(VECTORS).tolist() == y.tolist()
    assert fitted.score(VECTORS, np.full(len(y), -1)) == pytest.approx(2 / 3)


def test_every_build_option_is_a_parameter():
    assert TopicClassifier().get_params().items() >= vars(BuildOptions()).items()
