"""Each setting of a profile lets in what it names, and no more; and `probe` finds it."""

import textwrap

import pytest

from vxcheck.errors import InputError
from vxcheck.spec import profile as profiles

PRELUDE = """
import numpy as np
F = np.float32
def cut(x, bits): return (np.ascontiguousarray(x, F).view("u4") >> bits << bits).view(F)
def flushed(x): return np.where(np.abs(x) < 2.0**-126, 0, x).astype(x.dtype)
def off(y, count): return (y + count * np.spacing(np.abs(y).astype(F)).astype("d")).astype(F)
def normal(x): return x.astype(F) / np.sqrt(np.mean(x.astype(F) ** 2, -1, keepdims=True) + F(1e-5))
def total(a, b, input_quant, output_quant):
    (qa, qb), qy = input_quant, output_quant[0]
    if not (qa and qb and qy and a.dtype == np.int8): raise NotImplementedError
    return (a.astype(int) @ b.astype(int)) * (qa.scale[0] * qb.scale[0] / qy.scale[0])
def pooled(x, pick):
    windows = x.reshape(-1, 2)
    return windows.max(1).reshape(1, 1, -1), (np.arange(0, x.size, 2) + pick(windows)).reshape(1, 1, -1)
"""


def case(op, *inputs, golden="reference", more=""):
    return f"op: {op}\ninputs: [{', '.join(inputs)}]\ngolden: {golden}\n{more}"


def normal(shape, dtype="float32"):
    return f"{{dtype: {dtype}, shape: {shape}, random: normal}}"


def product(dtype, length=300):
    return case("MatMul", normal([24, length], dtype), normal([length, 24], dtype))


CODES = "{{dtype: int8, shape: {}, quant: {{scale: 0.5}}, random: {{low: -5, high: 5}}}}"
QUANTISED = case(
    "MatMul", CODES.format([9, 3]), CODES.format([3, 9]), golden="{dtype: int8, quant: {scale: 0.5}, data: reference}"
)
ROUNDS = "def MatMul(a, b, *, input_quant, output_quant): return np.clip({}, -128, 127).astype('i1')"
EVEN, UP = (
    ROUNDS.format(f.format("total(a, b, input_quant, output_quant)")) for f in ("np.rint({})", "({} + 0.5) // 1")
)
NORM = case("RMSNormalization", normal([9, 64], "bfloat16"), normal([64], "bfloat16"))
STORED = "def RMSNormalization(x, w): return (normal(x).astype(x.dtype).astype(F) * w.astype(F)).astype(x.dtype)"
WIDE = "def RMSNormalization(x, w): return (normal(x) * w.astype(F)).astype(x.dtype)"
NEAREST = "def MatMul(a, b): return (a.astype(F) @ b.astype(F)).astype(a.dtype)"
TRUNCATES = "def MatMul(a, b): return cut(a.astype(F) @ b.astype(F), 16).astype(a.dtype)"
MAXIMUM = case("ReduceMax", "[[1, nan, 3], [4, 5, nan]]", "[1]")
REDUCES = "def ReduceMax(x, axes): return {}.reduce(x, 1, keepdims=True)"
TIE = case(
    "MaxPool", "[[[1, 1, 2, 2]]]", golden="[reference, reference]", more="attrs: {kernel_shape: [2], strides: [2]}"
)
POOLS = "def MaxPool(x, **attrs): return pooled(x, lambda w: {})"
EXP, SUBNORMAL = case("Exp", normal([500])), case("Mul", "[1.0e-39, 1.0e-30, 2]", "[1.0e+9, 1.0e-9, 3]")
PARTS = """def MatMul(a, b):
    parts = [(x.astype(F) @ y.astype(F)).astype(a.dtype) for x, y in zip(np.split(a, {0}, 1), np.split(b, {0}))]
    return {1}.astype(a.dtype)"""

# A rule, a case, a kernel that only the rule lets in, and one that it still keeps out.
SHORTCUTS = [
    ("operands: tf32", product("float32"), "def MatMul(a, b): return cut(a, 13) @ cut(b, 13)",
     "def MatMul(a, b): return cut(a, 16) @ cut(b, 16)"),
    ("accumulator: float16", product("float16"),
     "def MatMul(a, b): return np.add.accumulate(a[:, None] * b.T, -1)[..., -1]",
     "def MatMul(a, b): return np.add.accumulate(a[:, None] * b.T, -1)[..., -1] * np.float16(1.01)"),
    ("partial_sums: narrow", product("float16"), PARTS.format(3, "sum(p.astype(F) for p in parts)"),
     PARTS.format(100, "sum(parts)")),
    ("store: truncate", product("bfloat16"), TRUNCATES, NEAREST),
    ("store: either", product("bfloat16"), TRUNCATES, TRUNCATES.replace("16)", "17)")),
    ("subnormals: flush", SUBNORMAL, "def Mul(a, b): return flushed(flushed(a) * b)",
     "def Mul(a, b): return a * b * 2"),
    ("ulp: 16", EXP, "def Exp(x): return off(np.exp(x.astype('d')), 15.4)",
     "def Exp(x): return off(np.exp(x.astype('d')), 16.6)"),
    ("abs: 1.0e-4", EXP, "def Exp(x): return np.exp(x) + F(9e-5)", "def Exp(x): return np.exp(x) + F(1.2e-4)"),
    ("rounding: floor", QUANTISED.replace("0.5}, data", "2}, data"), UP.replace(" + 0.5", ""), EVEN),
    ("nan: ignore", case("Relu", "[nan, 2]"), "def Relu(x): return np.fmax(x, 0)",
     "def Relu(x): return np.maximum(x, 0)"),
    ("nan: any", case("Relu", "[nan, 2]"), "def Relu(x): return F([-9, 2])", "def Relu(x): return F([0, 3])"),
    ("tolerance: {rel: 0.01}", EXP, "def Exp(x): return np.exp(x) * F(1.009)",
     "def Exp(x): return np.exp(x) * F(1.011)"),
]  # fmt: skip
# A rule, a case, and two kernels that the default accepts, of which the rule keeps only the first.
HABITS = [
    ("intermediates: narrow", NORM, STORED, WIDE),
    ("intermediates: wide", NORM, WIDE, STORED),
    ("rounding: half_even", QUANTISED, EVEN, UP),
    ("rounding: half_up", QUANTISED, UP, EVEN),
    ("subnormals: keep", SUBNORMAL, "def Mul(a, b): return a * b", "def Mul(a, b): return flushed(a * b)"),
    ("ulp: 1", EXP, "def Exp(x): return off(np.exp(x.astype('d')), 0)",
     "def Exp(x): return off(np.exp(x.astype('d')), 2)"),
    ("nan: propagate", MAXIMUM, REDUCES.format("np.maximum"), REDUCES.format("np.fmax")),
    ("nan: ignore", MAXIMUM, REDUCES.format("np.fmax"), REDUCES.format("np.maximum")),
    ("ties: first", TIE, POOLS.format("0"), POOLS.format("np.array([0, 1])")),
    ("ties: last", TIE, POOLS.format("1"), POOLS.format("0")),
]  # fmt: skip


@pytest.fixture
def status(check, write):
    def status_of(spec, kernel, rule=None):
        profile = profiles.load(write(f"rules: [{{{rule}}}]", "profile.yaml") if rule else "default")
        engine = f"python:{write(PRELUDE + kernel, f'k{abs(hash(kernel))}.py')}"
        return check(spec, engine, profile=profile, explain=False)["case"].status

    return status_of


@pytest.mark.parametrize(("rule", "spec", "allowed", "worse"), SHORTCUTS, ids=[row[0] for row in SHORTCUTS])
def test_a_shortcut_needs_its_rule_which_allows_no_more(status, rule, spec, allowed, worse):
    assert [status(spec, allowed), status(spec, allowed, rule), status(spec, worse, rule)] == ["fail", "pass", "fail"]


@pytest.mark.parametrize(("rule", "spec", "own", "other"), HABITS, ids=[row[0] for row in HABITS])
def test_a_stated_habit_fails_a_kernel_that_changes_it(status, rule, spec, own, other):
    found = [status(spec, kernel, each) for each in (None, rule) for kernel in (own, other)]
    assert found == ["pass", "pass", "pass", "fail"]


def test_a_rule_covers_its_ops_and_dtypes_and_the_steps_of_a_dialect(status):
    kernel = TRUNCATES + "\ntimvx_Matmul = MatMul"
    for op, rule, expected in (
        ("MatMul", "ops: Conv", "fail"),
        ("MatMul", "dtypes: float16", "fail"),
        ("MatMul", "ops: 'Mat*', dtypes: [bfloat16]", "pass"),
        ("timvx.Matmul", "ops: 'timvx.*'", "pass"),
    ):
        assert status(product("bfloat16").replace("MatMul", op), kernel, f"{rule}, store: truncate") == expected


def test_a_float8_product_keeps_its_rule_through_a_cast(status):
    spec = f"""
        graph:
          - {{op: Cast, attrs: {{to: float32}}, inputs: [a], outputs: [x]}}
          - {{op: Cast, attrs: {{to: float32}}, inputs: [b], outputs: [w]}}
          - {{op: MatMul, inputs: [x, w], outputs: [y]}}
        inputs: {{a: {normal([16, 256], "float8_e4m3fn")}, b: {normal([256, 16], "float8_e4m3fn")}}}
        golden: {{y: reference}}
        """
    kernel = textwrap.dedent("""
        def Cast(x, to): return x.astype(F)
        def MatMul(a, b):
            y = F(0)
            for start in range(0, 256, 32):
                y = cut(y + a[:, start : start + 32] @ b[start : start + 32], {})
            return y
        """)
    rule = "ops: MatMul, dtypes: float8_e4m3fn, accumulator: float22"
    found = [
        status(spec, kernel.format(10)),
        status(spec, kernel.format(10), rule),
        status(spec, kernel.format(16), rule),
    ]
    assert found == ["fail", "pass", "fail"]


def test_a_golden_from_another_engine_stands_under_any_profile(status):
    rounded = case(
        "Add", "{dtype: bfloat16, data: [1]}", "{dtype: bfloat16, data: [0.005859375]}", golden="[1.0078125]"
    )
    assert status(rounded, "def Add(a, b): return a", "store: truncate") == "pass"
    polynomial = case("Sigmoid", "[-20, 0]", golden="[0, 0.5]")
    assert status(polynomial, "def Sigmoid(x): return 1 / (1 + np.exp(-x))") == "pass"
    assert status(polynomial, "def Sigmoid(x): return F([0, 0.5])") == "fail"


@pytest.mark.parametrize("name", profiles.shipped())
def test_a_shipped_profile_is_written_and_read_back_whole(name, write):
    from vxcheck.spec.yaml_output import flow

    profile = profiles.load(name)
    again = profiles.load(write(flow(profiles.plain(profile)), "copy.yaml"))
    assert (again.clauses, again.over_read) == (profile.clauses, profile.over_read)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rules:\n  - {ops: Cnov, winograd: true}", "p.yaml:2: 'Cnov' names no op"),
        ("rules:\n  - ops: Exp\n    upl: 3", "p.yaml:3"),
        ("rules:\n  - {ops: Exp}", "sets nothing"),
        ("rules:\n  - {store: chop}", "store cannot be"),
        ("rules:\n  - {ulp: -1}", "0 or more"),
        ("rules:\n  - {operands: int8}", "give a float type"),
        ("extends: ./p.yaml", "in a circle"),
        ("vxcheck: 2", "upgrade vxcheck"),
        ("- 1", "a profile is a mapping"),
    ],
)
def test_a_bad_profile_names_its_line_and_remedy(write, text, words):
    with pytest.raises(InputError) as caught:
        profiles.load(write(text, "p.yaml"))
    assert words in "\n".join(map(str, caught.value.each()))


def test_probe_names_what_a_kernel_does_and_never_a_fault(cli, write, tmp_path):
    only = "\ndef only(x):\n    if x.dtype.name != 'bfloat16': raise NotImplementedError\n"
    kernels = [kernel.replace("return", "only(x); return") for kernel in (STORED, REDUCES.format("np.fmax"))]
    gain = "def Gemm(a, b, c=0): only(a); return ((a.astype(F) @ b.astype(F) + c) * F(1.004)).astype(a.dtype)"
    reduces = kernels.pop().replace("x, 1,", "x, int(axes[0]),")
    write("\n".join([PRELUDE, only, *kernels, reduces, UP, gain]), "k.py")
    ran = cli("probe", "-e", "python:k.py", "-o", "p.yaml", "-j1")
    assert ran.code == 1 and "no named behaviour explains" in ran.output.splitlines()[-1]
    found = {clause.ops: dict(clause.settings) for clause in profiles.load(tmp_path / "p.yaml").clauses}
    assert found == {
        ("RMSNormalization",): {"intermediates": "narrow"},
        ("ReduceMax",): {"nan": "ignore"},
        ("MatMul",): {"rounding": "half_up"},
    }
    assert all("# " in line for line in (tmp_path / "p.yaml").read_text().splitlines() if line.startswith("  - "))
    assert cli("probe", "-e", "python:k.py", "-o", "k.py").code == 2 and "def only" in (tmp_path / "k.py").read_text()
