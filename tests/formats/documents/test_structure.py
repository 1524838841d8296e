"""Headings, tables, lists and code, and the formats that are cited by sheet, slide or chapter."""

import json
import zipfile
from email.message import EmailMessage
from io import BytesIO

import docx
import openpyxl
import pptx
import pytest
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml
from reportlab.pdfgen.canvas import Canvas
from talk import say

from threadkeep import Memory, build_graph
from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.reading import read_text

ROWS = [["plot", "rent"], *([f"Plot no. {n}. North", str(n * 3)] for n in range(300))]


def document(content, name):
    if hasattr(content, "save"):
        content.save(saved := BytesIO())
        content = saved.getvalue()
    return read_text(content.encode() if isinstance(content, str) else content, name)


def read(content, name):
    return [(*each.parents, each.place, each.text) for each in document(content, name).passages]


def zipped(files):
    with zipfile.ZipFile(saved := BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return saved.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.title = "Plots"
    for row in [["Our garden"], [], *ROWS]:
        book.active.append(row)
    return book


def word_table():
    word = docx.Document()
    table = word.add_table(0, 2)
    for row in ROWS:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return word


@pytest.mark.parametrize(
    ("name", "content", "header"),
    [
        ("a.csv", lambda: "Our garden;\n\n" + "\n".join(map(";".join, ROWS)), "plot;rent\n"),
        ("two.csv", lambda: "Land,Land\n" + "\n".join(map(",".join, ROWS)), "Land,Land\nplot,rent\n"),
        ("a.md", lambda: "plot|rent\n-|-\n" + "\n".join(map("|".join, ROWS[1:])), "plot|rent\n-|-\n"),
        ("a.html", lambda: "<table>" + "".join(f"<tr><td>{a}<td>{b}" for a, b in ROWS), "plot | rent\n\n"),
        ("a.docx", word_table, "plot | rent\n\n"),
        ("a.xlsx", workbook, "plot | rent\n\n"),
    ],
)
def test_later_rows_come_whole_and_with_their_header(name, content, header):
    passages = read(content(), name)
    assert all(text.startswith(f"{header}Plot no.") for _, text in passages[1:])
    assert (len(passages) > 5, sum(text.count("North") for _, text in passages)) == (True, 300)
    assert passages[-1][0] == ("sheet Plots" if name == "a.xlsx" else None)


def test_merged_cells_fill_their_places_within_a_limit(monkeypatch):
    page = "<table><tr><td rowspan=2>Mon<td colspan=2>Shut<td>1<tr><td><ul><li>Clay<li>Wool</ul><td>9<td>2</table>"
    assert read(page, "a.html") == [(None, "Mon | Shut | Shut | 1\n\nMon | Clay Wool | 9 | 2")]
    monkeypatch.setattr(limits, "TABLE_CELLS", 7)
    with pytest.raises(FormatError, match="over 7 cells"):
        read(page, "a.html")


def test_word_numbers_its_lists_and_takes_outline_levels_for_headings():
    word = docx.Document()
    word.add_heading("Rules")
    word.add_paragraph("Fire")._p.get_or_add_pPr().append(parse_xml(f'<w:outlineLvl {nsdecls("w")} w:val="1"/>'))
    for text in ("No coal.", "No oil."):
        word.add_paragraph(text, style="List Number")
    assert read(word, "a.docx")[1] == ("Rules", "Fire", "Fire\n\n1. No coal.\n\n2. No oil.")


def test_a_passage_is_found_and_cited_by_its_path_and_code_keeps_its_comments(sqlite_db):
    flats = "".join(
        f"# Apartment {flat}\n## Rent\nIt is {rent} a month.\n" for flat, rent in zip("ABC", "789", strict=True)
    )
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.learn("wp", document(flats + "# Queue\nDrain the queue:\n```\n# rm -rf queue\n```", "a.md"))
        assert [memory.search("wp", f"the rent of Apartment {flat}")[0].parents for flat in "BC"] == [
            ("Apartment B",),
            ("Apartment C",),
        ]
        assert 'a.md, Apartment B > Rent: "## Rent\\nIt is 8' in memory.context("wp", "the rent of Apartment B").text
        assert "# rm -rf queue" in say(build_graph(memory), "How do I drain the queue?")


def test_markdown_drops_embedded_pictures_and_reopens_a_code_block():
    assert read(f"![Map](data:image/png;base64,{'Ab+/' * 9000}) Go.", "a.md") == [
        (None, "![Map](data:image/png;base64,…) Go.")
    ]
    assert {text[:12] for _, text in read("```sh\n" + "# stop it\n" * 300 + "```", "a.md")} == {"```sh\n# stop"}


@pytest.mark.parametrize("count", [1, 12])
def test_a_pdfs_text_that_is_drawn_twice_is_read_once(count):
    canvas = Canvas(drawn := BytesIO())
    for shift in (0, 0.3):
        for line in range(count):
            canvas.drawString(50 + shift, 700 - 14 * line, f"Due: {line}88")
    canvas.save()
    assert read(drawn.getvalue(), "a.pdf") == [("page 1", "\n".join(f"Due: {line}88" for line in range(count)))]


def test_slides_keep_their_numbers_notes_and_exponents():
    deck = pptx.Presentation()
    slide = [deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2)][1]
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Up to 10", "Pause."
    exponent = slide.shapes.title.text_frame.paragraphs[0].add_run()
    exponent.text = "3"
    exponent._r.get_or_add_rPr().set("baseline", "30000")
    assert read(deck, "a.pptx") == read(deck, "standard input") == [("slide 2", "Up to 10³\n\nPause.")]


def test_rtf_and_odt_keep_exponents():
    assert read(r"{\rtf1\ansi {\b Gr\'fcn} 10{\super 3} H\sub 2\nosupersub O}", "a.rtf") == [(None, "Grün 10³ H₂O")]
    spaces = " ".join(
        f'xmlns:{n[0]}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "style")
    )
    content = f"""<o:document-content {spaces}><o:automatic-styles><s:style s:name="T" s:family="text">
        <s:text-properties s:text-position="super 58%"/></s:style></o:automatic-styles><o:body><o:text>
        <t:p>10<t:span t:style-name="T">3</t:span></t:p></o:text></o:body></o:document-content>"""
    odt = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})
    assert read(odt, "a.odt") == [(None, "10³")]


def test_a_book_is_read_in_its_order_unless_it_is_locked():
    files = {
        "META-INF/container.xml": '<c><rootfile full-path="b/book.opf"/></c>',
        "b/book.opf": '<p><item id="a" href="a%20a.html"/><item id="z" href="z.html"/><itemref idref="z"/>'
        '<itemref idref="a"/></p>',
        "b/s.css": "span.up { vertical-align: super }",
        "b/z.html": '<title>z</title><h1>Bees</h1>10<span class="up">3</span>',
        "b/a a.html": "<p>Thanks.",
    }
    assert read(zipped(files), "a.epub") == [("Bees", "Bees\n\n10³"), ("part 2", "Thanks.")]
    with pytest.raises(FormatError, match="DRM"):
        read(zipped(files | {"META-INF/encryption.xml": '<e><CipherReference URI="b/z.html"/></e>'}), "a.epub")


def test_mail_is_cited_by_its_subject():
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Tür", "a@example.org"
    mail.set_content("<p>Grün.", subtype="html", charset="latin-1", cte="base64")
    mail.add_attachment(b"\0", "image", "png", filename="door.png")
    expected = [("Tür", "Tür\n\nFrom: a@example.org\n\nGrün.\n\nAttached: door.png")]
    assert read(bytes(mail), "a.eml") == expected
    assert read((b"From a@example.org Sat May  2 10:00:00 2026\n" + bytes(mail)) * 2, "a.mbox") == expected * 2


def test_a_notebook_gives_text_code_and_output_but_no_pictures():
    code = {
        "cell_type": "code",
        "source": ["# sum\n", "1+1"],
        "outputs": [{"data": {"text/plain": "2", "image/png": "AA"}}],
    }
    cells = json.dumps({"cells": [{"cell_type": "markdown", "source": "# Sums"}, code]})
    assert read(cells, "a.ipynb") == [("Sums", "# Sums\n\n```\n# sum\n1+1\n```\n\n```output\n2\n```")]


@pytest.mark.parametrize("kind", ["xlsx", "pptx", "odt", "rtf", "epub", "eml", "ipynb"])
def test_a_damaged_file_is_refused_by_name(kind):
    with pytest.raises(FormatError, match=rf"a\.{kind}: it is (damaged|not an email)"):
        read(b"PK\x03\x04 cut", f"a.{kind}")
