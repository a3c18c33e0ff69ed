import csv
import json
import random
from pathlib import Path

import pytest

from topictree.routing.text.pipeline import TextPipeline, plan_pipeline

with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
    TICKETS = [row["text"] for row in csv.DictReader(file)][::3]
ASK = "The courier left my parcel in the rain."
PEOPLE = ["Ada Quill", "Max Lowe", "Ines Brandt", "Tariq Osei"]
LAYOUTS = [
    "{name} ~ ahoy ~ {ask} ~ Desk ~ Polishing the crystal ball. ~ {name} ~ toodles",
    "@10:0{row} {name} // {ask}\n@10:1{row} Desk // Polishing the crystal ball, {name}.",
    "Ahoy shipmates, {ask} Fair winds, {name}, chief rigger, Windlass & Sons",
    "Web form {row} filed by {name}\n{ask}\nFiled under unsorted",
]


def wrap(layout, asks):
    rng = random.Random(0)
    return [layout.format(ask=a, name=rng.choice(PEOPLE), row=rng.randrange(10)) for a in asks]


def learn(texts):
    return plan_pipeline(texts, None, embeds=False)


@pytest.fixture(scope="module")
def pipeline():
    return learn(wrap(LAYOUTS[2], TICKETS))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_that_no_rule_describes_is_learned(layout):
    assert learn(wrap(layout, TICKETS)).clean(wrap(layout, [ASK])[0]) == ASK


def test_a_speaker_whom_the_build_never_saw_goes(pipeline):
    assert pipeline.clean(f"Ahoy shipmates (10:15) Uma Vance ~ {ASK} Fair winds") == ASK


@pytest.mark.parametrize(
    "ask",
    [
        "Windlass is down.",
        "I cannot open Windlass.",
        "It stopped at 10:30, and I lost $1,200.",
        "It shows E1234.",
        "My friend Ada Quill never got the speaker.",
        "the lid cracked",
    ],
)
def test_the_request_stays_whole_between_formulas(pipeline, ask):
    assert pipeline.clean(wrap(LAYOUTS[2], [ask])[0]) == ask


def test_a_request_that_many_send_stays():
    assert ASK in learn(wrap(LAYOUTS[2], TICKETS + [ASK] * 60)).clean(wrap(LAYOUTS[2], [ASK])[0])


def test_a_clause_that_goes_with_the_words_beside_it_stays():
    asks = [f"Locked out. {t} The passphrase {n} fails" for n, t in enumerate(TICKETS[:30])]
    asks = [ask.replace(". The", " and the").replace("? The", " and the") for ask in asks]
    learned = learn(wrap(LAYOUTS[2], TICKETS[30:] + asks))
    assert learned.clean("Ahoy shipmates, Locked out. It began today.").startswith("Locked out")


def test_a_text_of_nothing_but_formulas_keeps_them(pipeline):
    assert pipeline.clean("Fair winds, Ada Quill") == "Fair winds, Ada Quill"


def test_formulas_hold_no_text_and_survive_json(pipeline):
    assert pipeline.rules.formulas.names
    stored = json.dumps(pipeline.to_json())
    assert "quill" not in stored.lower()
    assert TextPipeline.from_json(json.loads(stored)) == pipeline


def test_a_request_with_no_full_stop_is_not_taken_for_the_notice_after_it():
    notice = "This email is confidential and privileged. It is intended solely for the addressee."
    assert TextPipeline().clean(f"the lid cracked {notice}") == "the lid cracked"


def test_a_note_still_points_to_the_quoted_request_when_its_pointing_words_were_learned():
    quote = "{}, passing it on.\nOn 3 May 2026 at 9:14, {{name}} wrote:\n> {{ask}}"
    learned = learn(wrap(quote.format("Wrong desk"), TICKETS))
    assert learned.clean(wrap(quote.format("Landed in spam somehow"), [ASK])[0]) == ASK
