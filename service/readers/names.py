"""What columns are commonly called."""

import re
import unicodedata
from functools import lru_cache

# In falling order of certainty: a "text" column is the text whatever stands beside it.
TEXT_NAMES = (
    frozenset({"text", "texte", "texto", "testo", "tekst", "fulltext"}),
    frozenset(
        [
            "body",
            "content",
            "contents",
            "description",
            "message",
            "document",
            "abstract",
            "article",
            "comment",
            "comments",
            "review",
            "feedback",
            "complaint",
            "narrative",
            "transcript",
            "utterance",
            "sentence",
            "tweet",
            "reviewtext",
            "messagetext",
            "messagebody",
            "bodytext",
            "ticketdescription",
            "beschreibung",
            "nachricht",
            "inhalt",
            "descripción",
            "mensaje",
            "contenu",
            "本文",
            "内容",
        ]
    ),
    frozenset({"subject", "title", "summary", "headline", "question", "query", "request"}),
)
_ID = re.compile(
    r"(doc|document|ticket|case|issue|message|review|comment|post|article|record|tweet|complaint)"
    r"(id|key|no|number|#)|uuid|guid|identifier"
)
_DETAIL = re.compile(
    r"(customer|user|first|last|full|your)?(name|email|emailaddress)"
    r"|(start|submission|creation)?(date|time|timestamp)|(created|submitted)(at|on)?"
)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """What is left of a name without its case, padding and word separators."""
    return re.sub(r"[\s_.\-\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())


def is_text_name(name: str) -> bool:
    return any(plain_name(name) in names for names in TEXT_NAMES)


def is_detail_name(name: str) -> bool:
    """Who or when, which forms and surveys record beside questions of any wording."""
    return _DETAIL.fullmatch(plain_name(name)) is not None


def is_id_name(name: str) -> bool:
    return plain_name(name) == "id" or _ID.fullmatch(plain_name(name)) is not None
