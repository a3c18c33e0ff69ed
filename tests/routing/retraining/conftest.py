import pytest

from tests.routing.retraining.subjects import Retrained, documents


@pytest.fixture(scope="session")
def planted():
    return Retrained.of(documents(range(12)), levels=(3, 12))


@pytest.fixture
def tree(planted):
    """Three groups of four subjects, with forty documents each."""
    return planted.copy()
