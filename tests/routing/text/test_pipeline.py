import json

import pytest

from topictree.routing.text.languages import needs_multilingual_model
from topictree.routing.text.pipeline import DEFAULT_MODEL, TextPipeline, plan_pipeline

ENGLISH = ["my card has not arrived", "refund", "set an alarm for six", "VPN timeout on macOS"]
GERMAN = ["Meine Karte ist noch nicht angekommen", "Ich möchte mein Passwort ändern"]
JAPANESE = ["カードがまだ届いていません", "六時に起こして"]
LOGS = [f"17000{n} ERROR kworker/{n} ext4_fs inode=9f3c{n}e /usr/lib/x86_64" for n in range(9)]


@pytest.mark.parametrize(
    ("texts", "needed"),
    [
        (ENGLISH, False),
        (LOGS, False),
        ([], False),
        (ENGLISH * 10 + GERMAN, False),
        (ENGLISH * 2 + GERMAN, True),
        (ENGLISH + GERMAN + JAPANESE, True),
        (GERMAN, True),
        (JAPANESE, True),
    ],
)
def test_only_a_corpus_with_much_foreign_text_needs_the_multilingual_model(texts, needed):
    assert needs_multilingual_model(texts) is needed


def test_an_english_corpus_gets_the_default_model_at_an_exact_revision():
    pipeline = plan_pipeline(ENGLISH, None)
    assert (pipeline.model.name, pipeline.model.width, pipeline.remark) == (
        DEFAULT_MODEL,
        384,
        None,
    )
    assert len(bytes.fromhex(pipeline.model.revision)) == 20
    assert TextPipeline.from_json(json.loads(json.dumps(pipeline.to_json()))) == pipeline


def test_a_foreign_corpus_gets_the_multilingual_model_and_a_remark(monkeypatch, tiny_model):
    monkeypatch.setattr("topictree.routing.text.pipeline.MULTILINGUAL_MODEL", str(tiny_model))
    pipeline = plan_pipeline(JAPANESE, None)
    assert pipeline.model.name == str(tiny_model)
    assert f"multilingual model {tiny_model}" in pipeline.remark


def test_a_model_that_the_user_names_is_never_overruled():
    pipeline = plan_pipeline(JAPANESE, "all-MiniLM-L6-v2")
    assert (pipeline.model.name, pipeline.remark) == (DEFAULT_MODEL, None)


def test_supplied_vectors_have_a_model_only_if_one_is_named():
    assert plan_pipeline(JAPANESE, None, embeds=False).model is None
    assert plan_pipeline([], DEFAULT_MODEL, embeds=False).model.name == DEFAULT_MODEL
