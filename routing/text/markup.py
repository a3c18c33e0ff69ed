"""HTML, as mail and helpdesks produce it, reduced to the text that a reader would see."""

import re
from collections.abc import Mapping

from topictree.routing.text.patterns import pattern

_BLOCK = pattern(
    "address|article|aside|blockquote|br|center|dd|div|dl|dt|figcaption|figure|footer|form|h[1-6]"
    "|header|hr|li|main|nav|ol|p|pre|section|table|tbody|td|th|title|tr|ul"
)
_UNSEEN = frozenset({"script", "style", "template", "xml"})
_HIDDEN = pattern(r"display\s*:\s*none", re.IGNORECASE)

# Only tags that carry mail's layout count as evidence. `List<int>`, `a<b` and `<jo@example.com>`
# are none, and neither is a lone tag in a question about HTML.
_TAG = r"(?:p|div|span|table|tr|td|li|ul|a|b|i|u|em|strong|font|h[1-6]|body|html|blockquote)"
_OPENING = pattern(r"\s*<(?:!doctype\s+html|html|head|body|p|div|table)[\s>]", re.IGNORECASE)
_LAYOUT = pattern(rf"</{_TAG}>|<br\s?/?>", re.IGNORECASE)
_CODE = pattern(r"```|`<")

# The parser searches all open elements for each stray end tag, which would take quadratic time. So
# it is fed a few hundred tags at a time, and past this depth it closes them all and starts anew.
MOST_DEPTH = 500
_PIECE = pattern(r"(?:[^<]+|<[^<]*){1,256}")


def is_html(text: str) -> bool:
    """Whether the text is written in HTML, as opposed to plain text that mentions some."""
    if "<" not in text:
        return False
    if _OPENING.match(text):
        return True
    return bool(_LAYOUT.search(text)) and not _CODE.search(text) and not _leaves_open(text)


def _leaves_open(text: str) -> bool:
    """Whether parsing would take the rest of the text for the inside of an unseen element."""
    lowered = text.lower()
    return any(lowered.rfind(f"<{tag}>") > lowered.rfind(f"</{tag}>") for tag in _UNSEEN)


def html_to_text(html: str) -> str:
    """The visible text, a line for each block. Broken markup is read as far as it makes sense."""
    from lxml import etree

    visible = _VisibleText()
    parser = etree.HTMLParser(target=visible, encoding="utf-8", huge_tree=True)
    for piece in _PIECE.findall(html):
        if visible.depth > MOST_DEPTH:
            parser.close()
        parser.feed(piece.encode("utf-8", "ignore"))
    if html:
        parser.close()
    return visible.text()


class _VisibleText:
    """An lxml parser target."""

    def __init__(self) -> None:
        self._lines: list[list[str]] = [[]]
        self.depth = self._depth_unseen = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if self._depth_unseen or tag in _UNSEEN or _HIDDEN.search(attributes.get("style", "")):
            self._depth_unseen += 1
        elif _BLOCK.fullmatch(tag):
            self._lines.append([])

    def end(self, tag: str) -> None:
        self.depth -= 1
        if self._depth_unseen:
            self._depth_unseen -= 1
        elif _BLOCK.fullmatch(tag):
            self._lines.append([])

    def data(self, text: str) -> None:
        if not self._depth_unseen:
            self._lines[-1].append(text)

    def close(self) -> None:
        self.depth = self._depth_unseen = 0

    def text(self) -> str:
        lines = (" ".join("".join(line).split()) for line in self._lines)
        return "\n".join(line for line in lines if line)
