import re
from pathlib import Path

import pytest
from groq_server import GroqServer
from scripted import calls

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Examples that need a server or PyTorch. tests/graph/test_valkey.py runs the first kind.
NOT_HERE = "valkey", "langchain_huggingface"


def examples(page):
    found = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [example for example in found if not any(word in example for word in NOT_HERE)]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run_and_their_assertions_hold(page, model, monkeypatch):
    if page.name == "agents.md":
        model.will(calls(("find_order", {"order": "A1"})), calls(("refund", {"order": "A1"})))
    with GroqServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        for example in examples(page):
            exec(compile(example, page.name, "exec"), {"__name__": "example", "model": model})
    if page.name == "other-graphs.md":  # the middleware and the OpenAI SDK were both told where the key is
        assert "under the mat" in model.prompts[1][-2].text
        assert "under the mat" in server.requests[-1]["messages"][0]["content"]


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            titles = (
                re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if heading and path.exists() else []
            )
            if not path.exists() or (heading and heading not in [title.lower().replace(" ", "-") for title in titles]):
                broken.append((page.name, target, heading))
    assert broken == []
