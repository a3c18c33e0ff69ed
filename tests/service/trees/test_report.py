from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.samples import leaf_of, plant_tree, subject_batch
from topictree.routing.errors import InvalidInput
from topictree.service.builds.run import build_tree
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.search import Filter
from topictree.service.trees.candidates import find_candidates
from topictree.service.trees.report import report_topics


def test_a_report_counts_by_period_or_field_and_names_only_real_growth(database):
    random = np.random.default_rng(0)
    months = random.integers(1, 5, 480)
    months[:90] = 4
    dates = [datetime(2026, month, 1, tzinfo=UTC) for month in months]
    fields = [{"side": str(side)} for side in random.integers(2, size=480)]
    batch = replace(subject_batch(each=120), dates=dates, fields=fields)
    build_tree(database, "default", [batch], options={"topics": 4})
    add_documents(database, "default", [subject_batch(each=1, prefix="late")])
    surging = leaf_of(database, 0).id

    report = report_topics(database, "default")
    assert report.groups == {f"2026-0{month}": (months == month).sum() for month in range(1, 5)}
    assert report.uncounted == 4
    grew = [(c.topic, c.group, c.documents) for c in report.counts if c.grew and c.leaf]
    assert grew == [(surging, "2026-04", (months[:120] == 4).sum())]
    april = report_topics(database, "default", "month", Filter(since="2026-04"))
    assert april.counts == tuple(c for c in report.counts if c.group == "2026-04")
    assert list(april.groups) == ["2026-04"]
    weeks = report_topics(database, "default", "week", Filter(until="2026-02-01"))
    assert list(weeks.groups) == ["2026-W01", "2026-W05"]
    sides = report_topics(database, "default", "side")
    assert (list(sides.groups), any(c.grew for c in sides.counts)) == (["0", "1"], False)
    with pytest.raises(InvalidInput, match="a field 'colour'"):
        report_topics(database, "default", "colour")


def test_new_subjects_among_unbuilt_documents_become_named_candidates(database):
    plant_tree(database)
    assert find_candidates(database, "default").candidates == ()
    add_documents(database, "default", [subject_batch([0, 5], 40, seed=1, prefix="n")])
    add_documents(database, "default", [subject_batch([7], 25, seed=1, prefix="n")])
    largest, second, *_ = find_candidates(database, "default").candidates
    for candidate, subject, word in (largest, 5, "oven"), (second, 7, "guitar"):
        assert sum(name.startswith(f"n{subject}") for name in candidate.ids) >= 25
        assert word in candidate.keywords
        assert candidate.examples[0].id == candidate.ids[0]
