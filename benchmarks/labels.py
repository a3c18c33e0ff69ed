"""Accuracy with the user's labels, beside logistic regression on the same embeddings."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree import TopicTree
from topictree.routing.builder.build import build
from topictree.routing.builder.labels.review import review
from topictree.routing.edits.apply import apply_edit
from topictree.routing.edits.commands import Correct
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.router.walk import Walker, Walks
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.labels import Category
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.tree import Tree

NAMES = ("banking77", "clinc150", "massive_en", "bbc_news")
TRAIN_ROWS = 12_000
PRECISION = 0.95
Figures = dict[str, float]


def embed_phrases(phrases: Sequence[str]) -> np.ndarray:
    return load_encoder(identify_model(corpora.DEFAULT_MODEL)).encode(phrases).vectors


class Task:
    """Test rows are scored by their text and their kept vector, as routing the text would."""

    def __init__(self, folder: Path, name: str, rows: int = TRAIN_ROWS) -> None:
        data, vectors = corpora.load(folder, name), corpora.embedded(folder, name)
        train, test = np.flatnonzero(data.train)[:rows], np.flatnonzero(~data.train)
        labels, texts = np.array(data.labels), [data.texts[row] for row in train]
        self.corpus = Corpus(
            [str(row) for row in train],
            vectors[train],
            lambda rows: [texts[n] for n in rows],
            embed_phrases,
        )
        self.labels, self.classes = labels[train], np.unique(labels[train])
        self.test, self.test_texts = vectors[test], [data.texts[row] for row in test]
        self.truth = labels[test]

    def build(self, rows: Sequence[int] = (), labels: Sequence[str] = (), **options) -> Tree:
        given = dict(zip(rows, labels if len(labels) else self.labels[list(rows)], strict=True))
        column = [(str(given[n]),) if n in given else () for n in range(len(self.labels))]
        return build(replace(self.corpus, labels=column), BuildOptions(**options), TextPipeline())

    def walk(self, tree: Tree) -> tuple[Walks, np.ndarray]:
        walks, outline = Walker(tree).walk(self.test, self.test_texts), tree.outline
        names = np.array([(outline.labels[leaf.id] or ("",))[-1] for leaf in outline.leaves])
        return walks, names[walks.leaves]

    def accuracy(self, tree: Tree) -> float:
        return float(np.mean(self.walk(tree)[1] == self.truth))

    def usual(self, rows: np.ndarray, labels: np.ndarray | None = None) -> LogisticRegression:
        labels = self.labels[rows] if labels is None else labels
        return LogisticRegression(C=30, max_iter=200).fit(self.corpus.vectors[rows], labels)

    def beside_usual(self, rows: np.ndarray, labels: np.ndarray | None = None) -> Figures:
        tree = self.build(rows.tolist(), () if labels is None else labels)
        usual = self.usual(rows, labels).score(self.test, self.truth)
        return {"topictree": self.accuracy(tree), "usual": usual}

    def five_each(self, random: np.random.Generator) -> np.ndarray:
        own = (np.flatnonzero(self.labels == name) for name in self.classes)
        return np.concatenate([random.permutation(rows)[:5] for rows in own])

    def share(self, random: np.random.Generator, share: float) -> np.ndarray:
        return random.permutation(len(self.labels))[: int(share * len(self.labels))]


def names_alone(task: Task, _: np.random.Generator) -> Figures:
    corpus = replace(task.corpus, taxonomy=[Category((str(name),)) for name in task.classes])
    names = embed_phrases([name.replace("_", " ") for name in task.classes])
    return {
        "topictree": task.accuracy(build(corpus, BuildOptions(), TextPipeline())),
        "usual": np.mean(task.classes[(task.test @ names.T).argmax(axis=1)] == task.truth),
    }


def five_labels(task: Task, random: np.random.Generator) -> Figures:
    return task.beside_usual(task.five_each(random))


def five_labels_coded(task: Task, random: np.random.Generator) -> Figures:
    """The labels are numbered, so that their names say nothing."""
    rows = task.five_each(random)
    codes = {name: f"Q{number}" for number, name in enumerate(task.classes)}
    answers = task.walk(task.build(rows, [codes[name] for name in task.labels[rows]]))[1]
    return {"topictree": np.mean(answers == [codes.get(name) for name in task.truth])}


def five_labels_no_discovery(task: Task, random: np.random.Generator) -> Figures:
    return {"topictree": task.accuracy(task.build(task.five_each(random), discover=False))}


def reviewed(task: Task, random: np.random.Generator) -> Figures:
    """`review` draws nothing at random, so only the usual classifier's rows differ by draw."""
    count, tree = 3 * len(task.classes), task.build()
    rows = [question.row for question in review(tree, task.corpus, count)]
    answers = Correct([task.corpus.ids[n] for n in rows], [(str(task.labels[n]),) for n in rows])
    draws = (random.permutation(len(task.labels))[:count] for _ in range(3))
    return {
        "topictree": task.accuracy(apply_edit(tree, answers, task.corpus)[0].tree),
        "usual": np.mean([task.usual(rows).score(task.test, task.truth) for rows in draws]),
    }


def every_row(task: Task, _: np.random.Generator) -> Figures:
    return task.beside_usual(np.arange(len(task.labels)))


def noisy(task: Task, random: np.random.Generator) -> Figures:
    rows = task.share(random, 0.2)
    labels, wrong = task.labels[rows], len(rows) // 10
    shifts = random.integers(1, len(task.classes), wrong)
    places = np.searchsorted(task.classes, labels[:wrong]) + shifts
    labels[:wrong] = task.classes[places % len(task.classes)]
    return task.beside_usual(rows, labels)


def precision(task: Task, random: np.random.Generator) -> Figures:
    rows = task.share(random, 0.2)
    walks, answers = task.walk(task.build(rows, precision=PRECISION))
    routed = walks.sure & ~walks.out_of_scope & (answers != "")
    usual = task.usual(rows)
    order = np.argsort(-usual.predict_proba(task.test).max(axis=1))
    right = np.cumsum((usual.predict(task.test) == task.truth)[order]) / np.arange(
        1, len(order) + 1
    )
    return {
        "right": np.mean((answers == task.truth)[routed]),
        "routed": routed.mean(),
        "routed, if none is out of scope": np.mean(walks.sure & (answers != "")),
        "usual's best": (np.flatnonzero(right >= PRECISION).max(initial=-1) + 1) / len(order),
    }


def partly_known(task: Task, random: np.random.Generator) -> Figures:
    known = random.permutation(task.classes)[: round(0.75 * len(task.classes))]
    rows = task.share(random, 0.1)
    tree = task.build(rows[np.isin(task.labels[rows], known)], topics=len(task.classes))
    return {"ARI": adjusted_rand_score(task.truth, task.walk(tree)[0].leaves)}


def ten_unlabelled(task: Task, random: np.random.Generator) -> Figures:
    """A class is found if most of its test rows go to topics under no label."""
    left_out, rows = random.permutation(task.classes)[:10], task.share(random, 0.2)
    answers = task.walk(task.build(rows[~np.isin(task.labels[rows], left_out)]))[1]
    return {"found": sum(np.mean(answers[task.truth == name] == "") > 0.5 for name in left_out)}


def setfit(task: Task, random: np.random.Generator) -> Figures:
    """Five labels for each class. SetFit tunes the same model, and reads no unlabelled text. Our
    time includes embedding all of that text.
    """
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows, texts = task.five_each(random), task.corpus.texts(list(range(len(task.labels))))
    labels = [str(label) if row in rows else None for row, label in enumerate(task.labels)]
    start = time.perf_counter()
    tree = TopicTree.from_texts(texts, labels=labels, model=corpora.DEFAULT_MODEL)
    ours = time.perf_counter() - start
    answers = ["".join(result.label) for result in tree.route(task.test_texts, force=True)]

    model = SetFitModel.from_pretrained(corpora.DEFAULT_MODEL)
    given = Dataset.from_dict(
        {"text": [texts[n] for n in rows], "label": [labels[n] for n in rows]}
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, num_iterations=20, save_strategy="no", report_to="none"
        )
        start = time.perf_counter()
        Trainer(model, settings, train_dataset=given).train()
        theirs = time.perf_counter() - start
    return {
        "topictree": np.mean(np.array(answers) == task.truth),
        "SetFit": np.mean(np.array(model.predict(task.test_texts)) == task.truth),
        "topictree, seconds": ours,
        "SetFit, seconds": theirs,
    }


DRAWN = (
    five_labels,
    five_labels_coded,
    five_labels_no_discovery,
    noisy,
    precision,
    partly_known,
    ten_unlabelled,
)
SCENARIOS = {each.__name__: each for each in (names_alone, reviewed, every_row, *DRAWN, setfit)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--names", nargs="+", default=NAMES)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS)[:-1])
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--rows", type=int, default=TRAIN_ROWS, help="the most train rows")
    arguments = parser.parse_args()

    tasks = [Task(arguments.corpora, name, arguments.rows) for name in arguments.names]
    print_header("", *arguments.names, "Mean")
    for name in arguments.only:
        scenario, rows = SCENARIOS[name], defaultdict(list)
        seeds = range(arguments.draws if scenario in DRAWN else 1)
        for task in tasks:
            draws = [scenario(task, np.random.default_rng(seed)) for seed in seeds]
            for key in draws[0]:
                rows[key].append(np.mean([draw[key] for draw in draws]))
        for key, row in rows.items():
            print_row(f"{name}: {key}", *(f"{figure:.3f}" for figure in (*row, np.mean(row))))


if __name__ == "__main__":
    main()
