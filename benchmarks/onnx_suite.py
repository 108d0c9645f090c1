"""ONNX's node tests on onnxruntime: imported and run by vxcheck, against onnx.backend.test under pytest."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from benchmarks.harness import VXCHECK, Row, process, scratch

# Only the node cases: the other classes download models.
_PEER = """
import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ALLOW_RELEASED_ONNX_OPSET_ONLY"] = "0"
import onnx.backend.test
import onnxruntime.backend

_all = onnx.backend.test.BackendTest(onnxruntime.backend, __name__).test_cases
OnnxBackendNodeModelTest = _all["OnnxBackendNodeModelTest"]
"""


def rows() -> Iterator[Row]:
    with scratch() as folder:
        importing = process([*VXCHECK, "import", "onnx-node", "-o", folder / "node"], repeat=1)
        (folder / "test_peer.py").write_text(_PEER)
        # Both sides exit with 1, since onnxruntime fails some of the cases.
        ours = process([*VXCHECK, "run", folder / "node", "-e", "onnxruntime"], codes=(0, 1))
        pytest = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "test_peer.py"]
        peer = process([*pytest, "-k", "_cpu and not _expanded"], codes=(0, 1), cwd=folder)
    yield Row(
        "ONNX's node tests on onnxruntime",
        ours.seconds,
        "onnx.backend.test under pytest",
        peer.seconds,
        note=f"both without the expanded cases; importing them, once, takes {importing.seconds:.1f} s",
    )
