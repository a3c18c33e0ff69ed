import os
from email.message import EmailMessage

import pytest

from tests.service.readers.samples import account, read, texts, whole
from topictree.routing.errors import InvalidInput


def test_each_file_is_a_document_in_its_own_encoding(save, tmp_path):
    save("a/[1] *.txt", "The fee was £5 last year.\r\nIt rose.", "latin-1")
    save("a/b/notes.md", "# Café\n\nIt is €2 now", "utf-16")
    save("page.HTML", "<html><script>x()</script><body><p>Fish &amp; chips</p></body></html>")
    save("12345", "a post with no suffix")
    assert read(tmp_path) == {
        "12345": "a post with no suffix",
        "a/[1] *.txt": "The fee was £5 last year.\nIt rose.",
        "a/b/notes.md": "# Café\n\nIt is €2 now",
        "page.HTML": "Fish & chips",
    }


@pytest.mark.parametrize("subtype", ["plain", "html"])
def test_mail_is_its_subject_and_body(save, tmp_path, subtype):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Rückgabe", "someone@example.com"
    body = "Das Paket kam beschädigt an."
    content = body if subtype == "plain" else f"<p>{body}</p>"
    mail.set_content(content, subtype, "iso-8859-1", cte="quoted-printable")
    mail.add_attachment("not the message", filename="log.txt")
    path = save("a.eml", mail.as_bytes())
    assert read(tmp_path) == read(path) == {"a.eml": f"Rückgabe\n\n{body}"}


@pytest.mark.parametrize(
    ("label", "codec", "body"),
    [
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("iso-8859-1", "cp1252", "it’s €5"),
    ],
)
def test_a_mails_charset_is_read_as_its_sender_meant_it(save, label, codec, body):
    path = save("a.eml", f"Subject: Hi\nContent-Type: text/plain; charset={label}\n\n{body}", codec)
    assert texts(path) == [f"Hi\n\n{body}"]


def test_hidden_and_binary_files_and_outward_links_are_counted(save, tmp_path):
    secret = save("outside/secret.txt", "not for the corpus")
    save("corpus/a.txt", "a document")
    save("corpus/.git/config", "hidden")
    save("corpus/.DS_Store", "hidden")
    save("corpus/photo.txt", b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01")
    save("corpus/index.csv", "id,text\n")
    root = tmp_path / "corpus"
    (root / "file.txt").symlink_to(secret)
    (root / "folder").symlink_to(secret.parent)
    (root / "loop").symlink_to(root / "loop")
    os.mkfifo(root / "pipe")
    with pytest.raises(InvalidInput, match=r"Of 4 files .* 3 cannot be read: binary files \(2\)"):
        read(root)
    assert read(root, skip_bad_rows=True) == {"a.txt": "a document"}
    assert account(root, skip_bad_rows=True)["left_out"] == {
        "hidden files and folders": 2,
        "binary files": 2,
        "links": 3,
        "tables": 1,
    }


def test_subfolders_can_be_labels(save, tmp_path):
    save("sport/tennis/1.txt", "a match")
    assert whole(tmp_path, label_columns=("folder",)).labels == [("sport", "tennis")]


def test_a_folder_with_no_documents_says_so(save, tmp_path):
    with pytest.raises(InvalidInput, match="empty"):
        read(tmp_path)


def test_brackets_and_stars_in_a_name_match_nothing_else(save):
    save("data1.csv", "text\nthe wrong file\n")
    assert texts(save("data[1]*.csv", "text\nthe right file\n")) == ["the right file"]


@pytest.mark.parametrize(
    "lines",
    [
        ["hello, where is my card", '"it is late', "thanks, it came"],
        ["[urgent] the app is down", "{name} is shown in my mail"],
        ["BUG - the app is down", "BUG - no sound", "BUG - no picture", "ASK - where is it"],
        ["refund", "message", "the parcel never came to my door"],
        ["help", "my card has not arrived after two weeks", "why was I charged twice this month"],
    ],
)
def test_a_text_file_is_one_document_a_line(save, lines):
    assert texts(save("a.txt", "\n".join(lines))) == lines


def test_a_line_that_is_a_columns_name_drops_none_above_it(save):
    path = save("a.txt", "where is my parcel\n\nFeedback\nI love the app\n")
    assert texts(path) == ["where is my parcel", "Feedback", "I love the app"]
