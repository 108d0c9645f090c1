"""What stock YAML loading gets wrong, and the errors of the format."""

import random
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vxcheck.errors import InputError, InputErrors
from vxcheck.spec.load import load
from vxcheck.spec.scalars import resolve

TAIL = "golden: reference\n"


@pytest.fixture
def tensor(write):
    return lambda text: load([write(f"op: Identity\ninputs: [{text}]\n{TAIL}")])[0].make_inputs()["input_0"]


@pytest.fixture
def errors(write):
    def messages(text):
        with pytest.raises(InputErrors) as raised:
            load([write(text)])
        assert all(error.where.line for error in raised.value.errors)
        return str(raised.value)

    return messages


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1e-5": 1e-5, "1.0e5": 1e5, "-.5": -0.5, "inf": np.inf, "-inf": -np.inf, ".Inf": np.inf, "nan": np.nan,
        "-0": -0.0, "0x1F": 31, "0X1F": 31, "0x1f": 31, "0b11110": 30, "1_000": 1000, "0.5f": 0.5, "1.f": 1.0,
        "255u": 255, "0x1.8p1": 3.0, "12:30": "12:30", "2024-13-01": "2024-13-01", "on": "on", "no": "no",
        "true": True, "010": "010", "08": "08", "1e999": "1e999",
    }.items(),
)  # fmt: skip
def test_scalars(text, value):
    assert repr(resolve(text)) == repr(value)


def test_any_printed_number_reads_back():
    rng = random.Random(0)
    for _ in range(2000):
        number = rng.choice([rng.getrandbits(64) - 2**63, rng.uniform(-1, 1) * 10.0 ** rng.randint(-300, 300)])
        assert resolve(repr(number)) == resolve(hex(number) if isinstance(number, int) else f"{number:.17E}") == number


@pytest.mark.parametrize(
    ("text", "remedy"),
    {
        "[010]": "leading zero",
        "{data: {1, 2}}": "[1, 2]",
        "{data: {{1, 2}, {3, 4}}}": "[1, 2]",
        "[1, 2 // row 0\n , 3]": "starts with #",
        "[1 2]": "comma",
        "['1']": "quotes",
        "[1, null]": "null",
        "[true]": "true",
        "[[1, 2], [3]]": "rows of 2",
        "{dtype: uint8, data: [1.7]}": "does not fit uint8",
        "{dtype: uint8, data: [256]}": "0 to 255",
        "{dtype: int4, data: [9]}": "-8 to 7",
        "{dtype: int8, data: [nan]}": "does not fit",
        "{dtype: bool, data: [2]}": "true, false",
        "{dtype: int64, data: [9007199254740993.0]}": "as an integer",
        "{dtype: float16, data: [70000]}": "not representable",
        "{dtype: float8_e4m3fn, data: [500]}": "not representable",
        "{dtype: float8_e4m3fn, data: [inf]}": "not representable",
        "{dtype: flaot32, data: [1]}": "did you mean 'float32'",
        "{shape: [3], data: [1, 2]}": "holds 3",
        "{shape: [2, 3], data: [[1, 2], [3, 4], [5, 6]]}": "nested as [3, 2]",
        "{shape: [-1], fill: 0}": "negative",
        "{shape: [100000, 100000], fill: 0}": "the limit is",
        "{shape: [2]}": "no values",
        "{shape: [2], fill: 1, iota: {}}": "fill and iota",
        "{fill: 1}": "needs a shape",
        "{dtype: uint8, shape: [300], iota: {}}": "299 does not fit",
        "{dtype: int8, shape: [3], iota: {step: 0.5}}": "0.5 does not fit",
        "{shape: [3], random: {low: 2}}": "both low and high",
        "{shape: [3], random: {kind: uniform, std: 2}}": "kind: normal",
        "{dtype: uint8, shape: [3], random: {low: -1}}": "does not fit",
        "{quant: {scale: 1}, data: [1]}": "integer dtype",
        "{dtype: int8, quant: {scale: 0}, data: [1]}": "above 0",
        "{dtype: int8, quant: {scale: 1, zero_point: 128}, data: [1]}": "does not fit",
        "{dtype: int8, quant: {scale: [1, 2]}, data: [1, 2]}": "add axis",
        "{dtype: int8, quant: {scale: [1, 2], axis: 0}, data: [1, 2, 3]}": "give 3",
        "{file: a.npz#x[0]}": "quote text",
        "{file: absent.npy}": "no such file",
        '{file: "C:\\temp\\new.bin"}': "\\temp\\new.bin",
        "[$a]": "$a is not in",
        "[${a}]": "without braces",
        "!!python/object/apply:os.getcwd []": "no YAML tags",
    }.items(),
)
def test_bad_tensors(errors, text, remedy):
    assert remedy in errors(f"op: Identity\ninputs: [{text}]\n{TAIL}")


@pytest.mark.parametrize(
    ("text", "remedy"),
    {
        "tolerance: {abs:1}": "{abs: 1}",
        "tolerance: {abs: 0,001}": "0.001",
        "tolerance: {asb: 1}": "did you mean 'abs'",
        "tolerance: {abs: -1}": "0 or more",
        "tolerance: {abs: nan}": "finite",
        "tolerance: 1e-5": "{abs: 1e-5}",
        "tolerance: exact\ntolerance: auto": "case.yaml:5: 'tolerance' is given twice, here and on line 4",
        "tolerence: exact": "did you mean 'tolerance'",
        "attrs:\n\taxis: 1": "spaces",
        "attrs: {axes: 1}": "no attribute 'axes'",
        "x-a: &a [*a]": "not inside itself",
        "x-a: " + "[" * 100 + "]" * 100: "nested over",
        "x-a: " + "[" * 50_000: "nest",
        "vxcheck: 2": "upgrade",
        "opset: 99": "not implemented",
        "skip: true": "say why",
        "lint: {zeroes: fine}": "did you mean 'zeros'",
        "matrix: {a: [1]}": "never uses 'a'",
        "name: $a\nmatrix: {a: [1], exclude: [{a: 2}]}": "never 2",
        "name: $a\nmatrix: {a: [1, 1]}": "also that of",
        "cases: [{name: a}, {name: a}]": "also that of",
        "cases: [{}]\ncases: [{}]": "here and on line 4",
        "name:\N{NO-BREAK SPACE}a\ntags: b": "no-break space",
        "cases: []": "one or more",
    }.items(),
    ids=lambda text: text[:30],
)
def test_bad_keys(errors, text, remedy):
    assert remedy in errors(f"op: Identity\ninputs: [[1]]\n{TAIL}{text}")


def test_all_errors_come_at_once_with_their_lines(cli, write):
    write("op: Add\ninputs:\n  - {dtype: uint8, data: [1,\n      300]}\n  - {shap: [1]}\nmargin: -1\ngolden: [x]")
    write("op: Ad\ngolden: reference", "specs/other.yaml")
    write("# nothing", "specs/void.yaml")
    ran = cli("run", "-e", "tourch")
    places = [line.split(": ")[1] for line in ran.output.splitlines()[1:-1]]
    assert ran.code == 2 and "did you mean 'torch'" in ran.output
    assert places == [f"specs/case.yaml:{n}" for n in (4, 5, 6, 7)] + ["specs/other.yaml:1", "specs/void.yaml:1"]


def test_an_unquoted_hash_starts_a_comment(write):
    assert load([write(f"op: Identity\ninputs: [[1]]\n{TAIL}xfail: bug #123")])[0].xfail == (("", "bug"),)


def test_values_go_straight_to_their_dtype(tensor):
    assert tensor("{dtype: int64, data: [9007199254740993, 1.0,]}").data.tolist() == [9007199254740993, 1]
    assert np.signbit(tensor("[-0,\t1]").data[0])
    assert tensor("{dtype: bfloat16, data: [1.00390625001]}").real() == 1.0078125
    names = {"i8": "int8", "u8": "uint8", "f16": "float16", "float": "float32", "UINT16": "uint16", "s16": "int16"}
    assert {name: tensor(f"{{dtype: {name}, data: 1}}").dtype.name for name in names} == names


def test_names_stay_as_written_and_merges_are_shallow(write):
    (case,) = load([write("""
        name: 1.10
        op: custom.Op
        attrs: {on: no, true: 16:9, 1: 2}
        x-base: &base {dtype: int8, quant: {scale: 1, zero_point: 5}}
        inputs: [{<<: *base, quant: {scale: 3}, data: [1]}]
        xfail: 'bug #123'
        golden: [1]
        """)])  # fmt: skip
    assert (case.id, case.graph.nodes[0].attrs) == ("case::1.10", {"on": "no", "true": "16:9", "1": 2})
    assert (case.inputs["input_0"].quant.zero_point, case.xfail) == ((0,), (("", "bug #123"),))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_line_ends_and_several_documents(tmp_path, encoding):
    one = "name: {}\r\nop: Resize\r\nattrs: {{mode: LINEAR}}\r\n\r\ninputs: [[1]]\r\ngolden: Reference\r\n---\r\n"
    path = tmp_path / "größe.yaml"
    path.write_bytes((one.format("é") + one.format("b")).encode(encoding))
    assert [case.id for case in load([path])] == ["größe::é", "größe::b"]
    path.write_bytes(one.format("é").encode("cp1252"))
    with pytest.raises(InputError, match=r"größe.yaml:1: .*UTF-8"):
        load([path])


def test_members_of_an_archive(tensor, errors, tmp_path):
    np.savez(tmp_path / "a.npz", x=np.int16([1]), y=np.uint8([2, 3]))
    assert tensor("{file: ../a.npz#y}").type == tensor("{file: ../a.npz, key: y}").type
    assert "x, y" in errors(f"op: Identity\n{TAIL}inputs:\n  - file: ../a.npz #y")


@pytest.mark.parametrize(
    "bomb",
    [
        "x-0: &a0 [1]\n" + "".join(f"x-{i + 1}: &a{i + 1} [{f'*a{i},' * 10}]\n" for i in range(9)),
        "x-0: &a0 [1]\n" + "".join(f"x-{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(5000)),
        "x-a: &a [0,1,2,3,4,5,6,7,8,9]\nname: x\nattrs: {v: [$a, $b, $c, $d, $e, $f, $g]}\n"
        "matrix: {a: *a, b: *a, c: *a, d: *a, e: *a, f: *a, g: *a}\n",
        "#" * (65 << 20),
    ],
    ids=["aliases", "depth", "sweep", "size"],
)
def test_limits_refuse_quickly(write, bomb):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    path = write(f"op: custom.Op\ninputs: [[1]]\ngolden: [1]\n{bomb}")
    done = subprocess.run(
        [sys.executable, "-m", "vxcheck", "run", path], capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "memory" not in done.stderr


def test_damaged_specs_give_only_input_errors(tmp_path):
    rng = random.Random(1)
    root = Path(__file__).parents[2]
    samples = [
        path.read_text() for path in [*root.glob("specs/first/*.yaml"), *root.glob("vxcheck/starters/*/specs/*")]
    ]
    pieces = [
        "null",
        "[]",
        "{}",
        "[[]]",
        "-1",
        "1e99",
        "nan",
        "true",
        "x",
        "$x",
        "[null]",
        "{a: 1}",
        "0",
        "''",
        "9" * 30,
        "a*",
    ]
    refused = 0
    for _ in range(1500):
        parts = re.split(r"(\[[^][{}]*\]|\{[^][{}]*\}|[-\w.$*]+)", rng.choice(samples))
        for _ in range(rng.randint(1, 2)):
            parts[rng.randrange(1, len(parts), 2)] = rng.choice([*pieces, rng.choice(parts[1::2])])
        (tmp_path / "s.yaml").write_text("".join(parts))
        try:
            load([tmp_path / "s.yaml"])
        except InputError:
            refused += 1
    assert 300 < refused < 1500
