import pytest

from tests.routing.retraining.subjects import Tree, documents


@pytest.fixture(scope="session")
def planted():
    return Tree.of(documents(range(12)), levels=(3, 12))


@pytest.fixture
def tree(planted):
    """Three groups of four subjects, with forty documents each."""
    return planted.copy()
