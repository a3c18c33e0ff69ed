"""Random histories of one stored tree, with the product's promises checked after every step."""

import io
import json
import random
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.routing.api_server import api_server
from tests.service.servers import serve
from topictree import Client, RouteResult, TopicTree
from topictree.routing.edits.commands import Create, Lock, Merge, Move, Pin, Rename, Split, Unpin
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.library.snapshot import read_snapshot, write_snapshot
from topictree.routing.router.router import Router
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.terms import Terms
from topictree.service.builds.run import build_tree
from topictree.service.cli.main import run
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.exports.tree_file import snapshot_of
from topictree.service.store.database import Database
from topictree.service.trees.labels import review_tree
from topictree.service.versions.approval import activate_version
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.importing import import_tree
from topictree.service.versions.loading import load_build, load_version, version_stamps

SUBJECTS = ("card", "loan", "travel", "music", "garden", "tennis", "parcel", "recipe", "login")
STEPS = 10
# The effort, and the documents for each subject. A token table needs 500 in all.
STARTS = [("auto", 105), ("high", 2), ("high", 25), ("low", 105), ("high", 8)]


class Stems:
    """A model in which a word lies near its stem, which is all but its last letter."""

    def encode(self, texts):
        return np.array([sum(map(word_vector, text.lower().split())) for text in texts])


@cache
def word_vector(word):
    stem, own = (np.random.default_rng(zlib.crc32(w.encode())) for w in (word[:-1], word))
    return stem.normal(size=48) + 0.6 * own.normal(size=48)


class History:
    """Takes random steps. One may be refused, and must then leave the active version as it is."""

    def __init__(self, database, seed):
        self.database, self.tree, self.random = database, f"history-{seed}", random.Random(seed)
        self.texts, self.secrets, self.erased, self.answers, self.files = {}, {}, [], {}, []
        self.held, self.worn = None, set()
        self.label_share = self.random.choice([0, 0.05, 0.3, 1])
        self.label_levels = self.random.choice([1, 2])
        self.probes = [self.text_on(subject) for subject in SUBJECTS * 3]
        effort, each = STARTS[seed % len(STARTS)]
        first = [self.batch(SUBJECTS[:5], each)]
        build_tree(database, self.tree, first, options={"model": "api:stems", "effort": effort})
        self.check()

    def text_on(self, subject):
        stems = self.random.choices([subject, self.random.choice(SUBJECTS), "any"], [12, 1, 3], k=7)
        return " ".join(stem + self.random.choice("abcdefghijklmnopqrstuvwxyz") for stem in stems)

    def label_of(self, subject):
        return (f"Team {SUBJECTS.index(subject) // 3}", subject.title())[-self.label_levels :]

    def batch(self, subjects, each):
        """Its first four documents share a secret word, and one document is there twice."""
        secret, start = f"zq{self.random.getrandbits(40):x}secret", len(self.texts)
        drawn = [subject for subject in subjects for _ in range(each)]
        texts = [self.text_on(s) + f" {secret}" * (n < 4) for n, s in enumerate(drawn)]
        drawn, texts = [*drawn, drawn[-1]], [*texts, texts[-1]]
        ids = [f"{subject}-{start + n}" for n, subject in enumerate(drawn)]
        labels = [
            self.label_of(subject if self.random.random() < 0.95 else SUBJECTS[0])
            if self.random.random() < self.label_share and subject != "garden"
            else ()
            for subject in drawn
        ]
        self.texts |= zip(ids, texts, strict=True)
        self.secrets[secret] = [id_ for id_ in ids if secret in self.texts[id_]]
        return Batch(ids, texts, labels=labels)

    def topic(self):
        return self.random.choice(self.active.fitted.outline.topics).id

    def document(self):
        return self.random.choice(list(self.texts))

    def step(self):
        steps = [self.add, self.build, self.correct, self.edit] * 2
        steps += [
            self.edit,
            self.roll_back,
            self.roll_back,
            self.erase,
            self.move_by_file,
            self.review,
        ]
        step = self.random.choice([self.approve] * 4 * bool(self.held) + steps)
        print(step.__name__)
        try:
            step()
        except (Conflict, InvalidInput, NotFound) as refusal:
            print("  refused:", refusal)
            assert load_version(self.database, self.tree).stamp == self.active.stamp
        self.check()

    def add(self):
        batch = self.batch(self.random.sample(SUBJECTS, 2), self.random.choice([2, 30]))
        add_documents(self.database, self.tree, [batch])
        if self.random.random() < 0.7:
            self.rebuild({})

    def build(self):
        asked = [{}, {}, {"topics": 12}, {"topics": "auto"}, {"precision": 0.9}]
        asked += [{"discover": False}, {"discover": True}, {"levels": (3, 12)}, {"cut": "gap"}]
        asked += [{"effort": effort} for effort in ("low", "auto", "high")]
        asked += [{"model": "api:other"}, {"taxonomy": [{"name": "recipex"}]}]
        self.rebuild(self.random.choice(asked), fresh=self.random.random() < 0.4)

    def rebuild(self, options, fresh=False):
        print(" ", options, fresh)
        report = self.note(build_tree(self.database, self.tree, options=options, fresh=fresh))
        old, new = self.active.fitted, load_version(self.database, self.tree, report.version).fitted
        for topic in old.outline.topics:
            now = new.outline.by_id.get(topic.id)
            if topic.labelled or topic.locked:
                assert now and now.parent == topic.parent
                assert now.name == topic.name or not topic.renamed
            elif now and not (options or fresh):
                assert now.parent == topic.parent
        assert new.curation.corrections.keys() == old.curation.corrections.keys()

    def correct(self):
        given = []
        for document in (self.document() for _ in range(self.random.choice([1, 3, 12]))):
            own = self.label_of(document.split("-")[0])
            other = self.label_of(self.random.choice(SUBJECTS))
            label = self.random.choice([own, own, own, other, own[:1], (self.topic(),)])
            given.append(Labelled("A row", document, label))
        print(" ", [(g.id, g.label) for g in given])
        self.note(correct_tree(self.database, self.tree, given))

    def edit(self):
        topic, other, name = self.topic(), self.topic(), f"Name {self.active.number}"
        parent = self.random.choice([other, None])
        examples = [self.probes[7], *(self.texts[ids[0]] for ids in self.secrets.values())]
        edits = [Rename(topic, name), Lock(topic), Move(topic, parent), Merge([topic], other)]
        edits += [Split(topic), Pin(self.document(), topic), Create(name, parent, examples)]
        edits += map(Unpin, list(self.active.fitted.curation.corrections)[:1])
        edit = self.random.choice(edits)
        print(" ", edit)
        edit_tree(self.database, self.tree, edit)

    def roll_back(self):
        activate_version(self.database, self.tree, self.random.choice(list(self.answers)))

    def approve(self):
        held, self.held = self.held, None
        activate_version(self.database, self.tree, held)

    def erase(self):
        if self.secrets:
            secret = self.random.choice(list(self.secrets))
            erasure = erase_documents(self.database, self.tree, ids := self.secrets.pop(secret))
            self.erased.append(secret)
            self.texts |= dict.fromkeys(ids, "")
            # Erasure changes a version in place, and files nothing again.
            self.worn.update(erasure.versions_rewritten)
            self.answers |= dict.fromkeys(self.answers.keys() & erasure.versions_rewritten)

    def move_by_file(self):
        """Import today's tree, or one that was exported before whatever has happened since."""
        self.files.append(self.exported(with_text=self.random.random() < 0.5))
        snapshot = read_snapshot(io.BytesIO(self.random.choice(self.files)), "The file")
        self.worn.add(self.note(import_tree(self.database, self.tree, snapshot)).version)

    def review(self):
        assert all(self.texts[item.id] for item in review_tree(self.database, self.tree, 10).items)

    def note(self, report):
        print(" ", report.outcome, report.version)
        self.held = report.version if report.outcome == "held" else self.held
        return report

    def exported(self, with_text=False):
        snapshot = snapshot_of(self.database, self.active, with_text=with_text)
        write_snapshot(stream := io.BytesIO(), snapshot)
        return stream.getvalue()

    def check(self):
        self.active = active = load_build(self.database, self.tree)
        tree, router = active.fitted, Router(active.fitted)
        outline = tree.outline
        assert outline.depth <= MAX_DEPTH and all(topic.name for topic in outline.topics)
        assert outline == outline.sized(tree.filing.leaves)

        answers = router.route(self.probes)
        assert self.answers.get(active.number) in (None, answers)
        self.answers[active.number] = answers

        corrections, rows = (
            tree.curation.corrections,
            zip(active.ids, tree.filing.leaves, strict=True),
        )
        filed = {
            d: leaf for n, (d, leaf) in enumerate(rows) if d and (n % 4 == 0 or d in corrections)
        }
        routed = router.route([self.texts[id_] for id_ in filed], force=True)
        for (document, leaf), result in zip(filed.items(), routed, strict=True):
            path = [step.id for step in result.path]
            if document in corrections:
                assert corrections[document] in path and result.status == "routed"
            assert path[-1] == outline.leaves[leaf].id or self.worn

        for number in version_stamps(self.database, self.tree) if self.erased else ():
            stored = load_version(self.database, self.tree, number).fitted
            assert not any(secret in repr(stored.outline) for secret in self.erased)
            assert not (stored.scorer and len(Terms.of(self.erased).among(stored.scorer.terms)[0]))


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    path = tmp_path_factory.mktemp("histories") / "topictree.db"
    with api_server() as model, pytest.MonkeyPatch.context() as patch:
        model.model = Stems()
        settings = {
            "TOPICTREE_EMBEDDINGS_URL": model.url,
            "TOPICTREE_DATABASE_URL": f"sqlite:///{path}",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        with (
            Database(f"sqlite:///{path}") as database,
            serve(f"sqlite:///{path}", "--no-builds", env=settings) as server,
        ):
            yield database, server, path


@pytest.mark.parametrize("seed", range(len(STARTS)))
def test_the_promises_hold_through_any_history(deployment, seed, tmp_path, capsys):
    database, server, path = deployment
    history = History(database, seed)
    for _ in range(STEPS):
        history.step()

    stored = b"".join(map(Path.read_bytes, path.parent.iterdir()))
    assert not any(secret.encode() in stored for secret in history.erased)

    tree, version, probes = history.tree, history.active.number, history.probes
    expected = Router(history.active.fitted, tree, version).route(probes)
    with Client(server.url) as client:
        assert client.route(probes, tree, version=version) == expected
    capsys.readouterr()
    (tmp_path / "probes.txt").write_text("\n".join(probes))
    with pytest.raises(SystemExit, match="0"):
        run(["route", "--file", str(tmp_path / "probes.txt"), "--tree", tree, "--json"])
    printed = map(json.loads, capsys.readouterr().out.splitlines())
    assert list(map(RouteResult.from_json, printed)) == expected
    (tmp_path / "saved.tree").write_bytes(history.exported(with_text=True))
    assert TopicTree.load(tmp_path / "saved.tree").route(probes) == history.answers[version]
