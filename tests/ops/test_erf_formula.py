"""Many kernels take erf from formula 7.1.26 of Abramowitz and Stegun, in float32."""

from vxcheck.spec.profile import load

KERNELS = """
    import numpy as np
    def Erf(x):
        t = 1 / (1 + np.float32(0.3275911) * np.abs(x))
        tail = np.polyval(np.float32([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0]), t)
        return np.copysign(1 - tail * np.exp(-x * x), x)
    def Gelu(x):
        return x / 2 * (1 + Erf(x * np.float32(0.5**0.5)))
    """
SPEC = """
    op: $op
    matrix:
      op: [Erf, Gelu]
      low, high: [[0.001, 0.2], [-6, -0.001], [0.2, 6]]
    inputs: [{shape: [300000], random: {low: $low, high: $high}}]
    golden: reference
    """


def test_the_formula_passes_and_a_shorter_constant_fails(check, write):
    right, wrong = write(KERNELS, "right.py"), write(KERNELS.replace("0.254829592", "0.25483195"), "wrong.py")
    assert {result.status for result in check(SPEC, f"python:{right}", profile=load("torch")).values()} == {"pass"}
    assert {
        result.status for result in check(SPEC, f"python:{wrong}", profile=load("torch"), explain=False).values()
    } == {"fail"}
