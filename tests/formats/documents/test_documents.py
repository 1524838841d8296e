import zipfile
from io import BytesIO

import docx
import pytest
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter
from reportlab.pdfgen.canvas import Canvas

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.passages import cut
from threadkeep.formats.documents.reading import find_documents, read_document, read_text
from threadkeep.records import Passage


def read(data, name):
    document = read_text(data.encode() if isinstance(data, str) else data, name)
    return [(passage.place, passage.text) for passage in document.passages]


def pdf(*pages, password=None):
    canvas = Canvas(drawn := BytesIO())
    for text in pages:
        canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    writer = PdfWriter(clone_from=drawn)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(written := BytesIO())
    return written.getvalue()


@pytest.mark.parametrize(
    ("sentence", "shortest", "longest"), [("Bees dance to show the way. ", 290, 900), ("蜜蜂用舞蹈指路。", 95, 300)]
)
def test_passages_are_of_even_size_and_end_with_a_sentence(sentence, shortest, longest):
    passages = list(cut([Passage(sentence * 131)]))
    assert all(shortest <= len(each.text) <= longest and each.text.endswith(sentence.strip()) for each in passages)


def test_a_paragraphs_end_is_preferred_to_a_sentences():
    first, second = "One more. " * 50, "Two more. " * 60
    assert [each.text for each in cut([Passage(f"{first}\n\n{second}")])] == [first.strip(), second.strip()]


@given(st.lists(st.tuples(st.sampled_from(["word ", "End. ", "\n", "字", "。", "x"]), st.integers(1, 500))))
def test_cutting_loses_no_text(runs):
    text = "".join(piece * count for piece, count in runs)
    assert "".join("".join(each.text for each in cut([Passage(text)])).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Größere Bäume wachsen.\nÜber uns.", "utf-8-sig"),
        ("Größere Bäume wachsen.\nÜber uns.", "utf-16"),
        ("Größere Bäume wachsen.\nÜber uns.", "cp1252"),
        ("A reunião não é amanhã.\nÉ hoje.", "cp1252"),
        ("蜜蜂用舞蹈告诉同伴花在哪里。\n这是一种语言。", "gbk"),
    ],
)
def test_text_is_read_as_windows_saves_it(text, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding), "notes.txt") == [(None, text)]


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\r\r\n"])
def test_paragraphs_survive_every_line_ending(ending):
    assert read("a\nb\n\nc".replace("\n", ending), "notes.txt") == [(None, "a\nb\n\nc")]


def test_markdown_is_divided_at_real_headings_only():
    source = "---\ntitle: Bees\n---\n# The *hive*\n## Queens\n```\n# a comment\n```\n\nDrones\n------\nThey idle."
    assert read(source, "bees.md") == [
        (None, "---\ntitle: Bees\n---"),
        ("The hive", "# The *hive*"),
        ("Queens", "## Queens\n```\n# a comment\n```"),
        ("Drones", "Drones\n------\nThey idle."),
    ]


def test_html_gives_what_a_reader_sees():
    page = """<!DOCTYPE html><title>Bees</title><style>p {}</style><nav><a>Home</a></nav><script>track()</script>
        <h1>Bees</h1><p>Ho<b>ney</b> &amp;
        wax<!-- note --><br>for sale<p hidden>Gone<h2>Prices</h2><table><tr><td>Jar</td> <td>5</td></table>"""
    expected = [("Bees", "Bees\n\nHoney & wax\nfor sale"), ("Prices", "Prices\n\nJar | 5")]
    assert read(page, "bees.html") == read(page, "standard input") == expected


def test_html_with_thousands_of_unclosed_tags_loses_nothing():
    assert sum(text.count("bee") for _, text in read("<div><font>bee " * 5000, "old.html")) == 5000


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_names_its_pages(password):
    pages = read(pdf("Bees fly.", "", "Wasps sting.", password=password), "standard input")
    assert pages == [("page 1", "Bees fly."), ("page 3", "Wasps sting.")]


def test_word_gives_headings_tables_and_tracked_insertions():
    document = docx.Document()
    document.add_heading("Harvest")
    inserted = f"<w:ins {nsdecls('w')}><w:r><w:t>good.</w:t></w:r></w:ins>"
    document.add_paragraph("It was ")._p.append(parse_xml(inserted))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["June", "12 kg"], strict=True):
        cell.text = text
    document.add_heading("Plans", 2)
    document.save(saved := BytesIO())
    assert read(saved.getvalue(), "a.docx") == [
        ("Harvest", "Harvest\n\nIt was good.\n\nJune | 12 kg"),
        ("Plans", "Plans"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", lambda: pdf(""), "scanned"),
        ("locked.pdf", lambda: pdf("Secret", password="x"), "encrypted"),
        ("cut.pdf", lambda: pdf("Bees")[:200], "damaged"),
        ("old.doc", lambda: b"\xd0\xcf\x11\xe0", r"save it as \.docx"),
        ("renamed.docx", lambda: b"\xd0\xcf\x11\xe0", r"save it as \.docx"),
        ("cut.docx", lambda: b"PK\x03\x04", "damaged"),
        ("photo.png", lambda: b"\x89PNG", r"\.png files"),
        ("binary.txt", lambda: bytes(range(256)), "binary data"),
        ("empty.md", lambda: b"", "no text"),
        ("empty.html", lambda: b"", "no text"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name_and_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content())
    with pytest.raises(FormatError, match=f"{name}.*{cause}"):
        read_document(tmp_path / name)


@pytest.mark.parametrize("limit", ["DOCUMENT_BYTES", "MARKUP_BYTES", "DOCUMENT_CHARS"])
def test_a_document_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(FormatError, match="Split it"):
        read("More than ten letters.", "long.txt")


def test_a_word_file_that_unzips_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_BYTES", 10_000)
    with zipfile.ZipFile(saved := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 20_000)
    with pytest.raises(FormatError, match="unzips"):
        read(saved.getvalue(), "big.docx")


def test_a_folder_gives_each_visible_document_once(tmp_path):
    for name in ["b.MD", "deep/a.txt", ".git/c.txt", ".d.txt", "~$e.docx", "f.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Text.")
    assert find_documents([tmp_path, tmp_path / "deep/../b.MD"]) == [tmp_path / "b.MD", tmp_path / "deep/a.txt"]
    document = read_document(tmp_path / "deep/../b.MD")
    assert (document.name, document.source) == ("b.MD", str(tmp_path.resolve() / "b.MD"))


@pytest.mark.parametrize(("name", "cause"), [("missing.txt", "No such file"), ("", "no documents")])
def test_a_path_with_nothing_to_read_is_an_error(tmp_path, name, cause):
    with pytest.raises(FormatError, match=cause):
        find_documents([tmp_path / name])
