"""Asking a `Namer`, such as a language model, for names, and checking what it answers."""

import re
import unicodedata
from collections.abc import Collection, Container, Iterable
from dataclasses import replace
from itertools import groupby

import numpy as np

from topictree.routing.digests import digest_texts
from topictree.routing.errors import Unavailable
from topictree.routing.namer import Namer, TopicBrief
from topictree.routing.naming.identifiers import is_identifier
from topictree.routing.naming.people import is_listed_name
from topictree.routing.naming.sample import NamingSample, opening, sample_texts
from topictree.routing.naming.vocabulary import read_words
from topictree.routing.naming.words import chunks_of_text, meaning, split_chunk
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.outline import READABLE_CHILDREN, Outline, Topic

EXAMPLES = 5
EXAMPLE_CHARACTERS = 200
LONGEST_NAME = 60
LONGEST_DESCRIPTION = 200
# Small models answer with an example. A tree holds no document's text, so a run of this many of
# its words spoils an answer.
QUOTED_WORDS = 6
# Topics asked about between two reports of progress. Later ones see the names of earlier ones.
BATCH = 8

_TAG = re.compile(r"<[^<>]*>")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_MARKUP = re.compile(r"[<>*`|\\{}\[\]~^]|__")
# Quotes and bullets, and what would open a formula in a spreadsheet.
_EDGES = " \"'“”‘’«»#=+-–—@_:;,"


def apply_namer(
    namer: Namer,
    outline: Outline,
    asked: Collection[str],
    corpus: Corpus,
    filing: Filing,
    progress: Progress = silent,
) -> tuple[Outline, str | None]:
    """Rename and describe the `asked` topics of a named outline, from the leaves up.

    Also gives a notice if the namer failed for any. Those stay as they were.
    """
    sample = sample_texts(corpus, filing, len(outline.leaves))
    examples = _examples(outline, sample, filing)
    # Deepest first, and siblings apart, so that most of them see each other's new names.
    places = {t.id: n for siblings in outline.children.values() for n, t in enumerate(siblings)}
    order = sorted(
        (-len(outline.paths[t.id]), places[t.id], t.id)
        for t in outline.topics
        if t.id in asked and examples[t.id]
    )
    if not order:
        return outline, None
    people = read_words(sample.texts)[0].people
    topics = dict(outline.by_id)
    taken = {meaning(topic.name) for topic in outline.topics}

    def brief(topic: Topic) -> TopicBrief:
        siblings = [other for other in outline.children[topic.parent] if other.id != topic.id]
        siblings.sort(key=lambda other: abs(places[other.id] - places[topic.id]))
        children = sorted(outline.children[topic.id], key=lambda child: -child.size)
        return TopicBrief(
            topic.name,
            topic.keywords,
            tuple(_masked(sample.texts[place]) for place in examples[topic.id]),
            *(
                tuple(topics[other.id].name for other in others[:READABLE_CHILDREN])
                for others in (siblings, children)
            ),
        )

    def accept(topic: Topic, name: str, description: str) -> bool:
        quotes = set().union(*(_runs(sample.texts[place]) for place in examples[topic.id]))
        name, description = (
            text if _is_fit(text, people) and quotes.isdisjoint(_runs(text)) else ""
            for text in (_name(name), _description(description))
        )
        is_taken = meaning(name) in taken and meaning(name) != meaning(topic.name)
        if topic.labelled or topic.renamed or is_taken:
            name = ""
        if topic.described:
            description = ""
        # An answer with no usable name is not trusted for a description either.
        if not (description if topic.labelled or topic.renamed else name):
            return False
        taken.add(meaning(name))
        topics[topic.id] = replace(
            topic,
            name=name or topic.name,
            description=description or topic.description,
            shown=id_digests(corpus.ids[row] for row in sample.rows[examples[topic.id]]),
        )
        return True

    done = named = 0
    reason = "Its answers for them were missing, unusable or already taken."
    for batch in _batches(order):
        progress("naming", done, len(order))
        done += len(batch)
        briefs = [brief(topics[topic_id]) for topic_id in batch]
        try:
            answers = [
                (topic_id, _pair(answer))
                for topic_id, answer in zip(batch, namer.name(briefs), strict=True)
            ]
        except Exception as error:
            # Another's error may quote the documents or a key.
            ours = isinstance(error, Unavailable)
            reason = str(error) if ours else f"It raised {type(error).__name__}."
            break
        named += sum(accept(topics[topic_id], *answer) for topic_id, answer in answers)

    notice = (
        f"The language model named {named:,} of {len(order):,} topics, and the rest keep the names"
        f" drawn from their documents. {reason}"
    )
    return Outline(tuple(topics.values())), notice if named < len(order) else None


def id_digests(ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{digest:016x}" for digest in digest_texts(ids).view(np.uint64).tolist())


def _batches(order: list[tuple[int, int, str]]) -> Iterable[list[str]]:
    for _, level in groupby(order, lambda entry: entry[0]):
        ids = [topic_id for *_, topic_id in level]
        yield from (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))


def _examples(outline: Outline, sample: NamingSample, filing: Filing) -> dict[str, list[int]]:
    """Places in the sample: for a leaf, a spread over its better-fitting half."""
    starts = np.searchsorted(sample.leaves, np.arange(len(outline.leaves) + 1))
    examples: dict[str, list[int]] = {}
    for topic in reversed(outline.topics):
        if children := sorted(outline.children[topic.id], key=lambda child: -child.size):
            found = [
                p for n in range(EXAMPLES) for c in children for p in examples[c.id][n : n + 1]
            ]
            examples[topic.id] = found[:EXAMPLES]
            continue
        leaf = outline.spans[topic.id].start
        places = np.arange(starts[leaf], starts[leaf + 1])
        places = places[np.argsort(-filing.fits[sample.rows[places]], kind="stable")]
        examples[topic.id] = places[:: max(len(places) // (2 * EXAMPLES), 1)][:EXAMPLES].tolist()
    return examples


def _masked(text: str) -> str:
    words = (
        "…" if is_identifier(chunk) else chunk for chunk in chunks_of_text(text) if chunk != "|"
    )
    return opening(" ".join(words), EXAMPLE_CHARACTERS)


def _pair(answer: tuple[str, str] | None) -> tuple[str, str]:
    name, description = answer or ("", "")
    if not (isinstance(name, str) and isinstance(description, str)):
        raise TypeError
    return name, description


def _name(text: str) -> str:
    name = _plain(text).rstrip("." + _EDGES)
    return name if len(name) <= LONGEST_NAME and not name.endswith("?") else ""


def _description(text: str) -> str:
    description = _plain(text)
    if len(description) > LONGEST_DESCRIPTION:
        start = opening(description, LONGEST_DESCRIPTION - 1)
        description = start[: start.rfind(". ") + 1] or start.rstrip(_EDGES) + "…"
    return description


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return set(zip(*(words[start:] for start in range(QUOTED_WORDS)), strict=False))


def _plain(text: str) -> str:
    """One line with no tags, Markdown, or control and direction characters."""
    text = _LINK.sub(r"\1", _TAG.sub(" ", text[: 10 * LONGEST_DESCRIPTION]))
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", " ".join(text.split()))
    text = "".join(c for c in text if not unicodedata.category(c).startswith("C") or c == "\u200c")
    return " ".join(_MARKUP.sub("", text).split()).strip(_EDGES)


def _is_fit(text: str, people: Container[str]) -> bool:
    """Whether it has words, and no address, number, key or person's name."""
    parts = chunks_of_text(text)
    words = [word for chunk in parts for word in split_chunk(chunk) if word]
    return bool(words) and not (
        any(chunk == "|" or (chunk.isascii() and is_identifier(chunk)) for chunk in parts)
        or any(word in people or is_listed_name(word) for word in words)
    )
