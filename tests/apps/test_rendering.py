import re
from html import unescape
from types import SimpleNamespace

import pytest

from threadkeep.apps.web import rendering
from threadkeep.apps.web.rendering import Renderer, to_html


@pytest.mark.parametrize(
    "text",
    [r"\(a^2\)", "$a^2$", r"So \[a^2\] holds", "$$a^2$$", "So:\n\\[\na^2\n- b\n=\nc\n\\]", "- So\n  $$\n  a^2\n  $$"],
)
def test_maths_is_read_in_each_usual_notation(text):
    assert "<msup><mi>a</mi><mn>2</mn></msup>" in to_html(text)


@pytest.mark.parametrize(
    "latex",
    [
        r"\begin{aligned} a &= b \\[4pt] c &= d \end{aligned}",
        r"\begin{alignedat}{2} a &= b \\ c &= d \end{alignedat}",
        r"\begin{eqnarray*} a &=& b \nonumber \\ c &=& d \label{last} \end{eqnarray*}",
        r"\begin{gathered} a = b \\ c = d \end{gathered}",
        r"a = b \\ c = d",
    ],
)
def test_a_formula_of_several_lines_keeps_them_apart(latex):
    rows = re.findall(r"<mtr>(.*?)</mtr>", to_html(f"$${latex}$$"))
    assert [re.sub(r"<.*?>", "", row) for row in rows] == ["a=b", "c=d"]


def test_a_formula_whose_lines_would_run_together_is_shown_as_code():
    assert to_html(r"$$\begin{unheard} a \\ b \end{unheard}$$").startswith("<p><code>")


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `a | b` | either |", ["a | b", "either"]),
        ("| $|x|$ | size |", ["|x|", "size"]),
        (r"| \(P(A|B)\) | given |", ["P(A|B)", "given"]),
        ("| $5 | $6 | spare |", ["$5", "$6 | spare"]),
    ],
)
def test_a_bar_drops_nothing_from_a_tables_row(row, cells):
    html = to_html(f"| a | b |\n|---|---|\n{row}")
    assert [unescape(re.sub(r"<.*?>", "", cell)) for cell in re.findall(r"<td>(.*?)</td>", html)] == cells


def test_words_in_a_formula_lose_their_escapes():
    assert "<mtext>5%</mtext>" in to_html(r"\(\text{5\%}\)")


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 or $6.",
        "From 5$ to 6$.",
        "Run main.py now.",
        "=SUM($A$1:$B$9)",
        "$HOME/$USER",
        "${A}${B} in $HOME/$(pwd)",
        "Cafe Rio ($$) or Luna ($$)",
        "Rio is $$ and Luna is $$.",
        "Rio ($), Luna ($$$)",
    ],
)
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


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**这是重点", "<strong>注意：</strong>这是重点"),
        ("读**《红楼梦》**和**“史记”**吧", "读<strong>《红楼梦》</strong>和<strong>“史记”</strong>吧"),
        ("**甲（*乙*）丙**", "<strong>甲（<em>乙</em>）丙</strong>"),
        ("长 * 宽 * 高", "长 * 宽 * 高"),
        ("a*(b)*c", "a*(b)*c"),
    ],
)
def test_emphasis_in_chinese_needs_no_spaces(text, html):
    assert to_html(text) == f"<p>{html}</p>\n"


def test_texts_that_take_too_long_get_basic_markdown_and_delay_only_once(monkeypatch):
    slow = "**Bold**\n```python\n" + "x = f(1)\n" * 20_000 + "```\n"  # no machine colours it in a microsecond
    clock, asked = SimpleNamespace(monotonic=lambda: 0), []
    monkeypatch.setattr(rendering, "time", clock)
    renderer = Renderer(seconds=1e-6, rest_seconds=3)
    ask = renderer._ask
    monkeypatch.setattr(renderer, "_ask", lambda text: asked.append(text) or ask(text))
    try:
        assert all(renderer.html(f"{slow} {n}").startswith("<p><strong>Bold") for n in range(3))
        assert len(asked) == 1
        clock.monotonic, renderer._seconds = lambda: 3, 600
        assert "<math" in renderer.html("$a$")
    finally:
        renderer.close()
