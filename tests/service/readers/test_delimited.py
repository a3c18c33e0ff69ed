import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.service.readers.samples import DOCUMENTS, HEADER, ROWS, account, as_csv, read, texts
from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import tidy

PLAIN = as_csv()
FORMS = {
    "commas": PLAIN,
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "single quotes": as_csv(quotechar="'"),
    "all in single quotes": as_csv(quotechar="'", delimiter=";", quoting=csv.QUOTE_ALL),
    "backslash escapes": as_csv(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "space after separators": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "doubled returns": as_csv(lineterminator="\r\r\n"),
    "no last line end": PLAIN.rstrip(),
    "title": "Tickets, March\n\n" + PLAIN,
    "title that is a column's name": "Comments\n" + PLAIN,
    "padded title": "Ticket export,,\n,,\n" + PLAIN,
    "export details": "Title,Open tickets\nDescription,All of them\n" + PLAIN,
    "groups over the names": "Ticket,Details,Filing\n" + PLAIN,
    "separator line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([(), HEADER, *ROWS[:2], (), ("", "", ""), *ROWS[2:], ("",) * 3, ()]),
    "trailing separators": as_csv([(*row, "") for row in (HEADER, *ROWS)]),
    "trailing separators on the data": as_csv([HEADER, *((*row, "") for row in ROWS)]),
    "empty last column left off": as_csv([(*HEADER, "notes"), *ROWS]),
    "padded names in capitals": as_csv([(" ID", " Text ", "Area "), *ROWS]),
    "reversed columns": as_csv([row[::-1] for row in (HEADER, *ROWS)]),
    "joined exports": as_csv([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "decomposed accents": PLAIN.replace("é", "e\u0301"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["tickets.csv", "export"])
def test_every_form_gives_the_same_documents(save, form, name):
    assert read(save(name, FORMS[form])) == DOCUMENTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_every_encoding_gives_the_same_documents(save, encoding):
    assert read(save("tickets.csv", PLAIN, encoding)) == DOCUMENTS


def test_excels_unicode_text_is_a_table(save):
    assert read(save("tickets.txt", as_csv(delimiter="\t"), "utf-16")) == DOCUMENTS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_the_file_is_read(save, encoding):
    filler = "".join(
        f"{n},{'My order has not come and nobody answers the phone. ' * 4}\n" for n in range(6000)
    )
    assert read(save("a.csv", f"id,text\n{filler}z,café €1\n", encoding))["z"] == "café €1"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Не могу войти в аккаунт, деньги списали дважды"),
        ("cp1253", "Δεν μπορώ να συνδεθώ και πού είναι το δέμα μου"),
        ("cp949", "로그인이 안 됩니다 배송이 언제 오나요"),
    ],
)
def test_other_scripts_are_read_as_windows_saves_them(save, encoding, text):
    assert read(save("a.csv", f'id,text\n1,"{text}"\n', encoding)) == {"1": text}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Nie mogę się zalogować, a płatność została pobrana dwa razy"),
        ("cp1250", "Zásilka ještě nepřišla a peníze už byly strženy z účtu"),
        ("iso8859-2", "Proszę sprawdzić, dlaczego przesyłka wciąż nie doszła na właściwy adres"),
        ("cp1254", "Siparişim hâlâ gelmedi ve kartımdan iki kez ödeme alındı"),
        ("cp1257", "Negaliu prisijungti, o pinigai iš sąskaitos nuskaityti du kartus už prekę"),
        ("cp1252", "Ma commande n’est pas arrivée, où est le remboursement de 20 € ?"),
        ("cp1252", "El señor Muñoz no recibió el paquete, ¿cuándo llegará?"),
        ("cp1252", "Zoë was charged £20 twice at the café"),
    ],
)
def test_latin_code_pages_are_told_apart(save, encoding, text):
    documents = {str(row): f"{text} {row}" for row in range(30)}
    assert read(save("a.csv", as_csv([("id", "text"), *documents.items()]), encoding)) == documents


@pytest.mark.parametrize("stray", [b"Gr\xfc\xdfe", b"cut \xe2\x80"])
def test_a_stray_byte_in_utf8_breaks_only_its_row(save, stray):
    path = save("a.csv", PLAIN.encode() + b"013," + stray + b",other\n")
    with pytest.raises(InvalidInput, match=r"Row 8 .* encoding"):
        read(path)
    assert read(path, skip_bad_rows=True) == DOCUMENTS


def test_the_encoding_can_be_overruled(save):
    path = save("a.csv", "id,text\n1,Моя карта не пришла\n", "koi8-r")
    assert read(path, encoding="koi8-r") == {"1": "Моя карта не пришла"}
    with pytest.raises(InvalidInput, match=r"Row 2 .* encoding"):
        read(path, encoding="utf-8")


def test_a_field_of_several_megabytes_is_whole(save):
    long = 'a line, with "quotes"\n' * 200_000 + "end"
    assert read(save("a.csv", as_csv([("id", "text"), (1, long), (2, "short")]))) == {
        "1": long,
        "2": "short",
    }


def test_quotes_in_plain_tsv_are_characters(save):
    lines = ['"Reset" does nothing at all', '"it never came', 'the screen is 5"']
    content = "id\ttext\n" + "".join(f"{n}\t{line}\n" for n, line in enumerate(lines))
    assert texts(save("a.tsv", content)) == lines


@pytest.mark.parametrize("quoted", [True, False])
def test_one_column_keeps_its_commas(save, quoted):
    lines = ["hello, where is my card", "well, it came late", "thanks, all good now"]
    content = as_csv(zip(["text", *lines])) if quoted else "\n".join(["text", *lines])
    assert texts(save("a.csv", content)) == lines


@pytest.mark.parametrize("above", ["sep=,", "# Exported on Monday", "Tickets\n"])
def test_one_column_may_have_a_title_too(save, above):
    assert texts(save("a.csv", f"{above}\ntext\nwhere is it\n")) == ["where is it"]


def test_without_a_header_no_row_is_lost(save):
    path = save("a.csv", as_csv(ROWS, delimiter=";"))
    assert read(path, text_columns=("2",), id_column="1") == DOCUMENTS
    assert texts(path) == list(DOCUMENTS.values())


def test_a_value_that_is_a_common_name_does_not_make_a_header(save):
    rows = [
        ("phone", "where is my new card"),
        ("message", "the app will not open today"),
        ("comment", "thanks"),
    ]
    assert texts(save("a.csv", as_csv(rows)), text_columns=("2",)) == [text for _, text in rows]


def test_a_header_of_unknown_names_is_no_document(save):
    rows = [("Zeit", "Was können wir besser machen?"), ("2024-01-02", "Die Lieferung kam zu spät")]
    assert texts(save("a.csv", as_csv(rows))) == ["Die Lieferung kam zu spät"]


@pytest.mark.parametrize(
    ("top", "first"),
    [
        (("Timestamp", "What went wrong with your order?"), "2024/01/02 10:0{}:00 AM EST"),
        (("Customer name", "Please describe your problem"), "Customer {}"),
    ],
)
def test_a_surveys_question_is_no_document(save, top, first):
    rows = [(first.format(n), f"the parcel was {n} days late") for n in range(5)]
    assert texts(save("a.csv", as_csv([top, *rows]))) == [text for _, text in rows]


@pytest.mark.parametrize(
    "rows",
    [
        [("T-1", "Refund please"), ("T-2", "I was charged twice for one order this month")],
        [
            ("cards", "my card has not arrived yet"),
            ("app", "the app will not open today"),
            (),
            ("complaint", "Refund please"),
            ("fees", "why was I charged twice"),
        ],
    ],
)
def test_a_short_row_of_data_is_no_header(save, rows):
    assert texts(save("a.csv", as_csv(rows))) == [row[1] for row in rows if row]


def test_a_backslash_that_escapes_nothing_is_kept(save):
    content = 'id,text\n1,"open C:\\new\\table.txt"\n2,"say \\"hi\\", \\\\ now"\n'
    assert texts(save("a.csv", content)) == ["open C:\\new\\table.txt", 'say "hi", \\ now']


def test_quoted_tsv_may_hold_what_looks_like_a_row(save):
    rows = [("1", 'He said "hi"'), ("2", "first\n3\tsecond")]
    assert read(save("a.tsv", as_csv([("id", "text"), *rows], delimiter="\t"))) == dict(rows)


@pytest.mark.parametrize("start", ['My 27" monitor\nHello, help', 'Hello, help\nmy 27" monitor'])
def test_a_broken_row_of_several_lines_is_skipped_whole(save, start):
    path = save("a.csv", f'id,text\n1,first\n2,"{start}\nRegards, Ann"\n3,third\n')
    with pytest.raises(InvalidInput, match=r"Row 3 .*lines 3 to 5"):
        read(path)
    assert list(read(path, skip_bad_rows=True)) == ["1", "3"]


def test_the_header_and_dialect_can_be_overruled(save):
    path = save("a.csv", "id~text\n1~`a~b`\n")
    given = {"delimiter": "~", "quote": "`"}
    assert read(path, **given) == {"1": "a~b"}
    assert texts(path, header=False, text_columns=("2",), **given) == ["text", "a~b"]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("2,hello, world,cards", "has 4 fields where the table has 3"),
        ("2,cut short", "has 2 fields"),
        ('2,"never closed,cards', "quote"),
        ('2,"said" twice,cards', "quote"),
    ],
)
def test_a_broken_row_stops_the_import_or_is_skipped_alone(save, row, problem):
    path = save("a.csv", f'id,text,area\n1,first,a\n{row}\n3,third,b\n4,"fourth, too",c\n')
    with pytest.raises(InvalidInput, match=rf"Row 3 of .*a\.csv .*{problem}.*can be skipped"):
        read(path)
    assert list(read(path, skip_bad_rows=True)) == ["1", "3", "4"]
    assert account(path, skip_bad_rows=True)["skipped_rows"] == [3]


def test_a_quote_left_open_swallows_no_rows(save):
    path = save("a.csv", 'id,text\n1,"two\nlines"\n2,"open\n3,third\n4,fourth\n')
    with pytest.raises(InvalidInput, match=r"Row 3 .*not closed.*\(line 4\)"):
        read(path)
    assert list(read(path, skip_bad_rows=True)) == ["1", "3", "4"]


@pytest.mark.parametrize("cell", ['"open', '"said" twice'])
def test_a_bad_quote_is_not_explained_away_by_another_dialect(save, cell):
    with pytest.raises(InvalidInput, match=r"Row 3 .*quote"):
        read(save("a.csv", f"id,text\n1,it's first\n2,{cell}\n3,third\n"))


@given(
    st.lists(st.text("ab é,;|\t\"'\n\\", max_size=12), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_saves_is_read_back(tmp_path_factory, cells, delimiter, quoting):
    rows = [("id", "text"), ("first", "a document"), *enumerate(cells)]
    path = tmp_path_factory.mktemp("property") / "a.csv"
    path.write_bytes(as_csv(rows, delimiter=delimiter, quoting=quoting).encode())
    assert read(path) == {str(id): tidy(text) for id, text in rows[1:] if text.strip()}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("big5", "我的信用卡還沒有收到，請問什麼時候會寄出"),
        ("euc_jp", "カードがまだ届いていません"),
        ("iso2022_jp", "カードがまだ届いていません"),
        ("koi8-r", "Не могу войти в аккаунт, деньги списали дважды"),
        ("cp866", "Не могу войти в аккаунт, деньги списали дважды"),
        ("cp874", "ฉันยังไม่ได้รับบัตรเครดิต"),
        ("mac_roman", "Ma commande n’est pas arrivée, où est le remboursement ?"),
    ],
)
def test_older_encodings_are_told_apart(save, encoding, text):
    assert read(save("a.csv", f'id,text\n1,"{text}"\n', encoding)) == {"1": text}


ANSWERS = [(f"2026-01-0{n}", n, f"the parcel was {n} days late") for n in range(1, 7)]


@pytest.mark.parametrize(
    "below",
    [
        [("Start Date", "How do you rate us?", "What went wrong with your order?")],
        [("Started", "Your rating", "What went wrong?"), ['{"ImportId":"a"}'] * 3],
        [("", "", "Open-Ended Response")],
    ],
)
def test_a_surveys_further_header_rows_are_no_documents(save, below):
    path = save("a.csv", as_csv([("StartDate", "Q1", "Q2"), *below, *ANSWERS]))
    assert texts(path, text_columns=("Q2",)) == texts(path) == [row[2] for row in ANSWERS]
    assert account(path)["left_out"] == {"further header rows": len(below)}


@pytest.mark.parametrize("details", [("", ""), ("N/A", "N/A"), ("unknown", 3)])
def test_a_first_answer_that_lacks_its_details_is_a_document(save, details):
    rows = [("StartDate", "Q1", "Q2"), (*details, "it never came at all"), *ANSWERS]
    assert len(texts(save("a.csv", as_csv(rows)))) == 7


@pytest.mark.parametrize("last", ["Total,,12", ",Grand Total:,12", "Total,2 tickets,", "Total: 2"])
def test_a_totals_row_is_no_document(save, last):
    path = save("a.csv", f"id,text,hours\n1,Total,5\ntotal,loss of my parcel,7\n{last}\n")
    assert texts(path) == ["Total", "loss of my parcel"]
