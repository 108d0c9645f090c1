"""The engine migraphx. .ci/nightly.d/migraphx runs these with the real library."""

import pytest

from vxcheck.engines import registry
from vxcheck.errors import InputError
from vxcheck.spec.profile import load

installed = registry.BUILT_IN["migraphx"].installed
needs_library = pytest.mark.skipif(not installed, reason="MIGraphX is not installed")


@pytest.mark.skipif(installed, reason="MIGraphX is installed")
def test_a_missing_library_says_how_to_get_it():
    with pytest.raises(InputError, match="ROCm's packages"):
        registry.load("migraphx")


def test_a_library_that_does_not_load_is_an_input_error(write, tmp_path, monkeypatch):
    write("not a library", "lib/libmigraphx_c.so.3")
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(InputError, match="cannot load MIGraphX's target gpu"):
        registry.load("migraphx:gpu")
    with pytest.raises(InputError, match="one target"):
        registry.load("migraphx:ref,gpu")


@needs_library
def test_what_the_adapter_must_carry(check):
    results = check(
        """
        cases:
          - {name: strided_result, op: Transpose, inputs: [[[1, 2, 3], [4, 5, 6]]], golden: [[1, 4], [2, 5], [3, 6]]}
          - {name: broadcast_result, op: Expand, inputs: [[[1], [2]], [2, 2]], golden: [[1, 1], [2, 2]]}
          - {name: scalar, op: Neg, inputs: [2], golden: {data: -2}}
          - {name: constant_weights, op: MatMul, inputs: [[[1, 2]], {data: [[3], [4]], const: true}], golden: [[11]]}
          - {name: bfloat16, op: Abs, inputs: [{dtype: bfloat16, data: [-3]}], golden: reference}
          - {name: lowered, op: timvx.Square, inputs: [[3]], golden: [9]}
          - {name: invalid, op: Add, inputs: [[1, 2], [1, 2, 3]], golden: rejected}
        """,
        "migraphx",
    )
    assert {name: result.status for name, result in results.items()} == dict.fromkeys(results, "pass")


@needs_library
def test_gaps_are_unsupported(check):
    results = check(
        """
        cases:
          - {name: op, op: Det, inputs: [[[1]]], golden: reference}
          - {name: empty, op: Neg, inputs: [{shape: [0, 2], random: normal}], golden: reference}
          - {name: int4, op: Identity, inputs: [{dtype: int4, data: [1, 2]}], golden: reference}
        """,
        "migraphx",
    )
    assert {result.status for result in results.values()} == {"unsupported"}
    assert "Unknown operator: Det" in results["op"].reason


@pytest.mark.parametrize(
    ("profile", "code", "status"), [("migraphx", 24, "pass"), ("migraphx", 23, "fail"), ("default", 24, "fail")]
)
def test_its_profile_lets_a_float16_quotient_be_truncated(check, write, profile, code, status):
    # The quotient is 24.511, and the float16 below it is the tie 24.5.
    kernel = write(f"import numpy as np\ndef QuantizeLinear(x, scale): return np.uint8([{code}])", "k.py")
    inputs = "[{dtype: float16, data: [31.859375]}, {dtype: float16, data: 1.2998046875}]"
    spec = f"{{name: q, op: QuantizeLinear, inputs: {inputs}, golden: reference}}"
    assert check(spec, f"python:{kernel}", profile=load(profile))["q"].status == status
