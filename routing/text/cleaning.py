"""From a document as it came to the text that is read. The same at build and at routing time."""

from dataclasses import dataclass, field

from topictree.routing.text.conversation import OPENS_AS_MAIL, is_prose, substance, unwrapped
from topictree.routing.text.courtesy import has_substance
from topictree.routing.text.formulas import Formulas
from topictree.routing.text.markup import html_to_text, is_html
from topictree.routing.text.normalization import normalize
from topictree.routing.text.notices import without_notices
from topictree.routing.text.passages import PASSAGE_CHARACTERS, SEARCHED_CHARACTERS, Wording
from topictree.routing.text.patterns import pattern

# Version 1 removes markup and learned boilerplate. Version 2 also normalises Unicode, reads mail
# and chat, knows legal notices, and tells error codes from numbers.
RULES_VERSION = 2

# Lone surrogates, soft hyphens, zero-width spaces, direction marks, byte-order marks, blank
# fillers and tag characters. Joiners stay, since Persian and the Indic scripts spell with them.
_INVISIBLE = pattern(
    "[\ud800-\udfff\u00ad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffc\U000e0000-\U000e01ef]"
)
_CONTROL = pattern("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_JOINERS_AND_SPACE = "\u200c\u200d \n"
_BETWEEN_SENTENCES = pattern(r"(?<=[.!?])\n")
# One sentence with no label, markup or odd character. Unless it opens with a greeting or holds a
# learned passage, no step changes such a text, and this pattern tells so in about a microsecond.
_SAFE = r"\x22-\x2c/-9;=@-~\xc0-\u017f\u0410-\u044f\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff"
_SAFE_WORD = rf"[{_SAFE}][{_SAFE}-]*+"
_ONE_SENTENCE = pattern(rf"{_SAFE_WORD}(?: {_SAFE_WORD})*+[.!?]*+")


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
    """The boilerplate that a build found: the hashes of shingles, short lines and formulas.

    A stored tree must route as it always did, so any change to what cleaning removes takes a new
    `version`.
    """

    shingles: frozenset[int] = frozenset()
    lines: frozenset[int] = frozenset()
    version: int = RULES_VERSION
    formulas: Formulas = field(default_factory=Formulas)

    def clean(self, text: str) -> str:
        """The text less all that says nothing of its subject, unless that is all that it has."""
        if (
            _ONE_SENTENCE.fullmatch(text)
            and not (self.shingles and len(text) >= PASSAGE_CHARACTERS)
            and not ("," in text and (self.formulas or OPENS_AS_MAIL.match(text)))
        ):
            return text
        if self.version == 1:
            text = plain_text(text)
            return _unless_blank(self._remainder(text, self.formulas), text)
        return self.read(text, by_sentence=False)

    def read(self, text: str, *, by_sentence: bool) -> str:
        """`clean`. Boilerplate is learned `by_sentence`: with a line for each of a mail's."""
        text = normalize(plain_text(text))
        if is_prose(text):
            return self._without_boilerplate(text, Formulas())
        formulas = self.formulas and self.formulas.with_people_of(text)
        sentences = substance(text, lambda said: self._remainder(said, formulas))
        if sentences is None:
            return self._without_boilerplate(text, formulas)
        rest = "\n".join(sentences)
        if formulas and not has_substance(self._remainder(rest, formulas)):
            # The layout was misread, and the request is in a part that was taken for another's.
            whole = self._remainder(without_notices(text), formulas)
            rest = whole if has_substance(whole) else rest
        return _unless_blank(rest if by_sentence else _run_on(rest), text)

    def _without_boilerplate(self, text: str, formulas: Formulas) -> str:
        """What is left of a text that has no known layout."""
        head = text[:SEARCHED_CHARACTERS]
        if (rest := without_notices(head)) != head:
            text = _unless_blank(_tidy(rest + text[len(head) :]), text)
        rest = self._remainder(text, formulas)
        return _unless_blank(_run_on(rest) if formulas and rest != text else rest, text)

    def _remainder(self, text: str, formulas: Formulas) -> str:
        """The text less what was learned, with a line break in place of each piece."""
        extents = list(formulas.extents(unwrapped(text))) if formulas else []
        if self.shingles or (self.lines and "\n" in text):
            wording = Wording(text, tells_codes=self.version > 1)
            spans = wording.passages([shingle in self.shingles for shingle in wording.shingles])
            spans += [span for line, span in wording.short_lines() if line in self.lines]
            extents += wording.extents(spans) if spans else ()
        kept, position = [], 0
        for start, stop in sorted(extents):
            kept.append(text[position:start])
            position = max(position, stop)
        return _tidy("\n".join([*kept, text[position:]])) if kept else text


def _run_on(text: str) -> str:
    return _BETWEEN_SENTENCES.sub(" ", text)


def _unless_blank(rest: str, text: str) -> str:
    return rest if rest is text or any(map(str.isalpha, rest)) else text
