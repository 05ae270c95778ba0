import pytest


@pytest.fixture
def empty_models_directory(tmp_path, monkeypatch):
    """A models directory that does not exist yet. No model can be downloaded to it."""
    monkeypatch.setenv("TIGHTCUT_MODELS", str(tmp_path / "models"))
    # The hub's client reads the environment only when it is imported.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return tmp_path / "models"
