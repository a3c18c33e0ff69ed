"""The languages of a corpus, and whether an English model can read it."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

# Enough documents to know a share within a few points, and enough of each to know its language.
JUDGED_DOCUMENTS = 400
JUDGED_CHARACTERS = 400
# A document is foreign if another language is this many times as probable as English. Short
# English texts are often given to some other language, but seldom with such odds.
FOREIGN_ODDS = 100
# The multilingual model reads English worse, so a few foreign documents do not call for it.
FOREIGN_SHARE = 0.1
# Short texts are taken for a related language a few times in a hundred, so a language of the corpus
# has at least this share and this many of the documents judged.
LANGUAGE_SHARE = 0.04
LANGUAGE_DOCUMENTS = 5
# What the identifier calls logs, numbers and the like. Doubtful texts are counted with them.
_UNSURE = "zxx"


def needs_multilingual_model(texts: Sequence[str]) -> bool:
    """`texts` are cleaned, and in an order that makes their beginning a fair sample."""
    counts = _count_languages(texts)
    return counts.total() - counts["en"] - counts[_UNSURE] > FOREIGN_SHARE * counts.total()


def mixed_languages(texts: Sequence[str]) -> list[str] | None:
    """Each text's language, among those that many of them have; None if there is only one.

    The beginning of `texts` is taken for a fair sample.
    """
    counts = _count_languages(texts)
    least = max(LANGUAGE_DOCUMENTS, LANGUAGE_SHARE * counts.total())
    common = [name for name, count in counts.most_common() if count >= least and name != _UNSURE]
    if len(common) < 2:
        return None
    return [max(common, key=_probabilities(text).__getitem__) for text in texts]


def _count_languages(texts: Sequence[str]) -> Counter[str]:
    """Among the first texts."""
    counts: Counter[str] = Counter()
    for text in filter(None, texts[:JUDGED_DOCUMENTS]):
        chances = _probabilities(text)
        best = max(chances, key=chances.__getitem__)
        is_sure = best == "en" or chances[best] > FOREIGN_ODDS * chances["en"]
        counts[best if is_sure else _UNSURE] += 1
    return counts


def _probabilities(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text[:JUDGED_CHARACTERS]))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
