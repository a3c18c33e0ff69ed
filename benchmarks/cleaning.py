"""What cleaning recovers from mail, chat and mixed languages, what it changes, and its cost."""

import argparse
import random
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import corpora
from benchmarks.wrappers import as_chat, as_mail
from topictree import TopicTree
from topictree.routing.embedding.encoder import load_encoder
from topictree.routing.text.cleaning import CleaningRules, plain_text
from topictree.routing.text.formulas import Formulas, key_of
from topictree.routing.text.pipeline import MULTILINGUAL_MODEL, plan_pipeline

QUERIES = 3000
LENGTH = 200_000
HOSTILE = {
    "prose": "The parcel was due on Tuesday, and it has not come. ",
    "combining marks": "\u0301\u0316",
    "short lines": "a\n",
    "capitalised lines": "Ann Lee\n",
    "greetings": "Hi Ann, ",
    "closings": "Thanks, Ann. ",
    "attributions": "On 1 May wrote ",
    "quoting": "> ",
    "nested quotes": "> a\n>> b\n",
    "headers": "From: a@b.example\nSubject: x\nok\n",
    "turns": "[10:00] Ann: hi\n",
    "notices": "This email is confidential. ",
    "tags": "<p>a</p>",
    "dashes": "--",
    "one word": "a",
    "capitals": "Thanks Bo ",
    "times": "1:00",
    "full stops": ".",
}


def leaves(vectors: np.ndarray, texts: list[str], topics: int | None) -> list[str]:
    return [path[-1].id for path in TopicTree.from_vectors(vectors, texts, topics=topics).paths]


def wrapped(folder: Path) -> None:
    corpus, vectors = corpora.load(folder, "banking77"), corpora.embedded(folder, "banking77")
    bare, labels = [plain_text(text) for text in corpus.texts[:QUERIES]], corpus.labels[:QUERIES]
    known = dict(zip(bare, vectors, strict=False))
    rng = random.Random(0)
    forms = {"bare": bare} | {
        name: [wrap(text, rng) for text in bare]
        for name, wrap in (("mail", as_mail), ("chat", as_chat))
    }
    for name, texts in forms.items():
        pipeline = plan_pipeline(texts, corpora.DEFAULT_MODEL)
        assert pipeline.model is not None
        cleaned = [pipeline.clean(text) for text in texts]
        if new := sorted(set(cleaned) - set(known)):
            known |= zip(new, load_encoder(pipeline.model).encode(new).vectors, strict=True)
        points = np.array([known[text] for text in cleaned])
        scores = [adjusted_rand_score(labels, leaves(points, cleaned, n)) for n in (77, None)]
        exact = np.mean([a == b for a, b in zip(cleaned, bare, strict=True)])
        print(f"{name}: ARI {scores[0]:.3f} at 77 topics, {scores[1]:.3f} with no count;", end=" ")
        print(f"{exact:.1%} clean to the bare query")


def languages(folder: Path, documents: int | None = None) -> None:
    names = ("massive_en", "massive_de")
    english, german = (corpora.load(folder, name) for name in names)
    ours, theirs = (corpora.embedded(folder, name, MULTILINGUAL_MODEL) for name in names)
    twin = {id_: row for row, id_ in enumerate(german.ids)}
    twins = np.array([twin[id_] for id_ in english.ids[:documents]])
    for share in (0, 0.2, 0.5):
        swapped = np.random.default_rng(0).random(len(twins)) < share
        vectors = np.where(swapped[:, None], theirs[twins], ours[: len(twins)])
        texts = [german.texts[t] if swapped[r] else english.texts[r] for r, t in enumerate(twins)]
        for topics in (60, None):
            groups = np.unique(leaves(vectors, texts, topics), return_inverse=True)[1]
            shares = np.bincount(groups, swapped) / np.bincount(groups)
            print(
                f"{share:.0%} German, {topics or 'no count of'} topics:"
                f" ARI {adjusted_rand_score(english.labels[:documents], groups):.3f}; of"
                f" {len(shares)} leaves, {(shares > 0.8).sum()} are over 80% German and"
                f" {(shares < 0.2).sum()} over 80% English"
            )


def changes(folder: Path) -> None:
    for name in corpora.BENCHMARK_CORPORA:
        texts = corpora.load(folder, name).texts
        pipeline = plan_pipeline(texts, None, embeds=False)
        start = time.process_time()
        cleaned = [pipeline.clean(text) for text in texts]
        cost = (time.process_time() - start) / len(texts) * 1e6
        changed = sum(
            a.split() != plain_text(b).split() for a, b in zip(cleaned, texts, strict=True)
        )
        print(f"{name}: {changed:,} of {len(texts):,} texts change; {cost:.1f} µs a text")


def costs(_: Path) -> None:
    hashes = frozenset(map(key_of, ["Ann", "Thanks"]))
    rules = CleaningRules(hashes, hashes, formulas=Formulas(hashes, hashes))
    for name, unit in HOSTILE.items():
        text = "Hi Ann,\n" + unit * (LENGTH // len(unit))
        start = time.process_time()
        rules.clean("<p>" + text if name == "tags" else text)
        print(f"{LENGTH:,} characters of {name}: {(time.process_time() - start) * 1e3:.0f} ms")


def main() -> None:
    parts = {part.__name__: part for part in (wrapped, languages, changes, costs)}
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.corpora)


if __name__ == "__main__":
    main()
