from dataclasses import replace

import pytest

from tests.routing.text.test_formulas import ASK, LAYOUTS, PEOPLE, TICKETS, learn, wrap
from topictree.routing.text.formulas import key_of
from topictree.routing.text.passages import Wording
from topictree.routing.text.unlearning import unlearn

FOOTER = "Ada Quill lives at the old mill on Heron Lane in Little Snoring and keeps eleven bees"


def hashes(rules):
    return rules.shingles | rules.lines | rules.formulas.names | rules.formulas.clauses


@pytest.mark.parametrize("layout", [LAYOUTS[0], *LAYOUTS[2:]])
def test_a_name_goes_with_its_last_documents_and_the_other_rules_stay(layout):
    texts = wrap(layout, TICKETS)
    rules = learn(texts).rules
    theirs, others = ([t for t in texts if ("Quill" in t) == side] for side in (True, False))
    assert unlearn(rules, theirs[2:], theirs[:2] + others) is rules

    left = unlearn(rules, theirs, others)
    hers = hashes(rules) - hashes(learn(others).rules)
    assert hers and not hers & hashes(left)
    mail = layout.format(ask=ASK, name=PEOPLE[1], row=1)
    assert left.clean(mail) == rules.clean(mail) == ASK
    assert not hashes(unlearn(rules, texts, []))


@pytest.mark.parametrize("version", [1, 2])
def test_a_passage_that_only_erased_documents_had_goes(version):
    theirs = [f"{text} {FOOTER}" for text in TICKETS[::4]]
    rules = replace(learn(theirs + TICKETS).rules, version=version)
    assert rules.shingles >= set(Wording(FOOTER).shingles)
    assert unlearn(rules, theirs, TICKETS + theirs[:1]).shingles.isdisjoint(
        Wording(FOOTER).shingles
    )


def test_a_lost_text_may_have_held_any_name():
    texts = wrap(LAYOUTS[2], TICKETS)
    rules = learn(texts).rules
    left = unlearn(rules, [], [text for text in texts if "Quill" not in text], lost=True)
    assert rules.formulas.names - left.formulas.names == {key_of("Ada"), key_of("Quill")}
