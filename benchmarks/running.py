"""Start-up, the shipped suite, and sweeps of small cases beside pytest."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import VXCHECK, Row, in_turn, process, scratch

# A sweep as a pytest user would write it.
PYTEST_SWEEP = """
import itertools, os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np, onnxruntime, pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

OPTIONS = onnxruntime.SessionOptions()
OPTIONS.intra_op_num_threads = 1

@pytest.mark.parametrize("{names}", list(itertools.product(*{values})))
def test_op({names}):
    rng = np.random.default_rng([h, w])
    feeds = {{name: rng.uniform(-1, 1, shape).astype("f") for name, shape in zip("ab", {shapes})}}
    node = helper.make_node({op}, ["a", "b"], ["y"], **{attrs})
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape) for name, x in feeds.items()]
    graph = helper.make_graph([node], "g", inputs, [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    actual = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, feeds)[0]
    np.testing.assert_allclose(actual, ReferenceEvaluator(model).run(None, feeds)[0], rtol=1e-4, atol=1e-5)
"""
ADD_IN_C = """
#include "vxcheck.h"
int vxcheck_run(const vxc_call *c) {
    for (int64_t i = 0; i < c->outputs[0].count; i++)
        ((float *)c->outputs[0].data)[i] = ((float *)c->inputs[0].data)[i] + ((float *)c->inputs[1].data)[i];
    return 0;
}
"""


def add_sweep(folder: Path, count: int) -> Path:
    path = folder / f"add{count}.yaml"
    path.write_text(
        "op: Add\ninputs: [{shape: [$n], random: {seed: $seed}}, {shape: [$n], random: uniform}]\ngolden: reference\n"
        f"matrix: {{n: {list(range(1, 51))}, seed: {list(range(count // 50))}}}\n"
    )
    return path


class Sweep(NamedTuple):
    label: str
    op: str
    shapes: list[list[int | str]]
    attrs: dict[str, Any]
    matrix: dict[str, list[Any]]


SWEEPS = [
    Sweep(
        "Conv cases",
        "Conv",
        [[1, 3, "$h", "$w"], ["$m", 3, 3, 3]],
        {"strides": ["$stride"] * 2, "pads": ["$pad"] * 4},
        {"h": [*range(4, 14)], "w": [*range(4, 14)], "m": [*range(1, 26)], "stride": [1, 2], "pad": [0, 1]},
    ),
    Sweep(
        "cases of Add, Sub, Mul and Div",
        "$op",
        [["$h", "$w"]] * 2,
        {},
        {"op": ["Add", "Sub", "Mul", "Div"], "h": [*range(1, 51)], "w": [*range(1, 51)]},
    ),
]


def as_code(part: Any) -> str:
    """Python for a part of a spec, in which `$name` is a variable."""
    return re.sub(r'"\$(\w+)"', r"\1", json.dumps(part))


def beside_pytest(sweep: Sweep, folder: Path) -> Row:
    inputs = [{"shape": shape, "random": "uniform"} for shape in sweep.shapes]
    spec = {"op": sweep.op, "attrs": sweep.attrs, "inputs": inputs, "golden": "reference", "matrix": sweep.matrix}
    (folder / "sweep.yaml").write_text(json.dumps(spec))
    parts = {name: as_code(getattr(sweep, name)) for name in ("op", "shapes", "attrs")}
    test = PYTEST_SWEEP.format(names=",".join(sweep.matrix), values=[*sweep.matrix.values()], **parts)
    (folder / "test_sweep.py").write_text(test)
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    commands = [[*VXCHECK, "run", "sweep.yaml", "-e", "onnxruntime"], pytest, [*pytest, "-n", "auto"]]
    ours, alone, shared = (cost.seconds for cost in in_turn(commands, 3, folder))
    note = f"pytest takes {alone:.3g} s, and with xdist {shared:.3g} s"
    return Row(f"10,000 {sweep.label} on onnxruntime", ours, "the quicker pytest", min(alone, shared), note)


def rows() -> Iterator[Row]:
    with scratch() as folder:
        (folder / "one.yaml").write_text("op: Add\ninputs: [[1, 2], [3, 4]]\ngolden: [4, 6]\n")
        yield Row("`run`, one case", process([*VXCHECK, "run", folder / "one.yaml"], 9).seconds)
        yield Row("`run builtin:`", process([*VXCHECK, "run", "builtin:"], 1, cwd=folder).seconds)
        yield from (beside_pytest(sweep, folder) for sweep in SWEEPS)
        (folder / "add.py").write_text("def Add(a, b): return a + b\n")
        cost = process([*VXCHECK, "run", add_sweep(folder, 200_000), "-e", "python:add.py"], 1, cwd=folder)
        yield Row("200,000 Add cases on `python:`", cost.seconds, note=f"peak {cost.megabytes:.0f} MB")
