"""Whether an English model can read a corpus."""

from collections.abc import Sequence

# Enough documents to know a share within a few points, and enough of each to know its language.
JUDGED_DOCUMENTS = 400
JUDGED_CHARACTERS = 400
# A document is foreign if English is this improbable. Short English texts are often given to some
# other language, but seldom with such certainty.
ENGLISH_PROBABILITY = 0.001
# The multilingual model reads English worse, so a few foreign documents do not call for it.
FOREIGN_SHARE = 0.25


def needs_multilingual_model(texts: Sequence[str]) -> bool:
    """`texts` are cleaned, and in an order that makes their beginning a fair sample."""
    return foreign_share(texts[:JUDGED_DOCUMENTS]) >= FOREIGN_SHARE


def foreign_share(texts: Sequence[str]) -> float:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    odds = [dict(identifier.rank(text[:JUDGED_CHARACTERS])) for text in texts]
    return sum(each["en"] < ENGLISH_PROBABILITY for each in odds) / max(1, len(odds))
