import random

import pytest

from topictree.routing.text.pipeline import TextPipeline, plan_pipeline

clean = TextPipeline().clean
ASK = "The courier left my parcel in the rain."
OLDER = "Hello Max,\nOur shop opens late on Fridays.\nAda"
NOTICE = (
    "This e-mail and its attachments are confidential and may be privileged. If you are not the\n"
    "intended recipient, notify the sender and destroy all copies."
    " We accept no liability for viruses."
)
HEADERS = "From: Max Lowe <max@a.example>\nSent: 3 May 2026 09:14\nTo: Help\nSubject: RE: [Case 12]"


def quoted(text):
    return "> " + text.replace("\n", "\n> ")


@pytest.mark.parametrize(
    "layout",
    [
        "Hi Ada,\n\n{}\n\nThanks,\nMax Lowe\nBuyer | Acme\nTel +44 20 7946 0958",
        "Dear Sir or Madam,\nI hope you are well. {} Please advise.\nYours faithfully\nDr M. Lowe",
        "Hi Ada, {} Kind regards, Max Lowe",
        "hey ada\n{}\ncheers\nmax",
        "Ada,\n{}\nOnwards,\nMax",
        "{}\n-- \nMax\nEvery day is a good day to buy a boat.",
        "{}\n\nMax Lowe\nHead of Sales, Acme\nmax@a.example",
        "{}\n\nSent from my iPhone",
        "Guten Tag Frau Berg,\n{}\nMit freundlichen Grüßen\nMax Lowe",
        "<div>Hello team,<br>{}<br>Best,<br>Max</div>",
        HEADERS + "\n\n{}",
        "{}\n\nOn Mon, 3 May 2026 at 8:09, Ada Quill\n<ada@b.example> wrote:\n" + quoted(OLDER),
        "{}\nLe 3 mai 2026 à 08:09, Ada a écrit :\n" + quoted(OLDER),
        "{}\n-----Original Message-----\n" + HEADERS + "\n" + OLDER,
        "{} On 3 May 2026, Ada <ada@b.example> wrote: > Our shop opens late on Fridays.",
        "On 3 May 2026, Ada wrote:\n" + quoted(OLDER) + "\n{}",
        "You don't often get email from max@a.example. Learn why this is important\n{}",
        NOTICE + " {}",
        "{}\n" + NOTICE,
        "CAUTION: This email originated from outside the organization. Do not click links or open"
        " attachments unless you recognize the sender.\nHi,\n{}",
    ],
)
def test_a_mail_is_read_as_its_request_alone(layout):
    assert clean(layout.format(ASK)) == ASK


@pytest.mark.parametrize(
    "note", ["", "FYI", "+Ada", "Hi Ada,\nAny update on this?\nMax", "Ada, this one?"]
)
@pytest.mark.parametrize(
    "below",
    [
        "---------- Forwarded message ----------\n" + HEADERS + "\nHi,\n{}\nThanks,\nMax",
        "Begin forwarded message:\n" + quoted(HEADERS + "\n{}"),
        "On 3 May 2026, Max wrote:\n" + quoted("Hello,\n{}\nRegards,\nMax"),
        "On 4 May 2026, Ada wrote:\n"
        + quoted("We have logged your complaint.\nOn 3 May 2026, Max wrote:\n" + quoted("{}")),
    ],
)
def test_a_note_with_no_substance_is_read_as_the_request_that_it_quotes(note, below):
    assert clean(note + "\n" + below.format(ASK)) == ASK


def test_a_terse_reply_is_never_lost_to_what_it_quotes():
    for older in ("What is the order number?", "We have shipped your order."):
        assert clean(f"parcel lost\nOn 3 May 2026, Ada wrote:\n> {older}").startswith("parcel lost")


def test_a_forward_keeps_both_the_note_and_the_message():
    note = "Our biggest wholesale account is threatening to cancel."
    assert clean(f"{note}\n--- Forwarded message ---\n{HEADERS}\n{ASK}") == f"{note} {ASK}"


@pytest.mark.parametrize("title", ["Wet parcel", "Re: Fwd: Wet parcel", "Subject: Wet parcel"])
def test_a_subject_line_is_kept(title):
    assert clean(f"{title}\nHi Ada,\n{ASK}\nThanks,\nMax") == f"Wet parcel\n{ASK}"


@pytest.mark.parametrize(
    "addition", ["P.S. The invoice is wrong too.", "0x80070005", "ERR_SSL_PROTOCOL_ERROR"]
)
def test_a_postscript_or_an_error_below_the_signature_is_kept(addition):
    assert clean(f"Hi Ada,\n{ASK}\nThanks,\nMax\n{addition}") == f"{ASK} {addition}"


@pytest.mark.parametrize(
    "text",
    [
        "The build fails with:\n> cannot find module left-pad\n> at line 3",
        "It crashes on\n>>> import shapes",
        "From: London\nTo: Paris\nDate: 3 May\nThe seat was broken.",
        "These crash:\nMicrosoft Word\nAdobe Reader",
        "My order has three faults\n- Wrong Size\n- Wrong Colour",
        "Where can I collect it?\nBest Buy",
        "It broke.\nThanks\nNow the replacement is broken as well, and nobody answers.",
        "Results\n-------\nThe second run was slower than the first.",
        "I got this email from an external sender. Is it phishing, and should I delete it?",
        "The supplier accepts no liability for loss or damage. This contract binds the company.",
        "Hello Kitty backpack arrived torn",
        "thank you",
        NOTICE,
    ],
)
def test_text_that_only_looks_like_the_form_of_a_mail_stays(text):
    assert clean(text) == text


def test_a_mail_of_nothing_but_courtesy_is_not_empty():
    assert (
        clean("Hi Ada,\nThanks a lot for your help!\nBest,\nMax") == "Thanks a lot for your help!"
    )


def test_a_long_mail_keeps_its_end_but_not_the_end_of_what_it_quotes():
    body = "word " * 10_000 + "end"
    assert clean(f"Hi Ada,\n{body}") == body
    assert clean(f"{ASK}\nOn 3 May 2026, Ada wrote:\n{quoted(body)}") == ASK


def test_a_pleasantry_that_no_list_knows_is_learned_from_the_middle_of_a_line():
    rng = random.Random(0)
    asks = [" ".join("".join(rng.choices("abcdefg", k=5)) for _ in range(9)) for _ in range(60)]
    mails = [f"Hi Ada,\nSunny skies here. {ask}.\nThanks,\nMax" for ask in asks]
    assert plan_pipeline(mails, None, embeds=False).clean(f"Hi,\nSunny skies here. {ASK}") == ASK


@pytest.mark.parametrize("last", ["Date: 3 May 2026 09:14 PM", "To: Help <help@b.example>"])
def test_a_forward_that_lost_its_line_breaks_keeps_the_text_after_its_last_header(last):
    assert clean(f"FYI From: Max Lowe <max@a.example> {last} {ASK}") == ASK


def test_a_request_in_common_words_is_not_small_talk():
    ask = "I moved. I need to update my details."
    assert clean(f"Hi Ada,\n{ask}\nThanks,\nMax") == ask
