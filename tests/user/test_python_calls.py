"""What a Python function is given: its parameters, torch tensors and whole graphs."""

import pytest

from vxcheck.spec.load import builtin_suite

LEAKY = "op: LeakyRelu\nattrs: {alpha: 0.5}\ninputs: [[1, -2]]\ngolden: reference"
CONV = "op: Conv\nattrs: {strides: [1]}\ninputs: [[[[1]]], [[[1]]]]\ngolden: reference"
CUSTOM = "op: custom.Op\nattrs: {factor: 1}\ninputs: [[1]]\ngolden: [1]"
GRAPH = """
name: gated-relu
matrix: {alpha: [0.5]}
graph:
- {op: LeakyRelu, attrs: {alpha: $alpha}, inputs: [x], outputs: [t]}
- {op: Mul, inputs: [t, gate], outputs: [y]}
inputs: {x: [1, -2], gate: [3, 4]}
golden: reference
"""


@pytest.fixture
def run(write, check):
    def run_source(spec, source, **options):
        (result,) = check(spec, f"python:{write('import numpy as np' + chr(10) + source, 'k.py')}", **options).values()
        return result

    return run_source


@pytest.mark.parametrize(
    ("spec", "head", "status", "words"),
    [
        (LEAKY, "LeakyRelu(x, alfa=0.01)", "error", "did you mean 'alpha'"),
        (LEAKY, "LeakyRelu(x, alpha, *, input_qaunt)", "error", "did you mean 'input_quant'"),
        (LEAKY, "LeakyRelu(x, slope=0.01)", "error", "'slope' that LeakyRelu does not"),
        (LEAKY, "LeakyRelu(x, _block=8)", "unsupported", "alpha"),
        (LEAKY, "LeakyReLU(x, alpha)", "error", "there is LeakyReLU, which names no op"),
        (LEAKY, "leaky_relu(x, alpha)", "unsupported", "no function"),
        (LEAKY, "LeakyRelu8(x): pass\ndef Relu(x, _=LeakyRelu8)", "unsupported", "no function"),
        (CONV, "Conv(x, w, stride=None)", "error", "did you mean 'strides'"),
        (CONV, "Conv(x, w, bias=None, pads=None)", "unsupported", "strides"),
        (CUSTOM, "custom_Op(x, facter=1)", "error", "did you mean 'factor'"),
        (CUSTOM, "custom_Op(x, axis=1)", "unsupported", "factor"),
    ],
)
def test_a_name_that_the_op_lacks_is_a_mistake(run, spec, head, status, words):
    result = run(spec, f"def {head}: return x")
    assert result.status == status and words in result.reason


def test_a_function_that_cannot_see_scales_gets_only_its_users_quantised_cases(write, check, run):
    blind = "def Relu(x): return np.maximum(x, 0)"
    tensor = "dtype: int8, quant: {scale: 0.5, zero_point: -5}"
    spec = f"op: Relu\ninputs: [{{{tensor}, data: [-3]}}]\ngolden: {{{tensor}, data: reference}}"
    assert run(spec, blind.replace("0", "-5")).status == "pass"
    result = run(spec, blind)
    assert result.status == "fail" and "cannot see scales" in result.reason
    shipped = check(builtin_suite() / "quantisation" / "elementwise.yaml", result.engine).values()
    assert {each.status for each in shipped if each.op == "Relu"} == {"unsupported"}


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("def graph_gated_relu(x, gate, attrs): return np.maximum(x, x * attrs[0]['alpha']) * gate", "pass"),
        ("def graph_gated_relu(x, gate): return np.maximum(x, 0) * gate", "fail"),
        ("def graph_gated_relu(x): return x", "error"),
    ],
)
def test_one_function_takes_a_whole_graph(run, source, status):
    assert run(GRAPH, source).status == status


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("source", "status", "kind"),
    [
        ("def Neg(x: torch.Tensor): return x.requires_grad_().neg()", "pass", None),
        ("vxcheck_device = 'cpu'\ndef Neg(x, out): torch.neg(x, out=out)", "pass", None),
        ("def Neg(x: 'torch.Tensor'): return x.neg_()", "fail", "input_modified"),
        ("def Neg(x: torch.Tensor): return -x.as_strided(x.shape, (3, 1))", "fail", "strides"),
    ],
)
def test_a_function_may_take_and_return_torch_tensors(run, dtype, source, status, kind):
    pytest.importorskip("torch")
    spec = f"op: Neg\ninputs: [{{dtype: {dtype}, shape: [2, 3], random: normal}}]\ngolden: reference"
    result = run(spec, f"import torch\n{source}", vary=("strides", "in-place"))
    assert (result.status, next((each.kind for each in result.findings), None)) == (status, kind), result.reason


def test_the_torch_engine_takes_strided_inputs(check):
    pytest.importorskip("torch")
    assert check(GRAPH, "torch", vary=("strides",))["gated-relu[alpha=0.5]"].varied == ("strides",)
