"""Text dumps, as programs, people and spreadsheets write them."""

import numpy as np
import pytest

from vxcheck import formats
from vxcheck.errors import InputError
from vxcheck.tensor import dtypes


@pytest.fixture
def read(tmp_path):
    def read(text, dtype=None, shape=None, suffix="txt"):
        path = tmp_path / f"a.{suffix}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return formats.read(path, dtype=dtype and dtypes.named(dtype), shape=shape)

    return read


ROWS = [
    "1\n-2\n3\n4\n", "1,-2,3,4\n", "1;-2\n3;4\n", "1 -2 3\n4\n", "1\t-2\n3\t4\n", "1, -2,\n3, 4,\n", "1,-2\r\n3,4\r\n",
    "1\r-2\r3\r4\r", "\n 1   -2\n\n 3    4  \n\n", "1,-2,,\n,,,\n3,4,,\n", '"1","-2"\n"3","4"\n', "+1 \u22122 03 4.0\n",
    "1 -2 # 9\n// 9\n3 4\n", "1. -2.000000 3e0 0.4E+01\n", "1.0f, -2.f, 3u, 0x4,\n",
    "[1, -2]\n[3, 4]\n", "1,-2\n3,4,\n", "\t1\t-2\t3\t4\n", "1,\n-2\n3,\n4,\n",
]  # fmt: skip


@pytest.mark.parametrize("text", ROWS)
@pytest.mark.parametrize("dtype", ["float32", "int8", None])
@pytest.mark.parametrize("copies", [1, 600])
def test_spellings_of_the_same_values(read, text, dtype, copies):
    assert read(text * copies, dtype, (copies, 4)).tolist() == [[1, -2, 3, 4]] * copies


@pytest.mark.parametrize("lead", ["\ufeff", "a,b\n", "Output of layer 3\n\n", "# 1 2\n# x\n", "Größe;Höhe\n"])
def test_what_may_precede_the_values(read, lead):
    assert read(lead + "1,2\n3,4").tolist() == [[1, 2], [3, 4]]


def test_a_skipped_header_is_reported(tmp_path):
    (tmp_path / "a.csv").write_text("\nx,y\n1,2\n")
    notes = []
    formats.find(tmp_path / "a.csv").load(formats.Request(note=notes.append))
    assert notes == ["skipped line 2, a header: 'x,y'"]


@pytest.mark.parametrize(
    "show", [str, repr, lambda x: str(x.tolist()), lambda x: f"tensor({x.tolist()}, device='cuda:0')"]
)
@pytest.mark.parametrize("shape", [(1,), (40,), (2, 3), (2, 1, 30)])
def test_complete_prints_keep_their_shape(read, show, shape):
    array = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) / 4
    assert read(show(array), "float32").tolist() == array.tolist()


@pytest.mark.parametrize(
    ("text", "shape"),
    [("1\n2\n", (2,)), ("1 2", (2,)), ("1 2\n3 4\n5 6", (3, 2)), ("1 2\n3", (3,)), ("1 2\n" * 2000, (2000, 2))],
)
def test_the_shape_of_rows(read, text, shape):
    assert read(text).shape == shape


def test_special_values(read):
    got = read("1.#INF -1.#INF00 1.#QNAN -1.#IND -nan(ind) NaN -Infinity inf 0x1.8p1 1e5 0x1F", "float32")
    np.testing.assert_array_equal(got, [np.inf, -np.inf, *[np.nan] * 4, -np.inf, np.inf, 3, 1e5, 31])
    assert read("nan\n1", "float16").size == 2
    assert read("True false 1 0", "bool").tolist() == [True, False, True, False]


@pytest.mark.parametrize("copies", [1, 3000])
def test_minus_zero_and_large_integers_survive(read, copies):
    assert np.signbit(read("1\n-0\n" * copies, "float32")).tolist() == [False, True] * copies
    assert np.signbit(read("1,-0\n" * copies, "float32")).ravel().tolist() == [False, True] * copies
    assert read("9007199254740993\n1.0\n" * copies, "int64").tolist() == [2**53 + 1, 1] * copies
    assert read("9.007199254740993e15\n" * copies, "int64").tolist() == [2**53 + 1] * copies
    assert read("9007199254740993\n" * copies).tolist() == [2**53 + 1] * copies
    assert read("18446744073709551615\n1\n" * copies).tolist() == [2**64 - 1, 1] * copies


def test_a_long_file_of_integers_is_never_truncated(read):
    with pytest.raises(InputError, match=r"1\.5"):
        read("1\n" * 3000 + "1.5\n", "int32")
    assert np.isnan(read("1\n" * 3000 + "nan\n")[-1])


@pytest.mark.parametrize("form", ["%.9g", "%.18e", "%20.12e"])
def test_many_chunks_read_back_exactly(tmp_path, form):
    array = np.random.default_rng(0).normal(size=(10_000, 3)).astype(np.float32)
    np.savetxt(tmp_path / "a.txt", array, form)
    np.testing.assert_array_equal(formats.read(tmp_path / "a.txt", dtype=dtypes.FLOAT32), array, strict=True)


@pytest.mark.parametrize("separator", [",", " ", "\t", ", "])
@pytest.mark.parametrize("digits", [2, 9, 18])
def test_many_integers_read_back_exactly(tmp_path, separator, digits):
    random = np.random.default_rng(0)
    array = random.integers(1 - 10**digits, 10**digits, (2000, 3)) // 10 ** random.integers(0, digits, (2000, 3))
    np.savetxt(tmp_path / "a.txt", array, "%d", separator)
    np.testing.assert_array_equal(formats.read(tmp_path / "a.txt"), array, strict=True)


def test_bit_patterns_only_when_declared(read):
    assert read("3f800000\n0xC0000000", "float32", suffix="hex").tolist() == [1, -2]
    assert read("ff 1e", "int8", suffix="hex").tolist() == [-1, 30]
    with pytest.raises(InputError, match="not 8 bits"):
        read("1e5", "int8", suffix="hex")


@pytest.mark.parametrize(
    ("text", "dtype", "message"),
    [
        ("1\n1,,3", None, ":2: a value is missing"),
        ("1,2\n,3", None, ":2: a value is missing"),
        ("1 2".encode("utf-16"), None, "UTF-8"),
        ("1 2".encode("utf-16-le"), None, "UTF-8"),
        ("3f800000", "float32", ":1: '3f800000' is not a number.*hex"),
        ("0xFF", "int8", "bit patterns"),
        (",0,1\n0,1.5,2.5", None, "index=False"),
        ("index,value\n0,1.5", None, "index=False"),
        ("title\nheader\n1", None, ":2: 'header' is not a number"),
        ("1,2\n#DIV/0!,3", None, ":2: '#DIV/0!' is not a number"),
        ("1\n#N/A", None, ":2: '#N/A' is not a number"),
        ("1,5;2,5", None, "decimal commas"),
        ("1,5\t2,5", None, "decimal commas"),
        ('"1,5","2,5"', None, "decimal commas"),
        (str(np.arange(2000)), None, "abbreviated"),
        ("[[1, 2], [3", None, "cut short"),
        ("", None, "no numbers"),
        ("1\n1.7", "uint8", ":2: 1.7 is not representable in uint8"),
        ("256", "uint8", "256 is not representable"),
        ("nan", "int32", "nan is not representable"),
        ("9", "int4", "9 is not representable"),
        ("2", "bool", "2 is not representable"),
        ("9223372036854775808", "int64", "not representable"),
        ("70000", "float16", "not representable"),
        ("500", "float8_e4m3fn", "not representable"),
        ("inf", "float8_e4m3fn", "not representable"),
        ("1e999", "float64", "not representable"),
        ("1.25\n" * 40_000 + "oops\n", None, ":40001: 'oops'"),
        ("1.25\n" * 2000 + "1-2\n", None, ":2001: '1-2'"),
        ("1\n" * 3000 + "1-2\n", None, ":3001: '1-2'"),
        ("1,2\n" * 3000 + "1,,2\n", None, ":3001: a value is missing"),
        ("1\n" * 80_000 + "300\n", "int8", ":80001: 300"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_line_and_cause(read, text, dtype, message):
    with pytest.raises(InputError, match=message):
        read(text, dtype)


def test_an_empty_cell_between_tabs(read):
    assert read("1\t\t3").tolist() == [1, 3]
    with pytest.raises(InputError, match=":2: a value is missing"):
        read("1\t2\t3\n1\t\t3", suffix="tsv")


def test_the_count_must_fit_the_shape(read):
    with pytest.raises(InputError, match=r"printed with shape \[2, 3\], not \[3, 2\]"):
        read("[[1, 2, 3], [4, 5, 6]]", "int8", (3, 2))
    with pytest.raises(InputError, match=r"has 6 values, but shape \[3\] needs 3.*decimal commas"):
        read("1,5\n2,5\n3,5\n", "float32", (3,))
    with pytest.raises(InputError, match="first row is a header"):
        read("0,1\n1.5,2.5\n3.5,4.5\n", "float32", (2, 2))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("mem", "@00000000\n01 fe\n@00000002\n03 04\n"),
        ("mem", "@102 03 04 // later\n@100 01 FE"),
        ("mem", "/* a dump\nof four */ 01 fe /* 9 */ 03\r\n04"),
        ("memh", "// 0x00000000\n0403_fe01"),
        ("hex", "fe01\n0403"),
        ("vmem", "000000000403fe01"),
        ("hex", "00000001 fffffffe 00000003 00000004"),
        ("mem", "00000001 1111_1110 00000011 00000100"),
        ("mem", "1111111000000001 0000010000000011"),
        ("memb", "1 11111110 11 100"),
    ],
)
def test_readmem_files(read, suffix, text):
    assert read(text, "int8", (4,), suffix).tolist() == [1, -2, 3, 4]


def test_readmem_words_of_other_widths(read):
    assert read("@8000\n00 00 80 3F 00 00 00 C0", "float32", (2,), "hex").tolist() == [1, -2]
    assert read("0403fe01", "int8", None, "hex").tolist() == [1, -2, 3, 4]
    assert read("43e1", "int4", (4,), "hex").tolist() == [1, -2, 3, 4]
    assert read("00000100", "uint8", (4,), "hex").tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@0 01 02\n@8 03 04", ":2: no word is given for the addresses @2 to @7"),
        ("01 02\n@1 03 04", ":2: address @1 is written twice"),
        ("/* \n */ 01\n0x 03 04", ":3: '0x' is not a number; the value is undefined"),
        ("01 02 03", "has 3 values"),
        ("00000010 00000001 00000001 00000001", "binary or hexadecimal"),
        ("0101 0002 0003 0004", "not 8 bits"),
    ],
)
def test_readmem_errors(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "int8", (4,), "mem")


def test_indented_json(read):
    assert read("[\n  [\n    1,\n    2\n  ],\n  [\n    3,\n    4\n  ]\n]").tolist() == [[1, 2], [3, 4]]


def test_a_print_states_its_dtype(read):
    assert read("tensor([0.1001, 2.0000], device='cuda:0',\n   dtype=torch.bfloat16)").dtype.name == "bfloat16"
    assert read("tensor([0.1001], dtype=torch.bfloat16, grad_fn=<AddBackward0>)").item() == 0.10009765625
    assert read("array([1, 2], dtype=uint8)\n").dtype.name == "uint8"
    assert read("array([1, 2], dtype=uint8)\n", "float32").dtype.name == "float32"


@pytest.mark.parametrize(
    ("source", "dtype", "values"),
    [
        ("#pragma once\n#include <stdint.h>\nconst int8_t y[3] = {1, -2, 0xff,};", "int8", [1, -2, -1]),
        ("float y[2][2] __attribute__((aligned(8))) =\n{{1.f, 2e-0F}, /**/ {.5, 0}};", "float32", [[1, 2], [0.5, 0]]),
        ("alignas(16) const unsigned char y[] = { // 9\r\n 0x1f, 010, 7u };\nint y_len = 3;", "uint8", [31, 8, 7]),
        ("const float16_t y[N * 2] = {(float16_t)0.5f, (float16_t)-INFINITY};", "float16", [0.5, -np.inf]),
        ('const char *s = "int z[] = {9};";\nunsigned short int y[2] = {0};', "uint16", [0, 0]),
        ("int y[2][1] = {\n  {1},\n  {2},\n};", "int32", [[1], [2]]),
        ("const double y[] = {1e+02, 0.010};", "float64", [100, 0.01]),
    ],
)  # fmt: skip
def test_c_arrays(read, source, dtype, values):
    got = read(source, suffix="h")
    assert (got.dtype.name, got.tolist()) == (dtype, values)


@pytest.mark.parametrize(
    ("source", "suffix", "message"),
    [
        ("\nint y[3] = {1, 2};", "h", r":2: y\[3\] is given 2 values"),
        ("int y[] = {1,\nSCALE};", "h", ":2: 'SCALE' is not a number"),
        ("int y[] = {1,\n#if A\n2\n#endif\n};", "h", "directive"),
        ("int y[] = {1, 2", "h", "cut short"),
        ("int x[] = {1}; int y[] = {2};", "c", "pick one with #key: x, y"),
        ("const float y[2] = {1.5,\n2.5};", "txt", "source code"),
    ],
)
def test_c_array_errors(read, source, suffix, message):
    with pytest.raises(InputError, match=message):
        read(source, suffix=suffix)
