import pytest

from topictree.routing.text.pipeline import TextPipeline

clean = TextPipeline().clean
ASK = "The courier left my parcel in the rain."
TURNS = [
    ("Max Lowe", "Customer", "hi"),
    ("Ada", "Agent", "Hello Max, how can I help you today?"),
    ("Max Lowe", "Customer", ASK),
    ("Ada", "Agent", "Which postcode was it sent to?"),
    ("Max Lowe", "Customer", "Max Lowe, LS1 4AB"),
    ("Max Lowe", "Customer", "ok, thanks Ada"),
]


@pytest.mark.parametrize(
    "layout",
    [
        "{name}: {said}\n",
        "{role}: {said}\n",
        "{role}: {said} ",
        "[10:32:07] {name}: {said}\n",
        "[10:32] {name}: {said} ",
        "(2026-05-03 10:32:07 UTC) {name} ({role}): {said}\n",
        "03/05/2026, 10:32 - {name}: {said}\n",
        "{name} (10:32 AM): {said}\n",
        "{name}: {said} [10:32]\n",
        "10:32 <{name}> {said}\n",
        "{name}  10:32 AM\n{said}\n",
        "{name}\n10:32\n{said}\n",
        "{role}\n{said}\n",
        "<10:32> {name}: {said}\n",
        "10:32\t{role}\t{said}\n",
        "**{name}**: {said}\n",
    ],
)
@pytest.mark.parametrize(
    "frame", ["{}", "*** Max Lowe joined the chat ***\n{}\nChat ended at 10:40"]
)
def test_a_transcript_is_read_as_what_the_customer_asks(layout, frame):
    said = "".join(layout.format(name=name, role=role, said=said) for name, role, said in TURNS)
    assert clean(frame.format(said)) == ASK


def test_staff_are_heard_when_the_customer_says_nothing_of_substance():
    assert clean("Agent: Your refund left us today.\nCustomer: ok thanks") == (
        "Your refund left us today."
    )


def test_every_side_of_a_talk_between_equals_is_kept():
    talk = "[09:00] ann: the deploy failed.\n[09:01] bo: the disk is full.\n[09:02] ann: ok"
    assert clean(talk) == "the deploy failed. the disk is full."


@pytest.mark.parametrize(
    "text",
    [
        "Product: Speaker\nColour: Red\nFault: No sound",
        "12:00:01 ERROR: disk full\n12:00:02 WARNING: retrying\n12:00:03 ERROR: disk full",
        "Human-Robot Teams: a survey\nWe review the field.",
        "I left the chat and was charged anyway",
        "Reminder: wake me at 7:30",
        "10:30 works for the delivery",
    ],
)
def test_forms_logs_and_titles_are_no_transcripts(text):
    assert clean(text) == text
