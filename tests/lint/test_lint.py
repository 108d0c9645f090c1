"""Lint: what it names, and what it must leave alone."""

from pathlib import Path

import pytest

from vxcheck.lint import checks, suite
from vxcheck.runner.session import Placement
from vxcheck.spec.case import LINT_CHECKS
from vxcheck.spec.load import load

ROOT = Path(__file__).parents[2]
X = "{shape: [4, 9], random: normal}"
IMAGE = "{shape: [1, 2, 5, 6], random: normal}"


def spec(op, inputs, golden="reference", **keys):
    return f"op: {op}\ninputs: [{inputs}]\ngolden: {golden}\n" + "".join(f"{k}: {v}\n" for k, v in keys.items())


def added(first, second, out):
    inputs = ", ".join(f"{{dtype: int8, shape: [99], quant: {{scale: {s}}}, random: uniform}}" for s in (first, second))
    return spec("Add", inputs, f"{{dtype: int8, quant: {{scale: {out}}}, data: reference}}")


WEAK = {
    "all negative": (spec("Relu", "[-1, -2, -3]"), "zeros", "all zeros"),
    "small values": (spec("Mul", "[0.001, 0.002], 0.01", tolerance="{abs: 1e-3}"), "zeros", "tighten"),
    "below a step": (
        spec("Neg", "[0.1, -0.2]", "{dtype: uint8, quant: {scale: 8, zero_point: 9}, data: reference}"),
        "zeros",
        "zero point",
    ),
    "all positive": (spec("Relu", "[1, 2, 3]"), "copy", "input_0"),
    "symmetric": (spec("Transpose", "[[1, 2], [2, 3]]"), "copy", "input_0"),
    "custom": (spec("custom.Mine", "[1, 2]", "{data: [1, 2]}"), "copy", "input_0"),
    "no padding": (
        spec("AveragePool", IMAGE, attrs="{kernel_shape: [2, 2], count_include_pad: 1}"),
        "fault",
        "count_include_pad=1 ignored",
    ),
    "commuting": (spec("Pow", "[2, 4], [4, 2]"), "fault", "swapped"),
    "box filter": (spec("Conv", f"{IMAGE}, {{shape: [3, 2, 3, 3], fill: 1}}"), "fault", "flipped"),
    "zero bias": (spec("Gemm", f"{X}, {{shape: [9, 2], random: normal}}, [0, 0]"), "fault", "bias"),
    "hidden": (spec("Gelu", X, tolerance="{abs: 1e-3}"), "fault", "approximate=tanh"),
    "wide abs": (spec("Exp", X, tolerance="{abs: 0.01}"), "tolerance", "abs=0.01"),
    "wide rel": (spec("Exp", X, tolerance="{rel: 0.01}"), "tolerance", "rel=0.01"),
    "wide cosine": (spec("Exp", X, tolerance="{cosine: 0.99}"), "tolerance", "cosine"),
    "wide steps": (added(0.5, 0.5, 1) + "tolerance: {steps: 5}", "tolerance", "3 steps"),
    "saturated": (added(1, 0.125, 0.25), "saturation", "saturates"),
    "no tie": (added(0.0131, 0.0277, 0.0413), "ties", "half way"),
    "typo": (spec("Neg", "[1, 2]", "{data: [-1, 2]}"), "golden", "at [1] it has 2 for the reference's -2"),
    "typo, stated": (spec("Neg", "[1, 2]", "{data: [-1, 2]}", tolerance="{abs: 1e-6}"), "golden", "at [1]"),
    "wrong shape": (spec("Neg", "[1, 2]", "{data: [-1, -2, -3]}"), "golden", "shape"),
    "valid": (spec("Neg", "[1, 2]", "rejected"), "golden", "to be rejected"),
}
SOUND = {
    "plain": spec("Softmax", X, attrs="{axis: 0}"),
    "default axis": spec("Softmax", X, attrs="{axis: 1}"),
    "neutral lists": spec(
        "Conv",
        f"{IMAGE}, {{shape: [3, 2, 3, 3], random: normal}}",
        attrs="{strides: [1, 1], pads: [0, 0, 0, 0], kernel_shape: [3, 3]}",
    ),
    "commutative": spec("Add", f"{X}, {X}"),
    "copy by definition": spec("Reshape", f"{X}, [9, 4]"),
    "empty": spec("Relu", "{shape: [0, 3], fill: 1}"),
    "shape only": spec("Relu", "[1, 2]", "{shape: [2], data: any}"),
    "rejected": spec("Add", "[1, 2], [1, 2, 3]", "rejected"),
    "a few ULP": spec("Exp", X, tolerance="{rel: 1e-5}"),
    "one step": added(0.5, 0.5, 1) + "tolerance: {steps: 1}",
    "nothing to round": added(0.5, 0.5, 0.5),
    "one degenerate row": spec("Transpose", "{shape: [$n, 3], random: normal}", matrix="{n: [1, 2, 5]}"),
    "effect in one row": spec(
        "AveragePool",
        IMAGE,
        attrs="{kernel_shape: [2, 2], count_include_pad: 1, pads: [$p, 0, 0, 0]}",
        matrix="{p: [0, 1]}",
    ),
    "a golden rounded otherwise": spec("Exp", "[1, 2]", "{data: [2.718282, 7.3890557]}", tolerance="exact"),
}


@pytest.fixture
def lint(write):
    def of(text):
        cases = load([write(text)])
        weaknesses, errors = suite.lint(cases, cases, Placement(in_process=True))
        assert not errors
        return weaknesses

    return of


@pytest.mark.parametrize("name", WEAK)
def test_a_weak_case_is_named_unless_waived(lint, name):
    text, check, words = WEAK[name]
    assert any(each.check == check and words in each.text for each in lint(text))
    assert check not in [each.check for each in lint(f"{text}\nlint: {{{check}: on purpose}}")]


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_case_needs_no_waiver(lint, name):
    assert lint(SOUND[name]) == []


def test_every_check_can_be_waived():
    assert {check.__name__ for check in (*checks.ON_VALUES, checks.golden)} == set(LINT_CHECKS)


def test_a_sweep_that_is_mostly_weak_is_named_once(lint):
    (found,) = lint(spec("Relu", "{shape: [9], random: {low: $low, high: 9}}", matrix="{low: [-9, 1, 2]}"))
    assert (found.check, found.cases, found.id) == ("copy", 2, "case::case[low=1]")


def test_the_command_gives_place_remedy_and_exit_code(cli, write):
    write(
        "op: Relu\ngolden: reference\ncases:\n  - {name: good, inputs: [[1, -2]]}\n  - {name: weak, inputs: [[1, 2]]}"
    )
    ran = cli("lint")
    assert ran.code == 1 and "specs/case.yaml:5: copy: case::weak\n  a copy of input_0 would pass; choose" in ran.output
    assert cli("lint", "-k", "good")[:2] == (0, "no findings in 1 case\n")
    assert cli("lint", "-k", "neither").code == 3


def test_a_case_that_cannot_run_is_invalid(cli, write):
    write(spec("Add", "[1, 2], [1, 2, 3]"))
    write(spec("Relu", X, "frozen"), "specs/unfrozen.yaml")
    ran = cli("lint")
    assert ran.code == 2 and "specs/case.yaml:1" in ran.output and "vxcheck freeze" in ran.output


def test_the_first_specs_and_the_starters_are_clean(cli):
    ran = cli("lint", ROOT / "specs" / "first", *ROOT.glob("vxcheck/starters/*/specs"))
    assert ran.code == 0, ran.output


def test_a_profile_that_would_pass_zeros_is_named(cli, write):
    write(spec("Sigmoid", "[-6, -7.5, -9]"))
    write("rules: [{ops: Sigmoid, abs: 0.01}]", "loose.yaml")
    assert cli("lint", "specs").code == 0
    ran = cli("lint", "specs", "--profile", "loose.yaml")
    assert ran.code == 1 and "all zeros would pass" in ran.output
