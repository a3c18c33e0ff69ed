import csv
import os
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.naming.names import RoutedPhrases, name_topics
from topictree.routing.naming.sample import DOCUMENTS_A_LEAF
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.outline import Outline, Topic

TICKETS = Path(__file__).parents[3] / "examples" / "tickets.csv"
OPENINGS = ["", "Hello, ", "Sorry, ", "Again: ", "Please, ", "Hi. ", "Ok, ", "Thanks. "]


def varied(*sentences):
    return [opening + sentence for sentence in sentences for opening in OPENINGS]


def filed(texts_by_leaf, topics=None, seed=0, fetched=None):
    """A tree whose leaves hold these texts, in shuffled rows. A text's fit is its hash."""
    outline = Outline.of(topics or [Topic(leaf, None) for leaf in texts_by_leaf])
    rows = [(n, text) for n, leaf in enumerate(outline.leaves) for text in texts_by_leaf[leaf.id]]
    rows = [rows[row] for row in np.random.default_rng(seed).permutation(len(rows))]
    fits = np.array([zlib.crc32(text.encode()) for _, text in rows], dtype=np.float32)

    def texts(wanted):
        if fetched is not None:
            fetched.extend(wanted)
        return [rows[row][1] for row in wanted]

    corpus = Corpus([str(row) for row in range(len(rows))], np.ones((len(rows), 2)), texts)
    filing = Filing(np.array([leaf for leaf, _ in rows], dtype=np.int32), fits, fits)
    return outline.sized(filing.leaves), corpus, filing


def named(texts_by_leaf, topics=None, route=None, **arguments):
    return name_topics(*filed(texts_by_leaf, topics, **arguments), route).by_id


def named_tickets(seed=0, copies=1):
    texts, topics = {}, {}
    with TICKETS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            topics[row["area"]] = Topic(row["area"], None)
            topics[row["subject"]] = Topic(row["subject"], row["area"])
            texts.setdefault(row["subject"], []).extend(varied(row["text"])[:copies])
    return named(texts, topics.values(), seed=seed)


def said(topics):
    return " | ".join(
        " | ".join([t.name, *t.keywords, t.description]) for t in topics.values()
    ).casefold()


def test_tickets_are_named_by_short_phrases():
    topics = named_tickets()
    for subject in ["student discount", "family plan", "free trial", "delete account", "invoice"]:
        assert topics[subject].name == subject
    assert len({topic.name for topic in topics.values()}) == len(topics)
    assert all(1 <= len(topic.keywords) <= 10 for topic in topics.values())


def test_a_phrase_reads_past_articles_and_keeps_its_particle():
    topics = named(
        {
            "a": varied("how do I activate my card", "activate the card"),
            "b": varied("my top up was reverted", "why was the top up reverted", "I can top up"),
        }
    )
    assert (topics["a"].name, topics["b"].name) == ("activate card", "top up reverted")


@pytest.mark.parametrize("word", ["bill", "order", "help", "war", "van", "system"])
def test_words_that_stop_lists_drop_can_name_a_topic(word):
    assert (
        named({"a": varied(f"it is about the {word}"), "b": varied("a refund")})["a"].name == word
    )


def test_a_participle_does_not_stand_alone():
    texts = varied("charged", "I was charged", "charged!", "charged?") + varied("charged twice")[:3]
    assert named({"a": texts, "b": varied("invoice")})["a"].name == "charged twice"


def test_capitals_are_kept_only_where_they_belong():
    topics = named({"a": varied("we use American Express"), "b": varied("Refund? A refund.")})
    assert "American Express" in topics["a"].name
    assert topics["b"].name == "refund"


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("明日の天気を教えて", "アラームをお願いします", ("天気", "アラーム")),
        ("我的信用卡还没有到", "请问天气怎么办", ("信用卡", "天气")),
        ("บัตรของฉันยังไม่มา", "ฉันต้องการกาแฟ", ("บัตร", "กาแฟ")),
        ("wo ist denn die Rechnung", "ich habe das Passwort nicht", ("Rechnung", "Passwort")),
        ("je voudrais l'adresse", "où est ma facture", ("adresse", "facture")),
        ("где мой заказ", "мне нужно это письмо", ("заказ", "письмо")),
    ],
)
def test_any_script_gets_words_for_names(first, second, names):
    topics = named(
        {"a": [first + "!" * n for n in range(5)], "b": [second + "!" * n for n in range(5)]}
    )
    assert names[0] in topics["a"].name and len(topics["a"].name) <= len(names[0]) + 3
    assert topics["b"].name == names[1]


def test_an_inner_topic_is_named_for_all_its_children():
    texts = {
        "lost": varied("a lost card", "lost the card") * 5,
        "expired": varied("the card, expired"),
        "blocked": varied("blocked: a card"),
        "rain": varied("rain"),
        "snow": varied("snow"),
    }
    parents = {
        "lost": "cards",
        "expired": "cards",
        "blocked": "cards",
        "rain": "sky",
        "snow": "sky",
    }
    topics = named(
        texts, [Topic("cards", None), Topic("sky", None), *map(Topic, parents, parents.values())]
    )
    assert topics["cards"].name == "card"
    assert topics["sky"].name == "rain & snow"


def test_given_names_stay_and_new_ones_differ_from_them():
    texts = {"a": varied("refund", "refund, postage"), "b": varied("invoice")}
    topics = named(texts, [Topic("a", None), Topic("b", None, "Refunds")])
    assert topics["b"].name == "Refunds" and topics["b"].keywords == ("invoice",)
    assert topics["a"].name.startswith("refund & ")


def test_the_embedding_chooses_between_candidates_and_only_for_the_unnamed():
    texts = {"a": varied("parcel, courier, depot"), "b": varied("invoice")}
    asked = []

    def near_to(word):
        def route(phrases):
            asked.extend(phrases)
            cosines = np.array([[0.9 * (phrase == word), 0] for phrase in phrases])
            return RoutedPhrases(cosines, np.zeros(len(phrases), int), np.ones(len(phrases), bool))

        return route

    topics = [Topic("a", None), Topic("b", None, "kept")]
    for word in ["parcel", "depot"]:
        assert named(texts, topics, near_to(word))["a"].name == word
    assert "invoice" not in asked


def test_identifiers_in_every_document_never_show():
    signature = "Write to zebulon.quix@acmewidgets.example, ring 020 7946 0958, ref ZX-48113."
    topics = named({"a": varied(f"My refund. {signature}"), "b": varied("invoice")})
    assert "refund" in topics["a"].keywords
    for piece in ["zebulon", "quix", "acme", "example", "7946", "zx"]:
        assert piece not in said(topics)


def test_a_name_that_is_routed_elsewhere_loses_however_near_it_is():
    def route(phrases):
        near = np.array(["parcel" in phrase for phrase in phrases])
        return RoutedPhrases(np.c_[near, near] * 0.9, near.astype(int), np.ones(len(near), bool))

    texts = {"a": varied("parcel, courier"), "b": varied("invoice")}
    assert named(texts, route=route)["a"].name == "courier"


def test_copies_of_a_minority_give_nothing_away():
    secret = "Xanthippe has gout, gout, gout"
    copies = [secret, secret.upper(), f"  {secret}"] * 2
    topics = named({"a": [*copies, *varied("refund")], "b": varied("invoice")})
    assert topics["a"].name == "refund"
    assert "gout" not in said(topics) and "xanthippe" not in said(topics)


@pytest.mark.parametrize("others", [[], varied("holiday")])
def test_a_leaf_of_copies_is_named_from_them_but_they_give_no_keywords(others):
    reply = "Automatic reply: I am out of the office. Ring Maria Okonkwo on 020 7946 0958."
    topics = named({"a": [reply] * 300 + others, "b": varied("invoice")})
    assert "automatic reply" in topics["a"].name
    assert set(topics["a"].keywords) <= {"holiday"}
    assert not any(word in said(topics) for word in ("maria", "okonkwo", "7946"))


def test_no_topic_with_words_is_numbered():
    texts = {"a": ["psoriasis", "a rash"], "b": ["Thank you so much!"] * 5, "c": varied("refund")}
    topics = [Topic("up", None), Topic("a", "up"), Topic("b", "up"), Topic("c", None)]
    names = {id_: topic.name for id_, topic in named(texts, topics).items()}
    assert names["b"] == "thank you so much"
    assert not any(name.startswith("topic") for name in names.values())


@pytest.mark.parametrize(
    ("texts", "people"),
    [
        (varied("who was albert einstein", "einstein albert einstein, physics"), "albert einstein"),
        (varied("Mr. Okonkwo on the budget", "the budget of Chinua Okonkwo"), "okonkwo chinua"),
        (varied("I spoke to Thandeka about my budget"), "thandeka"),
        (varied("My budget.\nRegards,\nThandeka"), "thandeka"),
        (varied("a budget from Gordon Brown", "the budget, said Brown"), "gordon brown"),
    ],
)
def test_peoples_names_stay_out(texts, people):
    words = said(named({"a": texts, "b": varied("invoice")}))
    assert not any(name in words for name in people.split())
    assert "budget" in words or "physics" in words


def test_a_word_that_is_also_a_name_stays_where_it_is_a_word():
    topics = named({"a": varied("the budget of Mr Brown"), "b": varied("it is brown sugar")})
    assert (topics["a"].name, topics["b"].name) == ("budget", "brown sugar")


@pytest.mark.parametrize("text", ["card credit card", "bye, goodbye", "I spend, I spent"])
def test_a_name_does_not_stutter(text):
    name = named({"a": varied(text), "b": varied("invoice")})["a"].name
    assert max(name.count(piece) for piece in ("card", "bye", "spen")) == 1


def test_every_topic_is_described_in_a_line_unless_the_user_described_it():
    texts = {"a": varied("a lost parcel", "the courier"), "b": varied("invoice"), "c": [], "d": []}
    own = Topic("d", None, "topic 9", description="Mine.", described=True, labelled=True)
    topics = named(
        texts, [Topic("up", None), Topic("a", "up"), Topic("b", "up"), own, Topic("c", None)]
    )
    assert topics["a"].description == "Documents about lost parcel or courier."
    assert topics["up"].description == "Documents about lost parcel, invoice or courier."
    assert topics["c"].description and topics["d"] == own


def test_topics_without_text_are_numbered_until_they_have_some():
    silent = named({"a": [""] * 5, "b": [""] * 5, "c": []})
    assert [topic.name for topic in silent.values()] == ["topic 1", "topic 2", "topic 3"]
    chosen = replace(silent["b"], renamed=True)
    later = named(
        {"a": varied("refund"), "b": varied("invoice"), "c": []}, [silent["a"], chosen, silent["c"]]
    )
    assert [topic.name for topic in later.values()] == ["refund", "topic 2", "topic 3"]


def test_a_large_leaf_is_only_sampled():
    fetched = []
    named(
        {"a": [f"refund number {n}" for n in range(5000)], "b": varied("invoice")}, fetched=fetched
    )
    assert len(fetched) <= DOCUMENTS_A_LEAF[1] + len(OPENINGS)


def test_row_order_plays_no_part_even_when_leaves_are_sampled(monkeypatch):
    monkeypatch.setattr("topictree.routing.naming.sample.DOCUMENTS", 1000)
    assert named_tickets(seed=1, copies=8) == named_tickets(seed=2, copies=8)


def test_the_hash_seed_plays_no_part():
    script = f"from {__name__} import named_tickets; print(ascii(named_tickets()))"
    elsewhere = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONHASHSEED": "4242"},
        cwd=TICKETS.parents[1],
        capture_output=True,
        text=True,
    )
    assert elsewhere.stdout.strip() == ascii(named_tickets())


SCRAPS = st.lists(
    st.sampled_from(["card", "Cards", "up", "of", "the", "not", "天気", ".", "7", "\n"])
)


@given(st.lists(st.lists(SCRAPS.map(" ".join) | st.text(), max_size=8), min_size=2, max_size=5))
def test_every_topic_gets_a_name_of_its_own(leaves):
    texts = {f"leaf{n}": [*held, ""] for n, held in enumerate(leaves)}
    nested = [Topic(leaf, "inner" if n < 2 else None) for n, leaf in enumerate(texts)]
    names = [
        topic.name.casefold() for topic in named(texts, [Topic("inner", None), *nested]).values()
    ]
    assert all(names) and len(set(names)) == len(names)
