import csv
import json
import random
import textwrap
import unicodedata
from pathlib import Path
from zlib import crc32

import pytest

from topictree.routing.errors import InvalidInput
from topictree.routing.text.cleaning import plain_text
from topictree.routing.text.pipeline import TextPipeline, plan_pipeline

with (Path(__file__).parents[3] / "examples/tickets.csv").open(encoding="utf-8") as file:
    TICKETS = [plain_text(row["text"]) for row in csv.DictReader(file)]
SEEN, UNSEEN = TICKETS[:-20], TICKETS[-20:]

ERROR = (
    "Error 0x80070005: the installer could not write to the protected folder because access "
    "was denied by a group policy on this computer"
)


def notice(seed, words=400):
    vocabulary = "message confidential recipient liability privileged sender company law any the of"
    chosen = random.Random(seed).choices(vocabulary.split(), k=words)
    return ". ".join(" ".join(chosen[at : at + 10]) for at in range(0, words, 10)) + "."


NOTICE = notice(0)


def learn(texts):
    return plan_pipeline(texts, None, embeds=False)


def on_every(step, layout, texts=SEEN):
    return [layout.format(text) if row % step == 0 else text for row, text in enumerate(texts)]


@pytest.mark.parametrize("step", [1, 2, 10])
@pytest.mark.parametrize("layout", [NOTICE + "\n\n{}", NOTICE + " {}", "{} " + NOTICE])
def test_a_notice_is_ignored_before_or_after_and_on_its_own_lines_or_run_in(layout, step):
    pipeline = learn(on_every(step, layout))
    assert [pipeline.clean(layout.format(text)) for text in UNSEEN] == UNSEEN


def test_a_notice_is_found_among_a_few_dozen_documents():
    pipeline = learn(on_every(2, NOTICE + " {}", SEEN[:24]))
    assert pipeline.clean(f"{NOTICE} {UNSEEN[0]}") == UNSEEN[0]


def test_a_notice_is_known_again_rewrapped_quoted_and_renumbered():
    pipeline = learn([f"Case {row} of 2024 {NOTICE}\n{text}" for row, text in enumerate(SEEN)])
    quoted = textwrap.indent(textwrap.fill(f"Case 77123 of 2031 {NOTICE}".upper(), 57), "> ")
    assert pipeline.clean(f"refund please\n{quoted}") == "refund please"


def test_each_of_several_notices_is_ignored():
    notices = [notice(seed, 60) for seed in range(3)]
    pipeline = learn([f"{notices[row % 3]} {text}" for row, text in enumerate(SEEN)])
    assert {pipeline.clean(f"{each} {UNSEEN[0]}") for each in notices} == {UNSEEN[0]}


def test_the_way_that_requests_often_begin_is_not_taken_for_the_notice():
    texts = [f"how do I {text}" if row % 3 == 0 else text for row, text in enumerate(SEEN)]
    pipeline = learn([f"{NOTICE} {text}" for text in texts])
    assert pipeline.clean(f"{NOTICE} how do I pay") == "how do I pay"


def test_a_notice_in_a_script_without_spaces_is_ignored():
    rng = random.Random(1)

    def words(count):
        return "".join(chr(rng.randrange(0x4E00, 0x5000)) for _ in range(count))

    footer = words(80)
    pipeline = learn([f"{words(15)}。{footer}。" for _ in range(100)])
    assert pipeline.clean(f"返金してください。{footer}。") == "返金してください。"


def test_signature_lines_go_but_the_same_words_in_a_sentence_stay():
    pipeline = learn(on_every(3, "{}\n\nSent from my telephone"))
    assert pipeline.clean("It broke.\nSent from my telephone") == "It broke."
    assert pipeline.clean("Hi\nsent from my telephone, it bounced").endswith(
        "telephone, it bounced"
    )


def test_a_recurring_subject_line_stays():
    texts = [
        f"Locked out\n{t} My passphrase fails." if row % 5 == 0 else t for row, t in enumerate(SEEN)
    ]
    assert learn(texts).clean("Locked out\nSince Monday").startswith("Locked out")


def test_a_document_that_is_all_notice_keeps_it():
    assert learn(on_every(2, NOTICE + " {}")).clean(NOTICE + " 42") == NOTICE + " 42"


def pasted(error, count, seed=0):
    rng = random.Random(seed)
    openings = ["Hi,", "Hello team, I keep getting this:", "What does this mean?", "I see", "Help!"]
    closings = ["Thanks", "Please help.", "Any idea what to do?", "Regards", "It is urgent."]
    names = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(count)]
    return [f"{rng.choice(openings)} {error} {rng.choice(closings)} {name}" for name in names]


@pytest.mark.parametrize("error", [ERROR, f"{ERROR} {notice(5, 100)}"])
@pytest.mark.parametrize("bare", [0, 3000])
def test_an_error_message_that_many_pasted_stays(error, bare):
    pipeline = learn(SEEN + pasted(error, 900) + [error] * bare)
    assert error in pipeline.clean(f"Hi, {error} Thanks")


def test_error_messages_stay_in_a_corpus_of_nothing_else():
    errors = [notice(seed, 50) for seed in range(4)]
    pipeline = learn([text for seed, e in enumerate(errors) for text in pasted(e, 100, seed)])
    assert errors[0] in pipeline.clean(f"I see {errors[0]} Thanks")


def test_a_notice_goes_while_the_error_message_after_it_stays():
    pipeline = learn(on_every(2, NOTICE + "\n{}", SEEN + pasted(ERROR, 300) + [ERROR] * 300))
    assert pipeline.clean(f"{NOTICE}\n{ERROR}") == ERROR


def test_copies_of_an_automatic_reply_are_not_boilerplate():
    replies = [f"Ticket {number}: {NOTICE}" for number in range(500)]
    assert learn(SEEN[:100] + replies) == TextPipeline()


def test_ordinary_requests_teach_no_rule():
    assert learn(TICKETS) == TextPipeline()


def test_the_rules_ignore_row_order_hold_no_text_and_survive_json():
    texts = on_every(2, NOTICE + "\n{}\nKind regards")
    pipeline = learn(texts)
    assert pipeline.rules.shingles
    assert learn(texts[::-1]) == pipeline
    stored = json.dumps(pipeline.to_json())
    assert "confidential" not in stored
    assert TextPipeline.from_json(json.loads(stored)) == pipeline


def test_the_end_of_a_very_long_document_is_kept():
    cleaned = learn(on_every(2, NOTICE + " {}")).clean(f"{NOTICE} {'word ' * 100_000}end")
    assert cleaned == f"{'word ' * 100_000}end"


@pytest.mark.parametrize("ending", ["{}", "Ref {}", "Case{}", "T-{}"])
@pytest.mark.parametrize(
    "code", ["0x80070005", "ERR_SSL_PROTOCOL_ERROR", "E1234", "404", "ORA-00942", "Error 1603"]
)
def test_a_learned_number_line_does_not_take_an_error_code_with_it(ending, code):
    pipeline = learn([f"{t}\n{ending.format(700_000 + n)}" for n, t in enumerate(SEEN[:60])])
    assert pipeline.clean(f"It will not start\n{code}") == f"It will not start\n{code}"


def test_a_learned_reference_number_goes():
    pipeline = learn([f"{text}\n{700_000 + row}" for row, text in enumerate(SEEN[:60])])
    assert pipeline.clean("It will not start\n912345") == "It will not start"


def test_a_learned_footer_is_known_in_decomposed_text():
    footer = "Découvrez dès à présent nos nouveautés de l'été et nos offres réservées aux fidèles."
    pipeline = learn(on_every(2, "{}\n" + footer))
    assert pipeline.clean(unicodedata.normalize("NFD", f"Colis abîmé\n{footer}")) == "Colis abîmé"


def test_rules_stored_without_a_version_clean_as_they_did():
    fields = {"rules": {"shingles": [], "lines": [crc32(b"0")]}, "model": None, "remark": None}
    stored = TextPipeline.from_json(fields)
    mail = "Hi Ada,\nMy cafe\u0301 order is late.\nThanks,\nMax"
    for pipeline in (stored, TextPipeline.from_json(stored.to_json())):
        assert pipeline.clean(f"{mail}\n0x80070005") == mail


def test_rules_of_a_newer_release_are_refused():
    fields = TextPipeline().to_json()
    fields["rules"]["version"] += 1
    with pytest.raises(InvalidInput, match="newer release"):
        TextPipeline.from_json(fields)
