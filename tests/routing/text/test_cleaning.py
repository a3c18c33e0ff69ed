import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topictree.routing.text.cleaning import CleaningRules, plain_text
from topictree.routing.text.markup import html_to_text

MAIL = """<!DOCTYPE html><html><head><meta charset="windows-1252">
<style>p { color: red }</style><script>track("open")</script></head>
<body><!--[if mso]><xml>Outlook</xml><![endif]-->
<div style="DISPLAY: none"><span>preview</span> line</div>
<p>My <b>ca</b>rd is
 lost &amp; it&#39;s urgent:&nbsp;£5</p><table><tr><td>Ann</td><td>Lee</td></tr></table>
one<br>two</body></html>"""


def test_html_mail_becomes_the_text_that_a_reader_sees():
    assert plain_text(MAIL) == "My card is lost & it's urgent: £5\nAnn\nLee\none\ntwo"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("Hello,<br/>my card is lost", "Hello,\nmy card is lost"),
        ("Lost card\n<div>It was <i>blue</i></div>", "Lost card\nIt was blue"),
        ("<p>never closed <b>at all", "never closed at all"),
        ("<p>a\x00b \ud800c</p>", "a b c"),
        ("<html><body>inside</body></html> after the end", "inside after the end"),
        ("<html><img src='x.png'></html>", ""),
    ],
)
def test_fragments_and_broken_markup_are_read(html, text):
    assert plain_text(html) == text


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d then stop",
        "std::vector<int> and Map<String, List<T>> do not compile",
        "From Ann <ann@example.com> I <3 it",
        "Why does <script> not load in my <div>?",
        "The <style> tag is dropped from <b>all</b> my mails",
        "My page breaks:\n```\n<div><script>go()</script></div>\n```",
        "The feed sends <order><id>7</id></order> twice",
        "Fish &amp; chips",
        "می\u200cخواهم",
    ],
)
def test_plain_text_survives_whatever_it_mentions(text):
    assert plain_text(text) == text


def test_very_deep_markup_is_read_to_its_end():
    assert html_to_text("<b>" * 20_000 + "the " + "</i>" * 20_000 + "end") == "the end"


def test_an_empty_page_has_no_text():
    assert html_to_text("") == html_to_text(" \n") == ""


@pytest.mark.parametrize(
    "text", ["", " \t\r\n", "\x00\x00", "\u200b\ufeff\u00a0", "\u200d \u200c", "\ud800", "\u3164"]
)
def test_text_with_nothing_to_see_is_empty(text):
    assert plain_text(text) == ""


def test_invisible_characters_do_not_split_words_and_controls_do():
    assert plain_text("re\u00adfu\u200bnd\x00now\x1b\r\n\r\nplease") == "refund now\nplease"


@given(st.text(st.characters(exclude_categories=())), st.sampled_from(["", "<html>"]))
def test_any_string_becomes_text_that_a_database_and_a_tokenizer_accept(text, opening):
    cleaned = plain_text(opening + text)
    assert b"\x00" not in cleaned.encode("utf-8")
    assert cleaned == cleaned.strip()


PIECES = [
    *("Hi", "Hi Ada", "Thanks", "Max", "Kind regards", "Agent", "From", "a@b.example", "10:32"),
    *("On 3 May", "wrote", "Subject", "Fwd", "my card", "This email", "confidential", "é", "漢"),
    *("Sent from my iPhone", "Original Message", "joined the chat", "0x1F", "[", "]", "e\u0301"),
    *(" ", " ", " ", "\n", "\n", ",", ".", ":", ": ", "!", "?", "-", "--", "> ", "|"),
]
mail_like = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=500, derandomize=True)
@given(mail_like)
def test_cleaning_never_empties_a_text_and_its_shortcut_changes_nothing(text):
    rules = CleaningRules()
    assert rules.clean(text) == rules.read(text, by_sentence=False)
    assert bool(rules.clean(text)) == bool(plain_text(text))
