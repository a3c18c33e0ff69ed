"""Whether an English model can read a corpus."""

from collections.abc import Sequence

# Enough documents to know a share within a few points, and enough of each to know its language.
JUDGED_DOCUMENTS = 400
JUDGED_CHARACTERS = 400
# A document is foreign if another language is this many times as probable as English. Short
# English texts are often given to some other language, but seldom with such odds.
FOREIGN_ODDS = 100
# The multilingual model reads English worse, so a few foreign documents do not call for it.
FOREIGN_SHARE = 0.25
# What the identifier calls logs, numbers and the like.
_NO_LANGUAGE = "zxx"


def needs_multilingual_model(texts: Sequence[str]) -> bool:
    """`texts` are cleaned, and in an order that makes their beginning a fair sample."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    rankings = [identifier.rank(text[:JUDGED_CHARACTERS]) for text in texts[:JUDGED_DOCUMENTS]]
    return sum(map(_is_foreign, rankings)) > FOREIGN_SHARE * len(rankings)


def _is_foreign(ranking: list[tuple[str, float]]) -> bool:
    language, probability = ranking[0]
    return language != _NO_LANGUAGE and probability > FOREIGN_ODDS * dict(ranking)["en"]
