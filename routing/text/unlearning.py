"""Taking out of the cleaning rules what only erased documents had.

The rules are 32-bit hashes of names, signatures and set phrases, which a list of names undoes.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from topictree.routing.text.cleaning import CleaningRules, plain_text
from topictree.routing.text.conversation import unwrapped
from topictree.routing.text.formulas import Formulas, key_of
from topictree.routing.text.normalization import normalize
from topictree.routing.text.passages import Wording

# What this many surviving texts hold says nothing of an erased one.
LEAST_WITNESSES = 2

Item = TypeVar("Item")


def unlearn(
    rules: CleaningRules, erased: Iterable[str], survivors: Iterable[str], *, lost: bool = False
) -> CleaningRules:
    """Less each rule that an erased text matches and too few distinct `survivors` do. All texts are
    raw, and `survivors` are read only as far as needed. The same object if nothing goes.

    `lost` says that some erased text can no longer be read, so it may have held any name or line.
    """
    formulas = rules.formulas
    known = rules.shingles | rules.lines | formulas.names | formulas.clauses
    if not known:
        return rules
    doubted = set(formulas.names | rules.lines if lost else ())
    for text in erased:
        doubted |= known & _hashes_in(text, rules)
    gone = unwitnessed(doubted, (_hashes_in(text, rules) for text in survivors))
    if not gone:
        return rules
    return replace(
        rules,
        shingles=rules.shingles - gone,
        lines=rules.lines - gone,
        formulas=Formulas(formulas.names - gone, formulas.clauses - gone),
    )


def unwitnessed(items: set[Item], held_by_text: Iterable[set[Item]]) -> set[Item]:
    """Those that too few texts hold. It stops reading once there are none."""
    witnesses: Counter[Item] = Counter()
    waiting, texts = set(items), iter(held_by_text)
    while waiting and (held := next(texts, None)) is not None:
        witnesses.update(found := waiting & held)
        waiting -= {item for item in found if witnesses[item] >= LEAST_WITNESSES}
    return waiting


def _hashes_in(text: str, rules: CleaningRules) -> set[int]:
    """Every hash that the text could have taught, read as `plan_pipeline` reads it."""
    if rules.version == 1:
        wording = Wording(plain_text(text), tells_codes=False)
    else:
        wording = Wording(CleaningRules().read(text, by_sentence=True))
    hashes = {*wording.shingles, *(line for line, _ in wording.short_lines())}
    if rules.formulas:
        plain = unwrapped(normalize(plain_text(text)))
        clauses = Formulas(rules.formulas.names).with_people_of(plain).unknown_clauses(plain)
        nameless = Formulas().with_people_of(plain).unknown_clauses(plain)
        hashes.update(map(key_of, {*clauses, *" ".join([plain, *nameless]).split()}))
    return hashes
