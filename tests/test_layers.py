"""Each layer imports only from those before it, and only two of them print."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "vxcheck"
LAYERS = ["tensor", "ops", "spec", "engines", "verdict", "runner", "exchange", "fuzz", "lint", "reports", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_layer(layer):
    later = set(LAYERS[LAYERS.index(layer) + 1 :])
    sources = list((PACKAGE / layer).rglob("*.py"))
    assert sources
    for path in sources:
        source = path.read_text()
        assert not later & set(re.findall(r"^ *(?:from|import) vxcheck\.(\w+)", source, re.MULTILINE)), path
        assert layer in ("reports", "cli") or not re.search(r"\bprint\(|click\.echo", source), path
