from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.service.jobs.traffic import active_router, record_traffic
from tests.service.samples import plant_tree, subject_batch, subject_vector
from topictree.routing.edits.commands import Merge, Split
from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.tree.outline import Outline, Topic
from topictree.service.builds.run import build_tree
from topictree.service.store.traffic import KEPT_DAYS, TrafficKey, add_traffic, count_by_day
from topictree.service.trees.drift import compare_shares, drift_report, too_much_out_of_scope
from topictree.service.versions.edits import edit_tree


def leaf_of(database, subject):
    return active_router(database).route([subject_vector(subject)], force=True)[0].path[-1].id


def by_id(report):
    return {topic.id: topic for topic in report.topics}


def test_it_says_what_grew_what_shrank_and_how_much_is_out_of_scope(database):
    plant_tree(database, each=100)
    record_traffic(database, 500, 250, 240, 10, 0, 0, 0, 250)
    report = drift_report(database, "default")
    changes = [by_id(report)[leaf_of(database, subject)].change for subject in range(4)]
    assert changes == ["grew", "steady", "steady", "shrank"]
    assert by_id(report)[leaf_of(database, 0)] in report.grew
    assert by_id(report)[leaf_of(database, 3)] in report.shrank
    assert report.requests == sum(sum(day.statuses.values()) for day in report.daily) == 1250
    assert (report.out_of_scope_high, report.out_of_scope_share) == (True, pytest.approx(0.22, 0.1))


def test_no_traffic_or_a_handful_is_no_drift(database):
    plant_tree(database)
    for counts in ((), (3,)):
        record_traffic(database, *counts)
        report = drift_report(database, "default")
        assert (report.requests, report.grew, report.shrank) == (sum(counts), (), ())
        assert not report.out_of_scope_high


def test_the_traffic_of_retired_and_split_topics_follows_them(database):
    plant_tree(database, each=100)
    first, second, third = (leaf_of(database, subject) for subject in range(3))
    record_traffic(database, 200, 200, 200, 200)
    before = by_id(drift_report(database, "default"))
    edit_tree(database, "default", Merge((first, second), first))
    edit_tree(database, "default", Split(third))
    report = drift_report(database, "default")
    assert by_id(report)[first].count == before[first].count + before[second].count
    top = sum(topic.share for topic in report.topics if topic.parent is None)
    assert (top, report.grew, report.shrank) == (pytest.approx(1), (), ())
    assert {topic.parent for topic in report.topics if topic.estimated} == {third}


def test_a_topic_that_is_new_has_not_shrunk_for_missing_earlier_traffic(database):
    plant_tree(database, each=100)
    record_traffic(database, 300, 300, 300, 300)
    build_tree(database, "default", [subject_batch(range(5), 100)], options={"topics": 5})
    record_traffic(database, 20, 20, 20, 20, 20)
    report = drift_report(database, "default")
    assert by_id(report)[leaf_of(database, 4)].count > 0
    assert (report.grew, report.shrank) == ((), ())


def test_only_the_days_asked_for_are_read_and_only_a_year_is_kept(database):
    plant_tree(database)
    today = datetime.now(UTC).date()
    for age in (KEPT_DAYS + 1, 30, 1):
        day = today - timedelta(days=age)
        add_traffic(database, "default", {TrafficKey(day, 1, leaf_of(database, 0), "routed"): age})
    assert [drift_report(database, "default", days=days).requests for days in (7, 60)] == [1, 31]
    with database.read() as connection:
        assert len(count_by_day(connection, "default", today - timedelta(days=999))) == 2


def test_a_bad_period_or_tree_is_refused(database):
    plant_tree(database)
    for days in (0, 10**12):
        with pytest.raises(InvalidInput, match="366"):
            drift_report(database, "default", days=days)
    with pytest.raises(NotFound):
        drift_report(database, "missing")


@pytest.mark.parametrize(("built", "routed"), [(300, 20), (300, 100_000), (20_000, 2_000)])
def test_steady_traffic_seldom_names_a_topic_whatever_the_sample_sizes(built, routed):
    random = np.random.default_rng(0)
    alarms = 0
    for _ in range(200):
        shares = random.dirichlet(np.full(30, 5.0))
        sizes = random.multinomial(built - 30, shares) + 1
        outline = Outline(tuple(Topic(str(n), None, size=size) for n, size in enumerate(sizes)))
        tallies = np.column_stack([random.multinomial(routed, shares), sizes * routed / built])
        alarms += any(t.change != "steady" for t in compare_shares(outline, tallies, routed))
    assert alarms <= 4


def test_out_of_scope_is_high_only_when_chance_cannot_explain_it():
    assert not too_much_out_of_scope(1, 4, 0.02)
    assert not too_much_out_of_scope(3_500, 96_500, 0.02)
    assert too_much_out_of_scope(20, 80, 0.02)
