import sys
import unicodedata
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.text.normalization import normalize


@given(st.text(max_size=30), st.sampled_from(["NFC", "NFKC"]))
def test_ordinary_text_is_normalised_as_unicode_defines(text, form):
    assert normalize(text, form) == unicodedata.normalize(form, text)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_no_character_makes_a_long_run_of_marks_to_sort(form):
    marks = [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0])
    ]
    normal = normalize("a" + "".join(mark * 100 for mark in marks), form)
    runs = groupby(normal, lambda character: unicodedata.combining(character) > 0)
    assert max(len(list(run)) for marked, run in runs if marked) <= 60


def test_a_flood_of_marks_loses_none():
    assert normalize("x" + "\u0316\u0317" * 500).replace("\u034f", "") == "x" + "\u0316\u0317" * 500
