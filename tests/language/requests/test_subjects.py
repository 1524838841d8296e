import pytest

from threadkeep.language.requests.subjects import names_document, suffixes_named


@pytest.mark.parametrize(
    ("question", "name", "named"),
    [
        ("What does BUILDING.md say about Android?", "BUILDING.md", True),
        ("Is building on Android possible?", "BUILDING.md", False),
        ("What does the security policy cover?", "SECURITY.md", True),
        ("What does the PDF say about rent?", "lease.pdf", True),
        ("What does the PDF say about rent?", "lease.md", False),
    ],
)
def test_a_question_names_a_document(question, name, named):
    assert names_document(question, name) == named


def test_a_format_is_named_by_its_word():
    assert [suffixes_named(text) for text in ("the PDF", "这个pdf", "the article")] == [(".pdf",), (".pdf",), ()]
