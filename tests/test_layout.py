import ast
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
