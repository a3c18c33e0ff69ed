"""From a document as it came to the text that is read. The same at build and at routing time."""

import re
from dataclasses import dataclass

from topictree.routing.text.markup import html_to_text, is_html
from topictree.routing.text.passages import Wording

# Lone surrogates, soft hyphens, zero-width spaces, direction marks, byte-order marks, blank
# fillers and tag characters. Joiners stay, since Persian and the Indic scripts spell with them.
_INVISIBLE = re.compile(
    "[\ud800-\udfff\u00ad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffc\U000e0000-\U000e01ef]"
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_JOINERS_AND_SPACE = "\u200c\u200d \n"


def plain_text(text: str) -> str:
    """Visible text with single spaces and no blank lines; "" if there is nothing to see."""
    if is_html(text):
        text = html_to_text(_CONTROL.sub(" ", text))
    if not (text.isascii() and text.isprintable()):
        text = _CONTROL.sub(" ", _INVISIBLE.sub("", text))
    return _tidy(text)


def _tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines)).strip(_JOINERS_AND_SPACE)


@dataclass(frozen=True)
class CleaningRules:
    """The boilerplate that a build found: the hashes of its shingles and of its short lines.

    The rules hold no text, so they need not change when a document is erased.
    """

    shingles: frozenset[int] = frozenset()
    lines: frozenset[int] = frozenset()

    def clean(self, text: str) -> str:
        """The plain text less its boilerplate, unless boilerplate is all that it has."""
        text = plain_text(text)
        if not (self.shingles or (self.lines and "\n" in text)):
            return text
        wording = Wording(text)
        spans = wording.passages([shingle in self.shingles for shingle in wording.shingles])
        spans += [span for line, span in wording.short_lines() if line in self.lines]
        if not spans:
            return text
        rest = _tidy(wording.without(spans))
        return rest if any(map(str.isalpha, rest)) else text
