import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = ["apps", "graph", "nodes", "formats", "memory", "storage", "models", "language", "core"]


def layers_imported(path):
    imports = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom))
    parts = (node.module.split(".") for node in imports if node.module)
    return {part[1] for part in parts if part[0] == "threadkeep" and part[1:] and part[1] in LAYERS}


def test_a_folder_imports_only_from_those_below_it():
    upward = {
        str(path.relative_to(ROOT)): above
        for rank, layer in enumerate(LAYERS)
        for path in (ROOT / layer).rglob("*.py")
        if (above := layers_imported(path) & set(LAYERS[:rank]))
    }
    del upward["core/__init__.py"]  # it hands on the public names
    assert upward == {}


def sources(*layers):
    return [path for layer in layers for path in (ROOT / layer).rglob("*.py")]


def test_nothing_imports_langgraphs_internals():
    assert [path.name for path in sources(*LAYERS) if "langgraph._internal" in path.read_text(encoding="utf-8")] == []


def test_nothing_outside_memory_touches_a_private_member_of_a_memory():
    outside = sources(*(layer for layer in LAYERS if layer != "memory"))
    assert [path.name for path in outside if re.search(r"memory\._[a-z]", path.read_text(encoding="utf-8"))] == []
