"""Start-up, sweeps, large specs, exports, reports and the Python API."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import vxcheck
from benchmarks.harness import VXCHECK, Row, best, in_turn, process, scratch

# The same sweep as a pytest user would write it.
PYTEST_SWEEP = """
import itertools, os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np, onnxruntime, pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

OPTIONS = onnxruntime.SessionOptions()
OPTIONS.intra_op_num_threads = 1

@pytest.mark.parametrize("h,w,m,stride,pad", itertools.product(*{axes}))
def test_conv(h, w, m, stride, pad):
    rng = np.random.default_rng([h, w, m, stride, pad])
    shapes = {{"x": (1, 3, h, w), "k": (m, 3, 3, 3)}}
    feeds = {{name: rng.uniform(-1, 1, shape).astype("f") for name, shape in shapes.items()}}
    node = helper.make_node("Conv", ["x", "k"], ["y"], strides=[stride] * 2, pads=[pad] * 4)
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape) for name, x in feeds.items()]
    graph = helper.make_graph([node], "g", inputs, [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    actual = onnxruntime.InferenceSession(model.SerializeToString(), OPTIONS).run(None, feeds)[0]
    np.testing.assert_allclose(actual, ReferenceEvaluator(model).run(None, feeds)[0], rtol=1e-4, atol=1e-5)
"""
AXES = [list(range(4, 14)), list(range(4, 14)), list(range(1, 26)), [1, 2], [0, 1]]
ADD_IN_C = """
#include "vxcheck.h"
int vxcheck_run(const vxc_call *c) {
    for (int64_t i = 0; i < c->outputs[0].count; i++)
        ((float *)c->outputs[0].data)[i] = ((float *)c->inputs[0].data)[i] + ((float *)c->inputs[1].data)[i];
    return 0;
}
"""


def conv_sweep(folder: Path) -> Path:
    heights, widths, filters, strides, pads = AXES
    matrix = {"h": heights, "w": widths, "m": filters, "stride": strides, "pad": pads}
    (folder / "conv.yaml").write_text(
        "op: Conv\nattrs: {strides: [$stride, $stride], pads: [$pad, $pad, $pad, $pad]}\n"
        "inputs: [{shape: [1, 3, $h, $w], random: uniform}, {shape: [$m, 3, 3, 3], random: uniform}]\n"
        f"golden: reference\nmatrix: {json.dumps(matrix)}\n"
    )
    return folder / "conv.yaml"


def add_sweep(folder: Path, count: int) -> Path:
    path = folder / f"add{count}.yaml"
    path.write_text(
        "op: Add\ninputs: [{shape: [$n], random: {seed: $seed}}, {shape: [$n], random: uniform}]\ngolden: reference\n"
        f"matrix: {{n: {list(range(1, 51))}, seed: {list(range(count // 50))}}}\n"
    )
    return path


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def start_up(folder: Path) -> Iterator[Row]:
    (folder / "one.yaml").write_text("op: Add\ninputs: [[1, 2], [3, 4]]\ngolden: [4, 6]\n")
    imports = process(python("import numpy, yaml, click, rich.console"), 15).seconds
    peer = "importing numpy, yaml, click and rich"
    yield Row("`run`, one case", process([*VXCHECK, "run", folder / "one.yaml"], 15).seconds, peer, imports, 0.5)
    yield Row("`--help`", process([*VXCHECK, "--help"], 15).seconds, peer, imports)
    for command in (["ops"], ["engines"], ["init", "spec", folder / "new"]):
        yield Row(f"`{command[0]}`", process([*VXCHECK, *command]).seconds)
    yield Row("`run builtin:`", process([*VXCHECK, "run", "builtin:"]).seconds, note="the target is 10 s")
    yield Row("`lint builtin:`", process([*VXCHECK, "lint", "builtin:"], 1).seconds)


def sweeps(folder: Path) -> Iterator[Row]:
    if find_spec("onnxruntime") and find_spec("onnx"):
        (folder / "test_sweep.py").write_text(PYTEST_SWEEP.format(axes=AXES))
        pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        ours, peer = in_turn([[*VXCHECK, "run", conv_sweep(folder), "-e", "onnxruntime"], pytest], 3, folder)
        yield Row(
            "10,000 Conv cases on onnxruntime, isolated", ours, "pytest, onnx.reference, assert_allclose", peer, 5
        )
    (folder / "add.py").write_text("def Add(a, b): return a + b\n")
    for count in (10_000, 200_000):
        cost = process(
            [*VXCHECK, "run", add_sweep(folder, count), "-e", f"python:{folder}/add.py"], 3 if count < 1e5 else 1
        )
        note = f"{cost.seconds / count * 1e6:.0f} us a case; peak {cost.megabytes:.0f} MB"
        yield Row(f"{count:,} Add cases on `python:`", cost.seconds, note=note)


def engines(folder: Path) -> Iterator[Row]:
    from vxcheck.engines.registry import BUILT_IN

    c = Path(vxcheck.__file__).parent / "c"
    (folder / "add.c").write_text(ADD_IN_C)
    process(["cc", "-O2", f"-I{c}", "-shared", "-fPIC", "add.c", "-o", "add.so"], 1, cwd=folder)
    process(["cc", "-O2", f"-I{c}", "add.c", c / "vxcheck_main.c", "-o", "add"], 1, cwd=folder)
    built_in = [n for n in ("onnxruntime", "onnx-reference", "torch", "litert", "openvino") if BUILT_IN[n].installed]
    for engine in ["python:add.py", "lib:add.so", "exec:./add", *built_in]:
        count = 550 if engine == "openvino" else 4050
        few, many = (
            process([*VXCHECK, "run", add_sweep(folder, n), "-e", engine, "-j", "1"], 2, cwd=folder).seconds
            for n in (50, count)
        )
        yield Row(
            f"one more small case on `{engine}`, one worker", (many - few) / (count - 50), note=f"50 cases: {few:.2f} s"
        )


def large_spec(folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    for count in (100_000, 1_000_000):
        values = rng.normal(size=count).astype("f").reshape(-1, 10)
        lines = ",\n      ".join(", ".join(map(str, row)) for row in values)
        path = folder / f"numbers{count}.yaml"
        path.write_text(f"op: Neg\ninputs:\n  - data: [{lines}]\ngolden: {{shape: [{count}], data: any}}\n")
        loading = python(f"import yaml, numpy; yaml.load(open({str(path)!r}), yaml.CSafeLoader)")
        ours, peer = in_turn([[*VXCHECK, "run", path], loading], 2)
        target = 2 if count >= 1_000_000 else None
        yield Row(f"`run`, a spec of {count:,} numbers", ours, "only loading it, with CSafeLoader", peer, target)


def exchange(folder: Path) -> Iterator[Row]:
    spec = add_sweep(folder, 5000)
    for form in ("folders", "c", "onnx"):
        command = [*VXCHECK, "export", spec, "-o", folder / form, "--format", form]
        yield Row(f"`export --format {form}`, 5,000 cases", process(command, 1).seconds)
    process([*VXCHECK, "run", spec, "-e", "python:add.py", "--save", "saved"], 1, cwd=folder)
    yield Row("`diff DIR`, 5,000 case folders", process([*VXCHECK, "diff", folder / "saved"]).seconds)
    (folder / "frozen.yaml").write_text(spec.read_text().replace("reference", "frozen"))
    yield Row(
        "`freeze`, 5,000 cases", process([*VXCHECK, "freeze", "frozen.yaml", "-e", "python:add.py"], cwd=folder).seconds
    )


def reports(folder: Path) -> Iterator[Row]:
    (folder / "wrong.py").write_text("def Add(a, b): return a + b + (a.size == 33)\n")
    for count in (5000, 50_000):
        run = [*VXCHECK, "run", add_sweep(folder, count), "-e", "python:wrong.py", "--json", "r.json"]
        process(run, 1, (1,), folder)
        for form in ("json", "junit", "markdown", "html"):
            cost = process([*VXCHECK, "report", "r.json", f"--{form}", f"out.{form}"], 2, (1,), folder)
            size = (folder / f"out.{form}").stat().st_size / 1e6
            yield Row(f"`report --{form}`, {count:,} results, 2% failing", cost.seconds, note=f"{size:.2g} MB")


def api() -> Iterator[Row]:
    for count in (100, 10_000, 10_000_000):
        golden = np.random.default_rng(2).normal(size=count).astype("f")
        actual = np.nextafter(golden, np.float32(9))
        repeat = 3 if count > 1e6 else 300
        ours = best(lambda a=actual, g=golden: vxcheck.assert_close(a, g), repeat)
        peer = best(lambda a=actual, g=golden: np.testing.assert_allclose(a, g, rtol=1e-6), repeat)
        yield Row(
            f"`vxcheck.assert_close`, {count:,} float32", ours, "assert_allclose", peer, 2 if count > 1e6 else None
        )


def rows() -> Iterator[Row]:
    with scratch() as folder:
        for part in (start_up, sweeps, engines, large_spec, exchange, reports):
            yield from part(folder)
    yield from api()
