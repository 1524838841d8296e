import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Examples that need a server or PyTorch. tests/graph/test_valkey.py runs the first kind.
NOT_HERE = "valkey", "langchain_huggingface"


def examples(page):
    found = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [example for example in found if not any(word in example for word in NOT_HERE)]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run_and_their_assertions_hold(page):
    for example in examples(page):
        exec(compile(example, page.name, "exec"), {"__name__": "example"})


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
