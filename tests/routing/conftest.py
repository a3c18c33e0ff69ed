import pytest

from tests.routing.embedding.tiny_models import save_tiny_model


@pytest.fixture
def export_cache(tmp_path, monkeypatch):
    """An empty cache of exports, for this process and for those that it starts."""
    folder = tmp_path / "assets"
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(folder))
    return folder


@pytest.fixture
def restart(monkeypatch):
    """Call it to forget the loaded models, as a new process would have."""

    def forget():
        monkeypatch.setattr("topictree.routing.embedding.loading._loaded", {})
        monkeypatch.setattr("topictree.routing.embedding.encoder._encoders", {})

    return forget


@pytest.fixture(scope="session")
def tiny_model_files(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny").resolve())


@pytest.fixture
def tiny_model(tiny_model_files, export_cache):
    return tiny_model_files
