"""The words of common languages that say nothing about a subject, by the part they may play.

A language that function_words.toml lacks still gets names: its function words are spread over all
topics, so they score low.
"""

import tomllib
from enum import IntEnum
from pathlib import Path


class Role(IntEnum):
    """What a word may do in a phrase."""

    STOP = 0  # nothing: it ends the phrase
    FILLER = 1  # drop out, so that "my card was declined" counts as "card declined"
    LINK = 2  # stand inside: "rate of exchange"
    PARTICLE = 3  # stand inside, or last after its own word: "top up"
    NEGATION = 4  # stand first or inside: "card not working"
    VAGUE = 5  # stand anywhere, but only beside a subject word: "new card"
    SUBJECT = 6


_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
LANGUAGES = tuple(
    {word: Role[role.upper()] for role, words in lists.items() for word in words.split()}
    for lists in _LISTS.values()
)
