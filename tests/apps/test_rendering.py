import re
import time

import pytest

from threadkeep.apps.web.rendering import Renderer, to_html


@pytest.mark.parametrize(
    "text",
    [r"\(a^2\)", "$a^2$", r"So \[a^2\] holds", "$$a^2$$", "So:\n\\[\na^2\n- b\n=\nc\n\\]", "- So\n  $$\n  a^2\n  $$"],
)
def test_maths_is_read_in_each_usual_notation(text):
    assert "<msup><mi>a</mi><mn>2</mn></msup>" in to_html(text)


@pytest.mark.parametrize("text", ["It costs $5 or $6.", "From 5$ to 6$.", "Run main.py now."])
def test_prices_are_not_maths_and_file_names_are_not_links(text):
    assert to_html(text) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    "text",
    [
        r"\(\text{<img src=x>}\)",
        r"\(\text{&lt;img src=x&gt;}\)",
        r"\(\href{javascript:x()}{a}\)",
        r"\(\style{position:fixed}{a} \class{toast}{b}\)",
        r'\(\hspace{1"><img src=x>}\)',
        r"\(\frac{<img src=x>\)",
        '```"><img src=x>\n<img src=x>\n```',
        "```html\n<img src=x>\n```",
        "<br onclick=x>",
    ],
)
def test_neither_maths_nor_code_lets_markup_through(text):
    assert not re.search(r"<img|<[^>]*(href|style=|onclick|toast)", to_html(text))


def test_texts_that_take_too_long_get_basic_markdown_and_delay_only_once():
    doubling = "".join(rf"\newcommand{{\{'a' * (n + 1)}}}{{\{'a' * n}\{'a' * n}}}" for n in range(1, 40))
    slow = rf"**Bold** \(\newcommand{{\a}}{{x}}{doubling}\{'a' * 40}\)"
    renderer = Renderer(seconds=0.5, rest_seconds=3)
    try:
        began = time.monotonic()
        assert all(renderer.html(f"{slow} {n}").startswith("<p><strong>Bold") for n in range(60))
        assert time.monotonic() - began < 20
        time.sleep(3)
        assert "<math" in renderer.html("$a$")
    finally:
        renderer.close()
