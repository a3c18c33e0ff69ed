"""Learning the names and set phrases of a corpus's mail and chat.

A formula recurs beside requests of every kind. A request that recurs has little beside it, or has
words beside it that go with it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from statistics import fmean
from typing import TypeVar

from topictree.routing.text.conversation import is_prose, unwrapped
from topictree.routing.text.courtesy import COMMON_WORDS, COURTESY, sounds_like_staff
from topictree.routing.text.formulas import Formulas, key_of, words_of

# A name or a clause recurs if this many documents have it, and this share of them.
RECURRING_DOCUMENTS = 5
RECURRING_SHARE = 0.004
# Formulas are half of the words of short mail and chat, and a hundredth of those of other text.
FORMULA_SHARE = 0.1
# A name mostly stands apart, as a signature or a speaker. A product is used within sentences.
WITHIN_SENTENCES = 0.2
# A clause is a request if this share of its documents have no words of their own, or if they
# have fewer than this many on average. A ten-word request has about three.
ALONE_SHARE = 0.25
OWN_WORDS = 1.5
# A word is of the corpus's subjects if writers use it in this share of the documents.
SUBJECT_SHARE = 0.01
# A word goes with a clause if it is this many standard deviations more frequent beside it: one of
# the clause's own, or any of the thousands of others, which must also be in this share more.
OWN_DEVIATIONS = 2.5
OTHER_DEVIATIONS = 5
OTHER_GAP = 0.3

_Item = TypeVar("_Item")


def learn_formulas(texts: Iterable[str]) -> Formulas:
    """`texts` are distinct and plain. Where formulas are few, none are returned."""
    documents = [unwrapped(text) for text in texts if not is_prose(text)]
    people = [Formulas().with_people_of(text).names for text in documents]
    clauses = _Clauses(documents, people)
    names = clauses.names()
    if names:
        clauses = _Clauses(documents, [names | own for own in people])
    idle = frozenset(key for key in clauses.recurring if clauses.is_formula(key))
    idle_words = sum(len(clauses.rows[key]) * len(clauses.wording[key].split()) for key in idle)
    if idle_words < FORMULA_SHARE * sum(len(text.split()) for text in documents):
        return Formulas()
    return Formulas(names, idle)


class _Clauses:
    """Which documents have each clause, and each document's words outside those that recur."""

    def __init__(self, documents: Sequence[str], names: Sequence[frozenset[int]]) -> None:
        self._least = max(RECURRING_DOCUMENTS, RECURRING_SHARE * len(documents))
        found = map(Formulas.unknown_clauses, map(Formulas, names), documents)
        self._keyed = [{key_of(clause): clause for clause in clauses} for clauses in found]
        self.wording = dict(chain.from_iterable(each.items() for each in self._keyed))
        self.rows = _rows_with(self._keyed)
        self.recurring = {key for key, rows in self.rows.items() if len(rows) >= self._least}
        set_words = Counter(
            chain.from_iterable(self._words(each, recurring=True) for each in self._keyed)
        )
        own = [self._words(each, recurring=False) for each in self._keyed]
        self._spread = Counter(chain.from_iterable(own))
        # Formulas that ran together look like one clause that does not recur.
        self._own = [{w for w in words if 4 * self._spread[w] >= set_words[w]} for words in own]

    def _words(self, clauses: Mapping[int, str], *, recurring: bool) -> set[str]:
        chosen = (text for key, text in clauses.items() if (key in self.recurring) == recurring)
        return set(filter(str.islower, words_of(" ".join(chosen)))) - COMMON_WORDS

    def names(self) -> frozenset[int]:
        apart: list[set[str]] = []
        within: Counter[str] = Counter()
        for clauses in self._keyed:
            apart.append(set())
            for key, text in clauses.items():
                tokens = [token for token in text.split() if words_of(token)]
                if not any(map(str.islower, tokens)):
                    apart[-1].update(" ".join(words_of(token.lower())) for token in tokens)
                elif key not in self.recurring:
                    within.update(
                        " ".join(words_of(token.lower()))
                        for before, token in pairwise(tokens)
                        if before.islower() and not COURTESY.fullmatch(before)
                    )
        return frozenset(
            key_of(word)
            for word, rows in _rows_with(apart).items()
            if len(rows) >= self._least
            and word not in COMMON_WORDS
            and within[word] <= WITHIN_SENTENCES * len(rows)
            and self._says_nothing(rows, set(), {word})
        )

    def is_formula(self, key: int) -> bool:
        text, rows = self.wording[key], self.rows[key]
        said = words_of(text.lower())
        words = set(said)
        usual = SUBJECT_SHARE * len(self._own)
        subjects = {word for word in words if self._spread[word] >= max(self._least, usual)}
        if subjects and len(rows) < usual:
            return False
        # With no word to test it by, "my" and a thing is the sign of a request.
        things = {word for before, word in pairwise(said) if before == "my"} - COMMON_WORDS
        if things and not subjects and not sounds_like_staff(text):
            return False
        return self._says_nothing(rows, subjects, words - subjects)

    def _says_nothing(self, rows: Sequence[int], subjects: set[str], echoes: set[str]) -> bool:
        """`echoes` come with a formula wherever it stands, and so are no evidence."""
        beside = [self._own[row] - echoes for row in rows]
        sizes = list(map(len, beside))
        if sizes.count(0) >= ALONE_SHARE * len(rows) or fmean(sizes) < OWN_WORDS:
            return False
        for word, count in Counter(chain.from_iterable(beside)).items():
            expected = self._spread[word] / len(self._own) * len(rows)
            excess = count - expected
            deviations = excess / (expected + 1) ** 0.5
            if (word in subjects and deviations >= OWN_DEVIATIONS) or (
                deviations >= OTHER_DEVIATIONS and excess >= OTHER_GAP * len(rows)
            ):
                return False
        return True


def _rows_with(documents: Iterable[Iterable[_Item]]) -> dict[_Item, list[int]]:
    rows = defaultdict(list)
    for row, items in enumerate(documents):
        for item in items:
            rows[item].append(row)
    return rows
