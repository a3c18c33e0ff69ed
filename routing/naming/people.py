"""Which words of a corpus are people's names, from a list and from the company that they keep."""

import tomllib
from pathlib import Path

import numpy as np

_LISTS = {
    kind: frozenset(words.split())
    for kind, words in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}
# A word is a name once this share of its uses are marked as one. A newspaper writes "Mr Blair" and
# "Tony Blair", but often just "Blair". With no capital to go by, it takes more.
MARKED_SHARE = 0.25
MARKED_SHARE_LOWER_CASE = 0.6


def find_people(spellings: list[str], words: np.ndarray) -> np.ndarray:
    """For each spelling, whether it is a name. `words` is the text as places in `spellings`, which
    has the lower case of each, and 0 for punctuation.
    """
    listed = {
        kind: np.array([word.casefold() in members for word in spellings])
        for kind, members in _LISTS.items()
    }
    is_capital = np.array([word[:1].isupper() and not word.isupper() for word in spellings])
    uses = np.bincount(words, minlength=len(spellings))
    needed = np.maximum(uses * np.where(is_capital, MARKED_SHARE, MARKED_SHARE_LOWER_CASE), 1)

    def often(marked: np.ndarray) -> np.ndarray:
        return np.bincount(words[marked & (words > 0)], minlength=len(spellings)) >= needed

    before, second_before, after = np.roll(words, 1), np.roll(words, 2), np.roll(words, -1)
    # Past the stop in "Dr. Wen" and the comma in "Regards, Wen".
    cue = words[np.maximum.accumulate(np.where(before > 0, np.arange(len(words)) - 1, 0))]
    capital = is_capital[words]
    marked = capital & (
        listed["titles"][cue] & ((before > 0) | _is_short(spellings)[cue])
        | listed["introductions"][second_before] & (before > 0)
        | listed["greetings"][cue] & ((after == 0) | is_capital[after] & (before == 0))
    )
    people = np.array(list(map(is_listed_name, spellings))) | often(marked)
    # Then the other half of a full name.
    marked |= people[before] & (capital == is_capital[before]) & (capital | listed["given"][before])
    people |= often(marked)
    marked |= capital & (before > 0) & (people & is_capital & ~listed["given"])[after]
    people |= often(marked)

    # A word that opens a sentence is read in lower case, so that form goes too if nobody wrote it.
    lowered = {spellings[number].lower() for number in np.flatnonzero(people).tolist()}
    return people | (uses == 0) & np.array([word in lowered for word in spellings])


def is_listed_name(word: str) -> bool:
    return any(word.casefold() in _LISTS[kind] for kind in ("given", "family"))


def _is_short(spellings: list[str]) -> np.ndarray:
    """Short enough to be an abbreviation."""
    return np.array([len(word) <= len("prof") for word in spellings])
