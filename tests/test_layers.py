"""Each layer imports only from those before it, no modules import each other, and only two layers print."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "vxcheck"
LAYERS = [
    *("tensor", "ir", "bounds", "reference", "ops", "formats", "spec", "engines", "verdict", "runner"),
    *("importers", "exporters", "diff", "fuzz", "lint", "probe", "reports", "torch_check", "cli"),
]


@pytest.mark.parametrize("layer", LAYERS)
def test_layer(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    sources = list((PACKAGE / layer).rglob("*.py"))
    assert sources
    for path in sources:
        source = path.read_text()
        assert not later & set(re.findall(r"^ *(?:from|import) vxcheck\.(\w+)", source, re.MULTILINE)), path
        assert layer in ("reports", "cli") or not re.search(r"\bprint\(|click\.echo", source), path


def imported(node):
    """What a module imports when it runs, at its top or inside its functions."""
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_no_import_circles():
    paths = [path for path in PACKAGE.rglob("*.py") if path.stem != "__init__"]
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in paths}
    needs = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imported(ast.parse(path.read_text()))}
        for module, path in modules.items()
    }
    assert set(graphlib.TopologicalSorter(needs).static_order()) >= set(modules)
