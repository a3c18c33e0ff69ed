import base64
import gzip
import mailbox
from email.message import EmailMessage

import pytest

from tests.service.readers.samples import read, texts, whole


def message(subject, body, **headers):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "someone@example.com", subject
    for name, value in headers.items():
        mail[name.replace("_", "-")] = value
    mail.set_content(body)
    return mail


def test_a_mailbox_is_a_document_for_each_message(tmp_path, save):
    box = mailbox.mbox(tmp_path / "Inbox")
    sent = "Wed, 4 Mar 2026 07:30:00 -0800"
    box.add(message("Größe", "It is late.\nFrom Monday on", Message_ID="<a@x>", Date=sent))
    box.add(message("Fees", "Why?", Message_ID="<b@x>"))
    box.close()
    expected = {"a@x": "Größe\n\nIt is late.\nFrom Monday on", "b@x": "Fees\n\nWhy?"}
    assert read(tmp_path / "Inbox") == expected
    assert read(save("a.gz", gzip.compress((tmp_path / "Inbox").read_bytes()))) == expected
    rows = whole(tmp_path / "Inbox", date_column="date", keep_columns=("from",))
    assert (rows.dates[0].hour, rows.dates[1]) == (15, None)
    assert rows.fields[0] == {"from": "someone@example.com"}


def test_a_maildir_needs_no_suffixes(tmp_path):
    mailbox.Maildir(tmp_path / "box").add(message("Fees", "Why?"))
    assert texts(tmp_path / "box") == ["Fees\n\nWhy?"]


def test_text_after_an_inline_image_is_kept(save):
    mail = message("Crash", "before")
    mail.add_attachment(b"\x89PNG", "image", "png", disposition="inline")
    mail.add_attachment("<p>after</p>", "html", disposition="inline")
    assert texts(save("a.eml", mail.as_bytes())) == ["Crash\n\nbefore\n\nafter"]


def test_a_forward_keeps_the_message_that_it_carries(save):
    inner = message("Late", "my parcel is late")
    inner.add_alternative("<p>my parcel is late</p>", "html")
    mail = message("Fwd", "FYI")
    mail.add_attachment(inner, disposition="inline")
    (text,) = texts(save("a.eml", mail.as_bytes()))
    assert "FYI" in text
    assert text.count("my parcel is late") == 1


@pytest.mark.parametrize(
    ("label", "codec", "subject"),
    [("windows-874", "cp874", "สวัสดี"), ("gb2312", "gbk", "退貨"), ("iso-8859-1", "cp1252", "€5")],
)
def test_a_declared_charset_wins_in_subjects_and_pages(save, label, codec, subject):
    word = base64.b64encode(subject.encode(codec)).decode()
    encoded = f"Subject: Re: =?{label}?B?{word}?=\n =?{label}?B?{word}?= ok\n\n"
    assert texts(save("a.eml", encoded)) == [f"Re: {subject}{subject} ok"]
    raw = f"Subject: {subject}\nContent-Type: text/plain; charset={label}\n\n"
    assert texts(save("b.eml", raw, codec)) == [subject]
    assert texts(save("c.html", f'<meta charset="{label}"><p>{subject}', codec)) == [subject]
