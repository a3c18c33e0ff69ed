import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.naming.words import (
    chunks_of_text,
    join_terms,
    matched_keywords,
    name_terms,
    split_chunk,
)


def words(text):
    return [word for chunk in chunks_of_text(text) for word in split_chunk(chunk) if word]


@pytest.mark.parametrize(
    "identifier",
    [
        "zebulon.quix@acmewidgets.example",
        "<zebulon@acmewidgets>,",
        "zebulon @ acmewidgets.example",
        "zebulon[at]acmewidgets.example",
        "zebulon dot quix at acmewidgets dot com",
        "ｚｅｂｕｌｏｎ＠ａｃｍｅ．ｅｘａｍｐｌｅ",
        "@zebulon",
        "https://acmewidgets.example/reset?user=zebulon",
        "www.acmewidgets.example",
        "/home/zebulon/notes",
        r"C:\Users\zebulon",
        "+44 20 7946 0958",
        "(555) 010-0199",
        "4111-1111-1111-1111",
        "٠١٢٣٤٥٦٧٨٩",
        "GB29 NWBK 6016 1331 9268 19",
        "SW1A 1AA",
        "192.0.2.17",
        "INV-20931",
        "ZX481",
        "123e4567-e89b-12d3-a456-426614174000",
        "sk_live_abcdefghijklmnop",
        "aBcDeFgHiJkL",
        "user=swordfish",
        "Bearer abcdefghijklmnop",
        "山田@例え.example",
    ],
)
def test_an_identifier_leaves_no_piece_behind(identifier):
    assert words(f"contact {identifier} today") == ["contact", "today"]


@pytest.mark.parametrize("label", ["Password: ", "password = ", "API key:", "token="])
def test_a_secret_after_its_label_is_dropped(label):
    assert "swordfish" not in words(f"my {label}swordfish is refused")


def test_a_loan_word_in_katakana_stays_whole():
    assert words("ポッドキャストのリマインダー") == ["ポッドキャスト", "の", "リマインダー"]


def test_an_address_is_dropped_from_text_without_spaces():
    assert "zebulon" not in "".join(words("連絡先はzebulon@acme.exampleです。"))
    assert words("電話09012345678番号") == ["電話", "番号"]


@pytest.mark.parametrize("word", ["2FA", "mp3", "401k", "Wi-Fi", "iPhone", "café", "पासवर्ड"])
def test_a_word_that_only_looks_odd_is_kept(word):
    assert words(f"my {word}, please") == ["my", word, "please"]


@pytest.mark.parametrize(
    ("text", "keyword", "written"),
    [
        ("How do I ACTIVATE my card?", "activate card", "ACTIVATE my card"),
        ("Card lost", "card", "card"),
        ("My order is wrong", "ordered", "order"),
        ("The cards were activated.", "card", "cards"),
        ("I topped up twice", "top-up", "topped up"),
        ("It hasn't arrived", "not arrived", "not arrived"),
        ("明日の天気を教えて", "天気", "天気"),
        ("บัตรของฉันยังมาไม่ถึง", "บัตร", "บัตร"),
    ],
)
def test_a_keyword_matches_in_any_form_and_is_given_as_written(text, keyword, written):
    assert matched_keywords(text, [keyword, "invoice"]) == (written,)


def test_a_keyword_matches_neither_inside_a_word_nor_across_a_sentence():
    assert matched_keywords("Discard the pin. Change it.", ["card", "pin change", "", "!"]) == ()


@given(st.text())
def test_any_text_can_be_read(text):
    assert all(word.split() == [word] for word in words(text))


@pytest.mark.parametrize("terms", [["a"], ["top up", "R&D"], ["a", "b c", "d"]])
def test_a_name_parts_into_the_terms_that_it_was_made_of(terms):
    assert name_terms(join_terms(terms)) == terms


def test_matching_keywords_imports_nothing_heavy():
    check = "import sys, topictree.routing.naming.words; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    "filler", ["x" * 20_000, "a" + "\u0316\u0301" * 100_000, "\ufdfa" * 1000], ids=len
)
def test_keywords_explain_only_as_much_text_as_a_model_reads(filler):
    assert matched_keywords(f"card {filler} refund", ["refund", "card"]) == ("card",)
