"""A stored tree that takes random steps, and checks the product's promises after each."""

import io
import json
import random
import re
import subprocess
import zlib
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from tests.service.documents.test_erasure import everything
from tests.service.servers import Server
from topictree import TopicTree
from topictree.routing.edits.commands import (
    Create,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
    Unpin,
    edit_to_json,
)
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.library.snapshot import read_snapshot, write_snapshot
from topictree.routing.router.router import Router
from topictree.routing.text.formulas import key_of
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.terms import Terms
from topictree.service.builds.run import build_tree
from topictree.service.cli.main import run
from topictree.service.documents.browse import list_documents
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.restore import restore_texts
from topictree.service.documents.search import Filter
from topictree.service.documents.staging import Batch
from topictree.service.exports.export import export_tree
from topictree.service.exports.formats import WITH_TEXT
from topictree.service.exports.tree_file import snapshot_of
from topictree.service.store.database import Database
from topictree.service.trees.labels import review_tree
from topictree.service.versions.approval import activate_version
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.importing import import_tree
from topictree.service.versions.loading import load_build, load_version, version_stamps

SUBJECTS = ("card", "loan", "travel", "music", "garden", "tennis", "parcel", "recipe", "login")
# The effort, and the documents for each subject. A token table needs 500 in all.
STARTS = [("auto", 105), ("high", 2), ("high", 25), ("low", 105), ("high", 8)]
SIGNED = "Ahoy shipmates, {} Fair winds, {}, chief rigger"


class Stems:
    """A model in which a word lies near its stem, which is all but its last letter."""

    def encode(self, texts):
        return np.array([sum(map(word_vector, text.lower().split())) for text in texts])


@cache
def word_vector(word):
    stem, own = (np.random.default_rng(zlib.crc32(w.encode())) for w in (word[:-1], word))
    return stem.normal(size=48) + 0.6 * own.normal(size=48)


@dataclass(frozen=True)
class Deployment:
    """A database, and the three ways to it."""

    url: str
    database: Database
    server: Server

    def command(self, *arguments):
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
            patch.setenv("TOPICTREE_DATABASE_URL", self.url)
            with pytest.raises(SystemExit, match="0"):
                run([*map(str, arguments), "--json"])
        return list(map(json.loads, printed.getvalue().splitlines()))

    def post(self, tree, path, body):
        reply = self.server.admin.post(f"/v1/admin/trees/{tree}/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def stored_bytes(self):
        """PostgreSQL's own files keep deleted rows for a while, so there the rows are read."""
        if not self.database.is_sqlite:
            return everything(self.database)
        # Closing the file in this process would drop the locks of its connections.
        files = Path(str(self.database)).parent.iterdir()
        # The -wal and -shm files go whenever the server's poll closes the last connection.
        content = subprocess.run(["cat", *files], capture_output=True).stdout
        assert b"SQLite format 3" in content
        return content


class History:
    """Takes random steps. One may be refused, and must then leave the active version as it is."""

    def __init__(self, deployment: Deployment, cluster: Executor, seed: int, folder: Path):
        self.deployment, self.database, self.folder = deployment, deployment.database, folder
        self.tree, self.random, self.cluster = f"history-{seed}", random.Random(seed), cluster
        self.texts, self.secrets, self.erased, self.answers, self.files = {}, {}, [], {}, []
        self.held, self.worn = None, set()
        self.label_share = self.random.choice([0, 0.05, 0.3, 1])
        self.label_levels = self.random.choice([1, 2])
        self.signed = self.random.random() < 0.4
        self.probes = [self.text_on(subject) for subject in SUBJECTS * 3]
        self.probes += [f"{self.text_on(s)}. Also, {self.text_on('card')}." for s in SUBJECTS]
        effort, each = STARTS[seed % len(STARTS)]
        first, options = self.batch(SUBJECTS[:5], each), {"model": "api:stems", "effort": effort}
        build_tree(self.database, self.tree, [first], options=options, executor=cluster)
        self.check()
        tree = TopicTree.from_texts(first.texts, ids=first.ids, labels=first.labels, **options)
        assert tree.topics == self.active.fitted.outline.topics
        assert tree.route(self.probes) == self.answers[1]

    def text_on(self, subject):
        stems = self.random.choices([subject, self.random.choice(SUBJECTS), "any"], [12, 1, 3], k=7)
        return " ".join(stem + self.random.choice("abcdefghijklmnopqrstuvwxyz") for stem in stems)

    def label_of(self, subject):
        return (f"Team {SUBJECTS.index(subject) // 3}", subject.title())[-self.label_levels :]

    def batch(self, subjects, each):
        """It opens with one person's documents, whose name is the secret. It is in their ids, texts
        and fields, and perhaps their label. One document is there twice.
        """
        secret = "Zq" + "".join(self.random.choices("bcdfghjk", k=10))
        start, own = len(self.texts), self.random.choice([4, 6])
        drawn = [subjects[0]] * own + [subject for subject in subjects for _ in range(each)]
        texts = [self.text_on(subject) for subject in drawn]
        texts[:own] = [f"{text} {secret.lower()}" for text in texts[:own]]
        if self.signed:
            writers = [secret] * own + self.random.choices(["Lowe", "Brandt"], k=len(texts) - own)
            texts = list(map(SIGNED.format, texts, writers))
        drawn, texts = [*drawn, drawn[-1]], [*texts, texts[-1]]
        ids = [f"{subject}-{start + n}" + secret * (n < own) for n, subject in enumerate(drawn)]
        labels = [
            self.label_of(subject if self.random.random() < 0.95 else SUBJECTS[0])
            if self.random.random() < self.label_share and subject != "garden"
            else ()
            for subject in drawn
        ]
        if self.label_share == 1 and self.random.random() < 0.5:
            labels[:own] = [(f"Case {secret}",)] * own
        self.texts |= zip(ids, texts, strict=True)
        self.secrets[secret] = ids[:own]
        dates = [datetime(2026, 1 + n % 12, 1, tzinfo=UTC) for n in range(len(ids))]
        fields = [{"writer": secret if n < own else "other"} for n in range(len(ids))]
        return Batch(ids, texts, labels=labels, dates=dates, fields=fields)

    def topic(self):
        return self.random.choice(self.active.fitted.outline.topics).id

    def document(self):
        return self.random.choice(list(self.texts))

    def step(self, step=None):
        steps = [self.add, self.build, self.correct, self.edit, self.roll_back, self.erase] * 2
        steps += [self.edit, self.move_by_file, self.review, self.replace_and_restore]
        step = step or self.random.choice([self.approve] * 4 * bool(self.held) + steps)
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
        how = {"fresh": fresh, "executor": self.random.choice([IN_PROCESS, self.cluster])}
        report = self.note(build_tree(self.database, self.tree, options=options, **how))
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
        before = self.library_tree()
        if self.random.random() < 0.5:
            edit_tree(self.database, self.tree, edit)
        else:
            self.edit_over_http(edit)
        # A stored tree can also pin a document that came after its version.
        if not self.worn and getattr(edit, "document", before.ids[0]) in before.ids:
            made, stored = before._edited(edit), load_version(self.database, self.tree).fitted
            assert made.topics == stored.outline.topics
            assert made.route(self.probes) == Router(stored).route(self.probes)

    def edit_over_http(self, edit):
        body = {name: value for name, value in edit_to_json(edit).items() if name[:2] != "id"}
        body["action"] = body.pop("kind")
        reply = self.deployment.server.admin.post(f"/v1/admin/trees/{self.tree}/edits", json=body)
        if reply.status_code in (404, 409, 422):
            raise Conflict(reply.json()["detail"])
        assert reply.is_success, reply.text

    def roll_back(self):
        activate_version(self.database, self.tree, self.random.choice(list(self.answers)))

    def approve(self):
        held, self.held = self.held, None
        activate_version(self.database, self.tree, held)

    def replace_text(self, document):
        add_documents(self.database, self.tree, [Batch([document], [self.text_on("login")])])
        self.check_search()

    def replace_and_restore(self):
        document = self.random.choice(self.stored())
        self.replace_text(document.id)
        restore_texts(self.database, self.tree, [document.id])
        assert {each.id: each.text for each in self.stored()}[document.id] == document.text

    def erase(self):
        if not self.secrets:
            return
        secret = self.random.choice(list(self.secrets))
        ids = self.secrets.pop(secret)
        if self.random.random() < 0.3:
            self.replace_text(ids[0])
        erasure = self.random.choice(
            [
                lambda: vars(erase_documents(self.database, self.tree, ids)),
                lambda: self.deployment.command("erase", *ids, "--yes", "--tree", self.tree)[0],
                lambda: self.deployment.post(self.tree, "erase", {"ids": ids}),
            ]
        )()
        assert erasure["erased"] == len(ids)
        self.erased.append(secret)
        self.texts |= dict.fromkeys(ids, "")
        # Erasure changes a version in place, and files nothing again.
        self.worn.update(erasure["versions_rewritten"])
        self.answers |= dict.fromkeys(self.answers.keys() & erasure["versions_rewritten"])
        before, after = self.active.fitted, load_version(self.database, self.tree).fitted
        for old, new in zip(before.outline.topics, after.outline.topics, strict=True):
            assert (old.id, old.parent) == (new.id, new.parent)
            if old.renamed and secret not in old.name:
                assert (old.name, old.labelled) == (new.name, new.labelled) or not self.bears(old)
        self.check_forgotten(self.deployment.stored_bytes())

    def bears(self, topic):
        """Whether a person declared the topic, or a stored document has its label."""
        return topic.declared or any(topic.name in document.label for document in self.stored())

    def stored(self, **wanted):
        return list_documents(self.database, self.tree, Filter(**wanted), limit=10_000)

    def check_search(self):
        stored = self.stored()
        for word in ("logina", *self.secrets, *self.erased):
            assert self.stored(search=word) == [d for d in stored if word.lower() in d.text.lower()]

    def check_forgotten(self, content):
        for secret in self.erased:
            trace = rf".{{,80}}(?:{secret}|\b{key_of(secret)}\b).{{,80}}".encode()
            if secret.lower().encode() in content.lower() or b"%d" % key_of(secret) in content:
                assert not re.findall(trace, content, re.IGNORECASE)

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

    def library_tree(self):
        (self.folder / "saved.tree").write_bytes(self.exported(with_text=True))
        return TopicTree.load(self.folder / "saved.tree")

    def check_exports(self):
        for version in sorted({1, self.active.number} & self.answers.keys()):
            for kind in ("tree", "json", "csv", "html", "newick"):
                file, how = self.folder / kind, {"with_text": kind in WITH_TEXT}
                export_tree(self.database, self.tree, kind, file, version=version, **how)
                self.check_forgotten(unzipped(file) if kind == "tree" else file.read_bytes())

    def check(self):
        self.active = active = load_build(self.database, self.tree)
        tree, router = active.fitted, Router(active.fitted)
        outline = tree.outline
        assert outline.depth <= MAX_DEPTH and all(topic.name for topic in outline.topics)
        assert outline == outline.sized(tree.filing.leaves)
        self.check_search()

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
                assert corrections[document] in path and result.status == "routed", (
                    document,
                    result,
                )
            assert path[-1] == outline.leaves[leaf].id or self.worn

        for number in version_stamps(self.database, self.tree) if self.erased else ():
            stored = load_version(self.database, self.tree, number).fitted
            self.check_forgotten(repr(stored.outline).encode())
            assert not (stored.scorer and len(Terms.of(self.erased).among(stored.scorer.terms)[0]))


def unzipped(file):
    with ZipFile(file) as archive:
        return b"".join(map(archive.read, archive.namelist()))
