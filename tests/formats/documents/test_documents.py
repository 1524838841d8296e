import os
import sys
import zipfile
from io import BytesIO

import docx
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfWriter
from reportlab.pdfgen.canvas import Canvas

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents import markdown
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
        ("The night train to Wrocław is full.", "utf-8"),
        ("BMW and MZ made motorcycles in Thüringen.", "utf-8"),
        ("Düsseldorf", "cp1252"),
        pytest.param("We drove on. " * 30 + "Then came Zürich.", "cp1252", id="one umlaut"),
        ("The key is in the shed.", "utf-16-le"),
        ("Die Tür ist grün.", "utf-16-be"),
    ],
)
def test_text_is_read_as_windows_saves_it(text, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding), "notes.txt") == [(None, text)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Die Tür ist grün. Sie kostet 90 €", "utf-8"), ("蜜蜂用舞蹈指路", "utf-8"), ("The key", "utf-16")],
)
def test_text_that_was_cut_off_within_a_character_loses_only_that(text, encoding):
    assert read(text.encode(encoding)[:-1], "notes.txt") == [(None, text[:-1].strip())]


def test_a_last_letter_of_windows_1252_is_not_taken_for_half_a_character():
    assert read("We met at the café".encode("cp1252"), "notes.txt") == [(None, "We met at the café")]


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


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("<tr><th><th>May<th>June<tr><td>Rent<td><td>950<tr><td><td>", "| May | June\n\nRent | | 950"),
        ("<tr>\n<td>\n<p>Rent</p>\n</td>\n<td><div>950</div><div>a month</div>", "Rent | 950 a month"),
        ("<tr><td><h1>News</h1><p>One.</p><p>Two.</p><td>Three.", "News\n\nOne.\n\nTwo.\n\nThree."),
    ],
    ids=["empty cells", "paragraphs in cells", "a page's layout"],
)
def test_an_html_table_keeps_each_value_in_its_row_and_column(rows, text):
    assert text_of(f"<table>{rows}</table>", "a.html") == text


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


def test_a_link_in_a_folder_that_leads_nowhere_is_reported(tmp_path):
    (tmp_path / "a.md").write_text("Text.")
    (tmp_path / "b.md").symlink_to("moved.md")
    errors = []
    assert find_documents([tmp_path], errors.append) == [tmp_path / "a.md"]
    assert ["b.md: No such file" in str(error) for error in errors] == [True]


@pytest.mark.parametrize(("name", "cause"), [("missing.txt", "No such file"), ("", "no documents")])
def test_a_path_with_nothing_to_read_is_an_error(tmp_path, name, cause):
    with pytest.raises(FormatError, match=cause):
        find_documents([tmp_path / name])


def text_of(data, name):
    return "\n".join(text for _, text in read(data, name))


def test_an_accent_far_into_a_file_decides_its_encoding():
    assert text_of(("We drove on. " * 30_000 + "Zürich").encode("cp1252"), "long.txt").endswith("Zürich")


@pytest.mark.parametrize(
    ("text", "declared", "encoding"),
    [
        ("Ключ лежит в сарае.", "koi8-r", "koi8-r"),
        ("鍵は物置にあります。", "shift_jis", "shift_jis"),
        ("“Grün” kostet 5 €.", "iso-8859-1", "cp1252"),
        ("Die Tür ist grün.", "utf-8", "utf-16"),
        ("Die Tür ist grün.", "utf-16", "utf-16-le"),
        ("Die Tür ist grün.", "", "utf-8"),
    ],
)
def test_html_is_decoded_as_it_declares(text, declared, encoding):
    assert text_of(f'<meta charset="{declared}"><p>{text}'.encode(encoding), "a.html") == text


@pytest.mark.parametrize("encoding", ["utf-8", "big5"])
def test_html_goes_on_past_a_bad_byte(encoding):
    page = f'<meta charset="{encoding}"><p>花園 '.encode(encoding) + b"\xff" + " 鑰匙".encode(encoding)
    assert text_of(page, "a.html") == "花園 \ufffd 鑰匙"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("2<sup>1<b>0</b></sup> g of CO<sub>2</sub>, 10<sup>-6</sup>", "2¹⁰ g of CO₂, 10⁻⁶"),
        ("e<sup>kt</sup> on the 4<sup>th</sup><sup>[2]</sup>", "e^(kt) on the 4th[2]"),
        ('5 m<span style="vertical-align: super">2</span>', "5 m²"),
        ("<del>40</del><ins>45</ins> or <s>12</s>9", "45 or ~~12~~9"),
        ("<s><div>Monday</div><div>Friday</div></s>", "~~Monday~~\n\n~~Friday~~"),
        ('<p hidden="until-found">Folded', "Folded"),
        ("<math><mfrac> <mn>1</mn> <msup><mn>2</mn> <mn>8</mn></msup></mfrac></math>", "(1/(2⁸))"),
        ("<math><msqrt><mi>x</mi></msqrt><annotation>sqrt x</annotation></math>", "√(x)"),
    ],
)
def test_html_keeps_the_meaning_of_raised_lowered_and_struck_text(markup, text):
    assert text_of(markup, "a.html") == text


def word(xml, strict=False):
    document = docx.Document()
    document.add_heading("Notes")
    link = document.part.relate_to("https://example.org/map", RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    document.element.body.insert(1, parse_xml(f"<w:p {nsdecls('w', 'm', 'r')}>{xml.replace('LINK_ID', link)}</w:p>"))
    document.save(saved := BytesIO())
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(written := BytesIO(), "w") as target:
        for name in source.namelist():
            content = source.read(name)
            for kind in (b"wordprocessingml", b"officeDocument") if strict else ():
                content = content.replace(b"schemas.openxmlformats.org/%s/2006" % kind, b"purl.oclc.org/ooxml/" + kind)
            target.writestr(name, content)
    return written.getvalue()


def run(text, formatting=""):
    return f'<w:r><w:rPr>{formatting}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def math(tag, **parts):
    inner = "".join(
        f"<m:{name}>{part if part.startswith('<') else f'<m:r><m:t>{part}</m:t></m:r>'}</m:{name}>"
        for name, part in parts.items()
    )
    return f"<m:{tag}>{inner}</m:{tag}>"


def field(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
INSTRUCTION = '<w:r><w:instrText> HYPERLINK "https://example.org/a" </w:instrText></w:r>'


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (run("2") + run("1", UP) + run("6", UP) + run(" of H") + run("2", DOWN) + run("O"), "2¹⁶ of H₂O"),
        (run("e") + run("k", UP) + run("t", UP), "e^(kt)"),
        (run("40", "<w:strike/>") + run("45", '<w:strike w:val="0"/>') + run("x", "<w:vanish/>"), "~~40~~45"),
        (f"<m:oMath>{math('f', num='a+b', den=math('sSup', e='c', sup='2'))}</m:oMath>", "((a+b)/(c²))"),
        (f"<m:oMath>{math('rad', deg='3', e=math('d', e='x+1'))}</m:oMath>", "³√((x+1))"),
        (f"<m:oMath>{math('nary', sub='0', sup='1', e='x')}</m:oMath>", "∫₀¹ x"),
        (f'<w:hyperlink r:id="LINK_ID">{run("The map")}</w:hyperlink>', "The map (https://example.org/map)"),
        (f'<w:hyperlink w:anchor="top">{run("Up")}</w:hyperlink>', "Up"),
        (field("begin") + INSTRUCTION + field("separate") + run("See") + field("end"), "See (https://example.org/a)"),
    ],
)
def test_word_keeps_exponents_equations_and_addresses_in_both_variants(xml, text, strict):
    assert read(word(xml, strict), "a.docx") == [("Notes", f"Notes\n\n{text}")]


def test_a_pdf_form_gives_what_was_filled_in():
    canvas = Canvas(drawn := BytesIO())
    canvas.drawString(50, 700, "Claim")
    canvas.acroForm.textfield(name="f1", tooltip="Meter", value="QP-208")
    canvas.acroForm.textfield(name="empty")
    canvas.acroForm.checkbox(name="urgent", checked=True)
    canvas.acroForm.checkbox(name="paid", checked=False)
    for size in ("small", "large"):
        canvas.acroForm.radio(name="size", value=size, selected=size == "large")
    canvas.showPage()
    canvas.save()
    assert text_of(drawn.getvalue(), "a.pdf").split() == [
        "Claim",
        "Meter:",
        "QP-208",
        "urgent:",
        "Yes",
        "size:",
        "large",
    ]


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["The insur-", "ance ends."], "The insurance ends."),
        (["A long-term plan is long-", "term."], "A long-term plan is long-term."),
        (["Ein-", "und Ausgang"], "Ein- und Ausgang"),
        (["COVID-", "19 and state-of-", "the-art"], "COVID-19 and state-of-the-art"),
        (["Pages 10-", "12"], "Pages 10-\n12"),
    ],
)
def test_a_pdfs_words_are_joined_across_lines(lines, text):
    canvas = Canvas(drawn := BytesIO())
    for number, line in enumerate(lines):
        canvas.drawString(50, 700 - 14 * number, line)
    canvas.save()
    assert text_of(drawn.getvalue(), "a.pdf") == text


@pytest.mark.parametrize("turned", [0, 90])
@pytest.mark.parametrize("by_rise", [False, True], ids=["moved", "by its rise"])
@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([("10", 12, 0), ("3", 8, 4), (" l of H", 12, 0), ("2", 8, -2), ("O", 12, 0)], "10³ l of H₂O"),
        ([("e", 12, 0), ("k", 8, 4), ("t", 7, 4), (" on the 4", 12, 0), ("th", 8, 4)], "e^(kt) on the 4th"),
        ([("B", 12, 0), ("52", 8, 0)], "B52"),
        ([("Total ", 12, 0), ("52", 8, 3)], "Total 52"),
        ([("10", 12, 0), ("3", 11.5, 2)], "103"),
    ],
)
def test_a_pdfs_small_text_off_the_line_is_raised_or_lowered(runs, text, by_rise, turned):
    canvas = Canvas(drawn := BytesIO())
    canvas.translate(100, 100)
    canvas.rotate(turned)
    line, x = canvas.beginText(), 0
    for piece, size, shift in runs:
        line.setRise(shift) if by_rise else line.setTextOrigin(x, shift)
        line.setFont("Helvetica", size)
        line.textOut(piece)
        x += canvas.stringWidth(piece, "Helvetica", size)
    canvas.drawText(line)
    canvas.save()
    assert text_of(drawn.getvalue(), "a.pdf") == text


def test_a_pdf_says_which_pages_had_no_text():
    assert read_text(pdf("", "Bees fly.", "", ""), "a.pdf").pages_without_text == (1, 3, 4)


@pytest.mark.parametrize("heading", ["# {}", "{}\n==="])
def test_an_endless_heading_is_refused_without_being_parsed_whole(heading, monkeypatch):
    parsed, parse = [], markdown._INLINE.parseInline
    monkeypatch.setattr(markdown._INLINE, "parseInline", lambda text: parsed.append(text) or parse(text))
    with pytest.raises(FormatError, match="heading at line 3 has over 10,000"):
        read("Text.\n\n" + heading.format("[" * 200_000), "a.md")
    assert sum(map(len, parsed)) < 1_000


def test_a_folder_gives_tables_and_code_but_settings_only_by_name(tmp_path):
    for name in ["a.csv", "b.py", "keys.json", "node_modules/c.js"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# x,1\ny,2")
    (tmp_path / "__init__.py").touch()
    found = find_documents([tmp_path, tmp_path / "keys.json"])
    assert [path.name for path in found] == ["a.csv", "b.py", "keys.json"]
    assert {read_document(path).passages for path in found} == {(Passage("# x,1\ny,2"),)}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_stay_apart(memory, tmp_path):
    (folder := tmp_path / "old").mkdir()
    for name in (b"r\xe9sum.txt", b"r\xe8sum.txt"):
        (folder / os.fsdecode(name)).write_text(name.hex())
    for path in find_documents([folder]):
        memory.learn("ana", read_document(path))
    assert [source.rpartition("/")[2] for source in memory.documents("ana")] == [r"r\xe8sum.txt", r"r\xe9sum.txt"]
