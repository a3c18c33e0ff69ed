"""Text as words, in any script."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice

import regex

from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.embedding.windows import CHARACTERS_PER_TOKEN
from topictree.routing.naming.function_words import LANGUAGES, Role
from topictree.routing.naming.identifiers import is_identifier, without_spaced_identifiers
from topictree.routing.text.normalization import normalize

# Stands for punctuation, a number or an identifier: no phrase reaches across one.
BREAK = ""
# No model reads further than this, so a keyword past it explains nothing about a route.
EXPLAINED_CHARACTERS = MAX_TOKENS * CHARACTERS_PER_TOKEN
FIRST_WORDS = 4

_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = regex.compile(f"([{_UNSPACED_SCRIPTS}]+)")
_KATAKANA = regex.compile(r"(\p{Katakana}[\p{Katakana}ー]*)")
_NUMERAL = regex.compile("[〇零一二三四五六七八九十百千万]+[年月日時时分]?")
_HIRAGANA = regex.compile(r"[\p{Hiragana}ー]+")
_INFLECTED_OR_SINGLE = regex.compile(r"\p{Han}\p{Hiragana}*")
_QUANTITY = regex.compile(r"\d+(?:-|(?:bn|m|[ap]m|st|nd|rd|th|s|x|k[gm]|[gm]b)$)")
_WORD_OR_MARK = regex.compile(r"([\p{L}\d][\p{L}\p{M}\d\u200c]*(?:['&_-][\p{L}\p{M}\d]+)*)|.")
# French and Italian elisions, and the English possessive.
_CLITIC = regex.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell|un)'(?=..)|'s$", regex.IGNORECASE)
_NEGATED = regex.compile(r"^(?:is|are|was|were|has|have|had)n't$", regex.IGNORECASE)
_LETTER = regex.compile(r"\p{L}")
_ENDING = regex.compile(r"(?<=...)(?:ations?|at(?:ed|es?|ing)|ing|ies|ied|ed|es|al|[sey])$")
_FILLERS = frozenset(
    word for roles in LANGUAGES for word, role in roles.items() if role == Role.FILLER
)


def chunks_of_text(text: str) -> list[str]:
    """The text between its spaces. Chunks recur, so a caller with many texts splits each once."""
    text = normalize(text, "NFKC").replace("’", "'")
    return without_spaced_identifiers(text).replace("\n", " | ").split()


def split_chunk(chunk: str) -> list[str]:
    """The words of a chunk as they are written, with BREAK for whatever else it holds."""
    if chunk.isascii() and chunk.isalpha() and chunk[1:].islower() and len(chunk) < 20:
        # Most chunks are plain words, which need no closer look.
        return [chunk]
    parts = _UNSPACED.split(chunk)
    if len(parts) > 1 and regex.search(r"://|@", chunk):
        # An address may itself be in such a script, and nothing shows where it begins or ends.
        return [BREAK]
    # Text that changes script at every letter has a great many parts, and few distinct ones.
    split = {part: _split_part(part) for part in set(parts)}
    return [word for part in parts for word in split[part]]


def _split_part(part: str) -> list[str]:
    if _UNSPACED.match(part):
        return list(_dictionary_words(part))
    if is_identifier(part):
        return [BREAK]
    return [_bare(word) for word in _WORD_OR_MARK.findall(part)]


def _bare(word: str) -> str:
    if "'" in word:
        word = _NEGATED.sub("not", _CLITIC.sub("", word))
    return word if _LETTER.search(word) else BREAK


def _dictionary_words(unspaced: str) -> Iterator[str]:
    from icu4py.breakers import WordBreaker

    for position, part in enumerate(_KATAKANA.split(unspaced)):
        # The dictionary lacks many loan words, and would cut them into those that it has.
        for word in [part] if position % 2 else WordBreaker(part, "") if part[1:] else part:
            yield word if _LETTER.match(word) and not _NUMERAL.fullmatch(word) else BREAK


def role_by_script(word: str) -> Role:
    """The role of a word that no list holds."""
    if _HIRAGANA.fullmatch(word) or _QUANTITY.match(word):
        return Role.STOP
    if _INFLECTED_OR_SINGLE.fullmatch(word):
        return Role.VAGUE
    return Role.SUBJECT if len(word) > 1 else Role.STOP


def phrase(words: Sequence[str]) -> str:
    """Words written as their script writes them: with spaces between, or without."""
    written = words[0]
    for word in words[1:]:
        close = _UNSPACED.match(written[-1]) and _UNSPACED.match(word)
        written += word if close else " " + word
    return written


def _stem(word: str) -> str:
    """A rough English stem, to tell that two words are forms of one. It is never shown."""
    root = word.casefold()
    if len(root) > 3:
        root = _ENDING.sub("", root)
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


def word_stems(words: Iterable[str]) -> list[str]:
    """Hyphens part words here, so that "top-up" and "topped up" are the same."""
    return [_stem(part) for word in words for part in word.split("-")]


def stems(text: str) -> list[str]:
    """The stems of a text without its fillers, with BREAK where a phrase must end."""
    return [stem for chunk in chunks_of_text(text) for stem in _chunk_stems(chunk)]


def _chunk_stems(chunk: str) -> list[str]:
    return word_stems(word for word in split_chunk(chunk) if word.casefold() not in _FILLERS)


class KeywordSearch:
    """Finds keywords as whole words, whatever their case and ending, in one pass over a text."""

    def __init__(self, keywords: Iterable[str]) -> None:
        self._chunk_stems = cache(_chunk_stems)
        self._starting_with: dict[str, list[tuple[str, list[str]]]] = {}
        for keyword in keywords:
            if any(wanted := stems(keyword)):
                self._starting_with.setdefault(wanted[0], []).append((keyword, wanted))

    def found_in(self, text: str) -> set[str]:
        held = [stem for chunk in chunks_of_text(text) for stem in self._chunk_stems(chunk)]
        return {
            keyword
            for place, stem in enumerate(held)
            for keyword, wanted in self._starting_with.get(stem, ())
            if held[place : place + len(wanted)] == wanted
        }


def matched_keywords(text: str, keywords: Sequence[str]) -> tuple[str, ...]:
    """The keywords that the start of the text holds, in their own order and in the text's words:
    "ordered" is found in "My order is wrong", and given as "order".
    """
    # Cut again, since NFKC can make eighteen characters of one.
    start = normalize(text[:EXPLAINED_CHARACTERS], "NFKC")[:EXPLAINED_CHARACTERS]
    words = [word for chunk in chunks_of_text(start) for word in split_chunk(chunk)]
    held, places = [], []
    for place, word in enumerate(words):
        for stem in word_stems([word]) if word.casefold() not in _FILLERS else ():
            held.append(stem)
            places.append(place)

    def as_written(keyword: str) -> Iterator[str]:
        wanted = stems(keyword)
        for at in range(len(held)) if any(wanted) else ():
            if held[at : at + len(wanted)] == wanted:
                written = phrase(words[places[at] : places[at + len(wanted) - 1] + 1])
                yield keyword if written.casefold() == keyword.casefold() else written

    return tuple(dict.fromkeys(filter(None, (next(as_written(k), None) for k in keywords))))


def join_terms(terms: Sequence[str]) -> str:
    """A name of one or more terms: "a", "a & b", "a, b & c"."""
    return " & ".join(filter(None, (", ".join(terms[:-1]), terms[-1])))


def name_terms(name: str) -> list[str]:
    """The inverse of `join_terms`, less the number that tells two equal names apart."""
    return regex.split(", | & ", regex.sub(r" \(\d+\)$", "", name))


def meaning(name: str) -> frozenset[str]:
    """Equal for names that differ only in case, order or endings."""
    return frozenset([*filter(None, stems(name)), *regex.findall(r"\d+", name)])


def first_words(text: str, people: Container[str]) -> str:
    """The first clause, cut short, for a text that has only small words: "thank you so much"."""
    words = (word for chunk in chunks_of_text(text) for word in split_chunk(chunk))
    for is_word, run in groupby(words, lambda word: word != BREAK and word not in people):
        if is_word:
            return phrase(list(islice(run, FIRST_WORDS))).lower()
    return ""
