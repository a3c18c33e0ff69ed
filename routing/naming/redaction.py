"""Which words of a topic came from documents, and the topic without some of them."""

from collections.abc import Container, Iterable
from dataclasses import replace
from itertools import chain, count

from topictree.routing.naming.descriptions import MOST_TERMS, described_terms, description_of
from topictree.routing.naming.function_words import LANGUAGES
from topictree.routing.naming.words import chunks_of_text, join_terms, name_terms, split_chunk
from topictree.routing.tree.outline import Topic

# English alone, since "war" and "die" are function words elsewhere.
_SMALL_WORDS = LANGUAGES[0]


def drawn_terms(topic: Topic) -> set[str]:
    return {*topic.keywords, *_name_terms(topic), *_description_terms(topic)}


def lasting_terms(topic: Topic) -> set[str]:
    """Those that outlive the version that drew them. A rebuild draws the others again."""
    return {*_name_terms(topic), *(_description_terms(topic) if topic.shown else ())}


def without_terms(topic: Topic, dropped: set[str], used: Container[str]) -> Topic:
    """What a namer wrote goes whole, and keywords stand in for it. A topic left with no name that
    is not `used` is numbered, until a rebuild names it.
    """
    topic = replace(topic, keywords=tuple(k for k in topic.keywords if k not in dropped))
    if not dropped.isdisjoint(terms := _description_terms(topic)):
        kept = (
            topic.keywords[:MOST_TERMS] if topic.shown else [t for t in terms if t not in dropped]
        )
        topic = replace(topic, description=description_of(kept))
    if dropped.isdisjoint(terms := _name_terms(topic)):
        return topic
    if topic.shown:
        return without_namer(topic, used)
    kept = [term for term in terms if term not in dropped]
    return replace(topic, name=_first_free([join_terms(kept)] if kept else [], used))


def without_namer(topic: Topic, used: Container[str]) -> Topic:
    """Its keywords in place of all that a namer wrote."""
    if not (topic.renamed or topic.labelled):
        topic = replace(topic, name=_first_free(topic.keywords, used))
    if not topic.described:
        topic = replace(topic, description=description_of(topic.keywords[:MOST_TERMS]))
    return replace(topic, shown=())


def _first_free(names: Iterable[str], used: Container[str]) -> str:
    return next(name for name in chain(names, (f"topic {n}" for n in count(1))) if name not in used)


def _name_terms(topic: Topic) -> list[str]:
    """A name that a person gave, or a numbered one, came from no document."""
    given = topic.renamed or topic.labelled
    if given or not topic.name or topic.name.removeprefix("topic ").isdigit():
        return []
    return _words(topic.name) if topic.shown else name_terms(topic.name)


def _description_terms(topic: Topic) -> list[str]:
    if topic.described:
        return []
    return _words(topic.description) if topic.shown else described_terms(topic.description)


def _words(text: str) -> list[str]:
    """A namer rewords what it reads, so each word is checked alone."""
    words = (word for chunk in chunks_of_text(text) for word in split_chunk(chunk))
    return [word for word in words if word and word.casefold() not in _SMALL_WORDS]
