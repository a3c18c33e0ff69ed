import pytest

from tests.routing.table.subjects import SUBJECTS, WordModel, make_texts
from topictree import TopicTree


@pytest.fixture(scope="session")
def model():
    return WordModel()


@pytest.fixture(scope="session")
def texts():
    return make_texts(1500, seed=0)[0]


@pytest.fixture(scope="session")
def unseen():
    return make_texts(600, seed=1)[0]


@pytest.fixture(scope="session")
def trees(model, texts):
    return {
        effort: TopicTree.from_texts(texts, model=model, topics=len(SUBJECTS), effort=effort)
        for effort in ("low", "auto", "high")
    }
