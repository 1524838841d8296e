import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
DIALOGUE = """
import threadkeep
for line in "我叫wp", "我叫什么", "计算9+8", "这个结果乘3":
    state = threadkeep.build_graph("chat.db").invoke({"messages": line}, {"configurable": {"thread_id": "t"}})
    print(state["messages"][-1].content)
import graph, nodes
print(graph.MINE, nodes.MINE, threadkeep.__file__)
"""


@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")
def test_the_wheel_is_whole_and_runs_beside_a_users_own_graph_and_nodes(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for folder in FOLDERS.values():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {
        Path(*package.split("."), path.relative_to(source / folder))
        for package, folder in FOLDERS.items()
        for path in (source / folder).rglob("*.*")
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--python", sys.executable], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {Path(name) for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall(installed)
    for name in ("graph.py", "nodes.py"):
        (tmp_path / name).write_text("MINE = True")
    environment = os.environ | {"PYTHONPATH": str(installed), "PYTHONUTF8": "1"}
    lines = subprocess.check_output([sys.executable, "-c", DIALOGUE], env=environment, encoding="utf-8").splitlines()
    assert "wp" in lines[1]
    assert lines[2:] == ["计算结果：17", "计算结果：51", f"True True {installed / 'threadkeep/__init__.py'}"]


def test_a_star_import_needs_no_extra():
    program = "import sys; sys.modules['langchain'] = None; from threadkeep import *; print(Memory.__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "Memory"
