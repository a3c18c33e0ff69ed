from lxml import html

from topictree.routing.pictures.notebook import MOST_TOPICS, outline_html
from topictree.routing.tree.outline import Outline, Topic


def test_topics_nest_largest_first():
    outline = Outline.of(
        [
            Topic("c", None, "cards", size=1200),
            Topic("p", "c", "pin", ("unblock",), 200),
            Topic("l", "c", "lost", size=1000),
            Topic("t", None, "transfers", size=2000),
        ]
    )
    page = html.fromstring(outline_html(outline))
    assert page.xpath("//b/bdi/text()") == ["transfers", "cards", "lost", "pin"]
    assert page.xpath("//details/div//code/text()") == ["l", "p"]
    assert "3 leaf topics over 3,200 documents" in page.text_content()
    assert "unblock" in page.text_content()


def test_markup_in_a_name_stays_text():
    hostile = '</b><script>alert(1)</script><img src=x onerror="alert(1)">'
    page = html.fromstring(outline_html(Outline((Topic("a", None, hostile, (hostile,), 1),))))
    assert not page.xpath("//script | //img")
    assert page.text_content().count(hostile) == 2


def test_a_huge_tree_is_cut_short_and_says_so():
    outline = Outline(tuple(Topic(str(n), None, f"name {n}", size=n) for n in range(1000)))
    page = html.fromstring(outline_html(outline))
    assert len(page.xpath("//code")) == MOST_TOPICS
    assert f"{1000 - MOST_TOPICS} more not shown" in page.text_content()
