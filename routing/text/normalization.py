"""Unicode normalisation in linear time."""

import unicodedata
from typing import Literal

import regex

# Normalising sorts each run of combining marks, in quadratic time. Unicode's stream-safe format
# (UAX #15) ends a run after 30 marks with a grapheme joiner. No language comes near that many.
_JOINER = "\u034f"
# The half-width voicing signs are letters that NFKC turns into marks.
_MARK = rf"[[\p{{M}}\uff9e\uff9f]--{_JOINER}]"
_FULL_RUN = regex.compile(rf"{_MARK}{{30}}(?={_MARK})", regex.V1)


def normalize(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """`unicodedata.normalize`, safe to call on a text of any length and content."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, _FULL_RUN.sub(rf"\g<0>{_JOINER}", text))
