"""What columns are commonly called."""

import re
from functools import lru_cache

from topictree.routing.text.normalization import normalize

# What a row is. These may stand before any of the names below, as in "Ticket Subject".
_RECORD = (
    "doc|document|ticket|case|issue|incident|inc|request|message|msg|e?mail|review|comment|post"
    "|article|paper|record|tweet|complaint|feedback|response|respondent|conversation"
)


def _names(names: str) -> re.Pattern[str]:
    return re.compile(f"(?:{_RECORD})?(?:{names})")


# A column called "text" is the whole text, whatever stands beside it.
WHOLE_TEXT = re.compile("text|texte|texto|testo|tekst|fulltext")
# A record's main text, which wins over remarks on it.
BODY = _names(
    "body|bodytext|description|longdescription|abstract|ab|selftext|beschreibung|descripción"
    f"|descrição|descrizione|本文|(?:{_RECORD})text"
)
OTHER_TEXT = _names(
    "contents?|message|document|article|comments?|review|feedback|complaint|narrative|details"
    "|transcript|utterance|sentence|tweet|nachricht|inhalt|mensaje|contenu|内容"
)
TITLE = _names(
    "title|ti|subject|headline|shortdescription|titel|betreff|titre|objet|título|asunto|件名|标题"
)
# A title beside a description, and a description beside a title.
SUMMARY = _names("summary|zusammenfassung|résumé|resumen")
QUESTION = re.compile("question|query|request")
TEXT_NAMES = (WHOLE_TEXT, BODY, OTHER_TEXT, TITLE, SUMMARY, QUESTION)
# The sheet that a review is answered in. It quotes each text under a name that is not a text's, so
# that what a spreadsheet does to the quotation is never stored.
REVIEW_SHEET = ("id", "reason", "label", "suggested", "wording", "answer")

_ID = re.compile(f"(?:{_RECORD})(?:id|key|no|number|#)|id|uuid|guid|identifier")
_KEY_WORDS = re.compile(r"(?:.* )?(?:id|key|number|nr|ref|reference|eid|doi|pmid|ut)")
_PERSON = (
    "author|assignee|reporter|creator|caller|owner|customer|agent|user|requester|sender|contact"
    "|employee|member|editor|person|recipient"
)
_PEOPLE = re.compile(rf"(?:.* )?(?:(?:{_PERSON})s?|names?|by|from|to|cc|affiliations?|address)")
# A customer's or an order's number may be unique in one file, but the next has it again.
_FOREIGN = re.compile(
    rf"\b(?:{_PERSON}|account|order|product|item|invoice|phone|mobile|card|serial|parent|thread"
    r"|project|group|team|channel|organi[sz]ation|company|category|label|class|topic|queue|page"
    r"|sku|model|version|tracking|asset|device)s?\b"
)
_DETAIL = re.compile(
    r"(customer|user|first|last|full|your)?(name|email|emailaddress)"
    r"|(start|submission|creation)?(date|time|timestamp)|(created|submitted)(at|on)?"
)
_CATEGORY = re.compile(
    r"\b(?:(?:sub ?)?categor(?:y|ies)|labels?|queue|topic|intent|class|department|team|group|area"
    r"|subject|type|component|product|reason|folder)\b"
)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """What is left of a name without its case, padding and word separators."""
    return re.sub(r"[\s_.\-\ufeff]", "", normalize(name, "NFKC").casefold())


def _words(name: str) -> str:
    """ "issue key" for IssueKey, issue_key or "Issue key (2)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*?\)", " ", name[:200])
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def is_text_name(name: str) -> bool:
    return any(names.fullmatch(plain_name(name)) for names in TEXT_NAMES)


def is_detail_name(name: str) -> bool:
    """Who or when, which forms and surveys record beside questions of any wording."""
    return _DETAIL.fullmatch(plain_name(name)) is not None


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(plain_name(name)) is not None


def is_key_name(name: str) -> bool:
    """Looser than `is_id_name`: such a column is the id only if its values bear that out."""
    return is_id_name(name) or (bool(_KEY_WORDS.fullmatch(_words(name))) and not is_foreign(name))


def is_foreign(name: str) -> bool:
    """Whether a column is about something other than the row, such as its customer."""
    return _FOREIGN.search(_words(name)) is not None


def is_people_name(name: str) -> bool:
    """A long name is a survey's question, whatever word it ends in."""
    words = _words(name)
    return words.count(" ") < 3 and _PEOPLE.fullmatch(words) is not None


def is_category_name(name: str) -> bool:
    return _CATEGORY.search(_words(name)) is not None
