import pytest

from topictree.routing.tree.balance import outline_balance
from topictree.routing.tree.outline import Outline, Topic


def test_an_outlines_splits_count_by_the_documents_that_pass_through_them():
    topics = [Topic("a", None, size=40), Topic("b", None, size=40)]
    topics += [Topic("c", "a", size=30), Topic("d", "a", size=10)]
    balance = outline_balance(Outline.of(topics))
    assert (balance.top_level, balance.largest_share, balance.depth) == (1, 0.5, 2)
    assert balance.balance == pytest.approx((80 * 1 + 40 * 0.811278) / 120)


@pytest.mark.parametrize(("sizes", "expected"), [([5], 1), ([0, 0], 1), ([5, 0], 0)])
def test_outlines_with_one_topic_or_empty_ones_get_plain_numbers(sizes, expected):
    topics = [Topic(str(number), None, size=size) for number, size in enumerate(sizes)]
    balance = outline_balance(Outline.of(topics))
    assert balance.balance == balance.top_level == expected
