"""python: engines, --against, and engines from other packages."""

import os

import pytest

ADD = "op: Add\ninputs: [[1, 2], [10, 20]]\ngolden: [11, 22]\n"


@pytest.fixture
def kernel(write):
    return lambda source, name="kernels.py": f"python:{write('import numpy as np, vxcheck' + chr(10) + source, name)}"


@pytest.mark.parametrize(
    ("body", "status", "kind"),
    [
        ("return a + b", "pass", None),
        ("return (a + b,)", "pass", None),
        ("return (a + b).astype('>f4')", "pass", None),
        ("return (a + b).astype(float)", "fail", None),
        ("return a + b, a", "fail", None),
        ("return 'text'", "fail", None),
        ("pass", "fail", "missing"),
        ("a += b; return a", "fail", "input_modified"),
        ("raise NotImplementedError", "unsupported", None),
        ("raise vxcheck.Rejected('no')", "fail", "rejected"),
        ("raise ValueError('boom')", "error", None),
        ("raise SystemExit(0)", "error", None),
    ],
)
def test_what_a_function_may_do(check, kernel, body, status, kind):
    result = check(ADD, kernel(f"def Add(a, b): {body}"))["case"]
    assert result.status == status
    assert kind is None or result.findings[0].kind == kind


def test_an_attribute_is_never_dropped(check, kernel):
    spec = "op: Softmax\nattrs: {axis: $axis}\nmatrix: {axis: [null, 0]}\ninputs: [[0, 0]]\ngolden: [0.5, 0.5]"
    results = check(spec, kernel("def Softmax(x): return np.exp(x) / np.exp(x).sum()"))
    assert [result.status for result in results.values()] == ["pass", "unsupported"]
    assert "axis" in results["case[axis=0]"].reason


def test_a_user_gets_the_declared_op_and_its_lowering_only_when_asked(check, kernel):
    spec = "op: timvx.Div\nattrs: {scale: 0.5}\ninputs: [[8], [2]]\ngolden: [2]"
    onnx_only = kernel("Div, Mul = (lambda a, b: a / b), (lambda a, b: a * b)")
    assert check(spec, onnx_only)["case"].status == "unsupported"
    lowered = check(spec, onnx_only, lower=True)["case"]
    assert (lowered.status, lowered.lowered) == ("pass", True)
    assert check(spec, kernel("def timvx_Div(a, b, scale): return a / b * scale", "own.py"))["case"].status == "pass"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("raise vxcheck.Rejected", "pass"),
        ("raise NotImplementedError", "unsupported"),
        ("return a", "fail"),
        ("1 / 0", "error"),
    ],
)
def test_only_a_refusal_meets_rejected(check, kernel, body, status):
    spec = "op: Add\ninputs: [[1, 2], [1, 2, 3]]\ngolden: rejected"
    assert check(spec, kernel(f"def Add(a, b): {body}"))["case"].status == status


@pytest.mark.parametrize("op", ["Add", "custom.Mine"])
def test_against_compares_two_engines(check, kernel, op):
    spec = f"op: {op}\ninputs: [[1, 2], [10, 20]]\ngolden: reference"
    name = op.replace(".", "_")
    simulator, board = (kernel(f"def {name}(a, b): return a + b + 1", file) for file in ("simulator.py", "board.py"))
    other = kernel(f"def {name}(a, b): return a + b")
    assert check(spec, board, against=simulator)["case"].status == "pass"
    assert check(spec, other, against=simulator)["case"].status == "fail"
    assert check(spec, simulator, against=simulator)["case"].status == "unchecked"


def test_saved_goldens_of_another_engine_are_judged_again(cli, write, kernel):
    write("op: Add\ninputs: [[1, 2], [10, 20]]\ngolden: reference")
    simulator, board = (kernel("def Add(a, b): return a + b + 1", file) for file in ("simulator.py", "board.py"))
    assert cli("run", "-e", board, "--against", simulator, "--save", "saved").code == 0
    assert cli("diff", "saved").statuses == {"case": "pass"}


def test_a_wrong_shape_stays_a_failure_when_saved(cli, write, kernel):
    write(ADD)
    assert cli("run", "-e", kernel("def Add(a, b): return (a + b)[None]"), "--save", "saved").code == 1
    assert cli("diff", "saved").statuses == {"case": "fail"}


def test_the_starters_pass_and_overwrite_nothing(cli, tmp_path):
    assert cli("init", "spec").code == cli("run").code == cli("init", "python", "mine").code == 0
    assert cli("run", "mine/specs", "-e", "python:mine/kernels.py").report["summary"] == {"pass": 5}
    (tmp_path / "mine/kernels.py").write_text("mine")
    assert cli("init", "python", "mine").code == 2
    assert (tmp_path / "mine/kernels.py").read_text() == "mine"


@pytest.mark.parametrize("engine", ["python:absent.py", "python:broken.py", "lib:absent.so", "exec:absent", "onnx"])
def test_an_engine_that_cannot_load_is_bad_usage(cli, write, engine):
    write(ADD)
    write("import os\nos.absent", "broken.py")
    ran = cli("run", "-e", engine)
    assert ran.code == 2 and "error: " in ran.output


def test_an_engine_from_an_entry_point(cli, write, tmp_path):
    write(ADD)
    write("Name: board\nVersion: 1\n", "site/board-1.dist-info/METADATA")
    write("[vxcheck.engines]\nboard = board:Board\n", "site/board-1.dist-info/entry_points.txt")
    source = """
        from vxcheck.engines.base import Engine
        class Board(Engine):
            version = "7"
            def prepare(self, graph):
                return lambda inputs: [sum(tensor.data for tensor in inputs.values())]
        """
    write(source, "site/board.py")
    ran = cli("run", "-e", "board", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert (ran.code, ran.report["engines"]) == (0, {"board": "7"})
