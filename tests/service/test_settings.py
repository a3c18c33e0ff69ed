import pytest

from topictree.routing.errors import InvalidInput
from topictree.service.settings import read_settings


def test_one_value_for_both_tokens_is_refused_and_not_shown(monkeypatch):
    monkeypatch.setenv("TOPICTREE_ADMIN_TOKEN", "hunter2")
    monkeypatch.setenv("TOPICTREE_API_TOKEN", "hunter2\n")
    with pytest.raises(InvalidInput, match="equals TOPICTREE_ADMIN_TOKEN") as refusal:
        read_settings()
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("TOPICTREE_API_TOKEN", "another")
    assert read_settings().api_token.get_secret_value() == "another"
