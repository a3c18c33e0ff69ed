import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold

from tests.routing.library.words import WordEncoder
from tests.service.samples import subject_batch
from topictree import InvalidInput, TopicClassifier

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
