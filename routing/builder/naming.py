"""The naming stage of a build: phrases from the documents, and then any namer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from topictree.routing.namer import Namer
from topictree.routing.naming.apply import apply_namer
from topictree.routing.naming.names import PhraseRouter, RoutedPhrases, name_topics, needs_name
from topictree.routing.progress import Progress
from topictree.routing.router.walk import Walker
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.tree import Tree

_NOTHING_NEW = (
    "No topic is new, so the language model named none. With the names option 'llm-all' it names"
    " the existing topics too."
)


def with_names(tree: Tree, corpus: Corpus, previous: Tree | None, progress: Progress) -> Tree:
    """`tree` has filed the corpus. A failure of the namer is among the result's `notices`."""
    progress("naming")
    unnamed, names = tree.outline.sized(tree.filing.leaves), tree.options.names
    route = phrase_router(tree, corpus.embed_phrases) if corpus.embed_phrases else None
    tree = replace(tree, outline=name_topics(unnamed, corpus, tree.filing, route))
    if names == "terms":
        return tree

    def is_asked(topic: Topic) -> bool:
        if names == "llm-all":
            return not (topic.shown or topic.described or topic.locked)
        return needs_name(topic) or (topic.labelled and not topic.description)

    asked = {topic.id for topic in unnamed.topics if is_asked(topic)}
    outline, notice = apply_namer(_namer(names), tree.outline, asked, corpus, tree.filing, progress)
    if names == "llm" and not asked and previous and previous.options.names == "terms":
        notice = _NOTHING_NEW
    return replace(
        tree,
        outline=outline,
        options=replace(tree.options, names="llm") if names == "llm-all" else tree.options,
        notices=(*tree.notices, notice) if notice else tree.notices,
    )


def phrase_router(tree: Tree, embed: Callable[[Sequence[str]], np.ndarray]) -> PhraseRouter:
    def route(phrases: Sequence[str]) -> RoutedPhrases:
        vectors = embed(phrases)
        walks = Walker(tree).walk(vectors, list(phrases), typicality=False)
        sure = walks.sure & ~walks.out_of_scope
        return RoutedPhrases(tree.centroids.scores(vectors), walks.leaves, sure)

    return route


def _namer(names: str | Namer) -> Namer:
    if not isinstance(names, str):
        return names
    from topictree.routing.naming.chat import ChatNamer

    return ChatNamer()
