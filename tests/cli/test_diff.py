"""`vxcheck diff ACTUAL GOLDEN`, on files, archives and vendors' folders."""

import json
import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import Ran
from PIL import Image

from vxcheck.cli import vxcheck
from vxcheck.formats import npz

GOLDEN = np.random.default_rng(0).normal(size=(1, 3, 4, 5)).astype(np.float32)
NHWC = GOLDEN.transpose(0, 2, 3, 1)
STEPS = (np.rint(GOLDEN * 16) + 3).astype(np.int8)
QUANT = "--quant scale=0.0625,zero_point=3"
pytestmark = pytest.mark.usefixtures("in_scratch")


def diff(words):
    report = Path("report.json")
    report.unlink(missing_ok=True)
    done = CliRunner().invoke(vxcheck, ["diff", *words.split(), "--json", str(report)], catch_exceptions=False)
    return Ran(done.exit_code, done.output, json.loads(report.read_text()) if report.exists() else None)


def save(name, array, style="%.9g"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".npy"):
        np.save(name, array)
    elif name.endswith(".txt"):
        np.savetxt(name, np.ravel(array), style)
    else:
        array.tofile(name)
    return name


def spoilt(array, by=1):
    array = array.copy()
    array[0, 2, 1, 2] += by
    return array


def worst(ran):
    return ran.report["results"][0]["outputs"][0]["worst"][0]["index"]


@pytest.mark.parametrize("actual", ["a.npy", "a.bin", "a.txt"])
@pytest.mark.parametrize("golden", ["g.npy", "g.bin", "g.txt"])
@pytest.mark.parametrize("array", [GOLDEN, STEPS, GOLDEN.astype(np.float16)], ids=["float32", "int8", "float16"])
def test_any_format_against_any_other(actual, golden, array):
    options = "" if "npy" in actual + golden else f"--dtype {array.dtype} --shape 1x3x4x5"
    assert diff(f"{save(actual, array)} {save(golden, array)} {options}").code == 0
    ran = diff(f"{save(actual, spoilt(array))} {golden} {options}")
    assert (ran.code, worst(ran)) == (1, [0, 2, 1, 2])
    assert "1 of 60 differ" in ran.output


@pytest.mark.parametrize(
    ("actual", "golden", "code"),
    [
        ("1 2 3 4", "1.0,2.0\n3.0,4.0", 0),
        ("0.1", "0.100000001", 0),
        ("16777217", "16777216", 1),
        ("16777217", "16777216.0", 1),
        ("9007199254740993", "9007199254740992", 1),
        ("1e-60", "2e-60", 1),
        ("1e60", "2e60", 1),
        ("1.0000000001", "1.0000000002", 1),
        ("1 2 3", "1 2", 1),
        ("1 2 3\n4 5 6", "1 2\n3 4\n5 6", 1),
        ("", "", 2),
    ],
)
def test_text_against_text(actual, golden, code):
    Path("a.txt").write_text(actual)
    Path("g.txt").write_text(golden)
    assert diff("a.txt g.txt").code == code


def test_one_float32_printed_in_two_ways():
    for style in ("%.18e", "%.10f", "%.12g"):
        assert diff(f"{save('a.txt', GOLDEN + 9, style)} {save('g.txt', GOLDEN + 9)}").code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.bin a.bin", "give a dtype"),
        ("a.bin g.npy --dtype int8", "would fit int32, uint32, float32"),
        ("g.npy g.npy --dtype int8", "holds float32, not int8"),
        ("g.npy g.npy --shape 3,20", "has shape"),
        ("a.bin g.npy --shape 3,-1", "cannot read the shape"),
        ("a.bin g.npy --layout nhwx", "cannot read the layout"),
        ("a.bin g.npy --layout whcn", "slowest axis first"),
        ("a.bin g.npy --quant scale=0", "above 0"),
        ("a.bin g.npy --quant scale=1,zeropoint=2", "did you mean 'zero_point'"),
        ("a.bin g.npy --quant scale=1:2", "needs an axis"),
        ("a.bin g.npy --quant scale=1:2,axis=1", "2 scales"),
        ("no.npy none.npy", "2 errors"),
        ("g.npy", "give GOLDEN"),
        ("empty empty", "nothing is compared"),
    ],
)
def test_bad_input_is_not_a_mismatch(words, message):
    save("a.bin", GOLDEN), save("g.npy", GOLDEN), os.mkdir("empty")
    ran = diff(words)
    assert ran.code == 2
    assert message in ran.output


def test_types_that_numpy_does_not_name():
    halves = GOLDEN.astype(ml_dtypes.bfloat16)
    save("a.npy", halves), save("b.npy", halves.view(np.uint16)), save("g.npy", GOLDEN)
    assert diff("a.npy a.npy").code == 2
    assert diff("a.npy b.npy --dtype bf16").code == diff("b.npy b.npy --dtype bf16").code == 0
    ran = diff("a.npy g.npy --dtype bf16")
    assert (ran.code, "--cast" in ran.output) == (1, True)
    assert diff("a.npy g.npy --dtype bf16 --cast --tolerance exact").code == 0
    assert diff(f"{save('a.txt', GOLDEN.view(np.uint32), '%08x')} g.npy --hex --tolerance bitwise").code == 0


@pytest.mark.parametrize("style", ["%f", "%g", "%.4e"])
def test_too_few_printed_digits_are_named_and_the_remedy_works(style):
    save("g.npy", GOLDEN / 100)
    ran = diff(f"{save('a.txt', GOLDEN / 100, style)} g.npy")
    finding = ran.report["results"][0]["findings"][0]
    assert (ran.code, finding["kind"], "%.9g" in finding["text"]) == (1, "precision", True)
    assert diff(f"a.txt g.npy --tolerance {finding['text'].split()[-1]}").code == 0
    assert "was printed" not in diff(f"{save('a.txt', spoilt(GOLDEN / 100), style)} g.npy").output


@pytest.mark.parametrize("actual", ["a.npy", "a.bin", "a.txt"])
@pytest.mark.parametrize("shape", ["", "--shape 1,4,5,3", "--shape 1,3,4,5"])
def test_layout(actual, shape):
    save("g.npy", GOLDEN)
    assert diff(f"{save(actual, NHWC)} g.npy --layout NHWC {shape}").code == 0
    ran = diff(f"{actual} g.npy")
    assert (ran.code, "add --layout nhwc:nchw" in ran.output) == (1, True)
    assert worst(diff(f"{save(actual, spoilt(GOLDEN).transpose(0, 2, 3, 1))} g.npy --layout nhwc {shape}")) == [
        0,
        2,
        1,
        2,
    ]


def test_a_transposed_view_saved_without_copying():
    matrix = GOLDEN.reshape(6, 10)
    ran = diff(f"{save('a.npy', matrix.reshape(10, 6))} {save('g.npy', matrix.T)}")
    assert (ran.code, ran.report["results"][0]["findings"][0]["kind"]) == (1, "layout")
    assert "contiguous" in ran.output


def test_layout_of_two_raw_files_and_the_other_way_round():
    assert diff(f"{save('a.bin', NHWC)} {save('g.bin', GOLDEN)} --dtype f32 --shape 1,4,5,3 --layout nhwc").code == 0
    assert "--layout nchw:nhwc" in diff(f"{save('a.npy', GOLDEN)} {save('g.npy', NHWC)}").output
    assert diff("a.npy g.npy --layout nchw:nhwc").code == 0


@pytest.mark.parametrize("actual", ["a.npy", "a.bin", "a.txt"])
def test_integers_against_a_float_golden(actual):
    words = f"{save(actual, STEPS)} {save('g.npy', GOLDEN)} --dtype int8 {QUANT}"
    assert [diff(f"{words} --tolerance {each}").code for each in ("auto", "abs=0.0313", "abs=0.01")] == [0, 0, 1]
    save(actual, spoilt(STEPS))
    assert [diff(f"{words} --tolerance {each}").code for each in ("auto", "steps=1")] == [1, 0]


@pytest.mark.parametrize("actual", ["a.npy", "a.txt"])
@pytest.mark.parametrize("golden", [STEPS, GOLDEN], ids=["int8", "float32"])
def test_dequantised_dumps_are_counted_in_steps(actual, golden):
    real = ((STEPS - 3) / 16).astype(np.float32)
    save("g.npy", golden)
    for error, tolerance, code in [(0, "auto", 0), (1 / 16, "auto", 1), (1 / 16, "steps=1", 0), (0.01, "auto", 1)]:
        assert diff(f"{save(actual, spoilt(real, error), '%f')} g.npy {QUANT} --tolerance {tolerance}").code == code


@pytest.mark.parametrize(("real", "stored"), [(1e9, 127), (np.inf, 127), (np.nan, 3)])
def test_quantising_a_dump_hides_nothing(real, stored):
    assert diff(f"{save('a.npy', np.float32([real]))} {save('g.npy', np.int8([stored]))} {QUANT}").code == 1


def test_ties_go_either_way_and_channels_follow_the_layout():
    save("g.npy", np.float32([2.5, 2.5, 2.4]))
    assert diff(f"{save('a.npy', np.int8([2, 3, 2]))} g.npy --quant fraction_bits=0").code == 0
    assert diff(f"{save('a.npy', np.int8([2, 3, 3]))} g.npy --quant 1").code == 1
    save("a.npy", np.rint(NHWC / [0.5, 0.25, 0.125]).astype(np.int8)), save("g.npy", GOLDEN)
    assert diff("a.npy g.npy --layout nhwc --quant scale=0.5:0.25:0.125,axis=3").code == 0


def test_archives():
    np.savez("a.npz", x=GOLDEN, y=spoilt(GOLDEN), extra=GOLDEN)
    np.savez_compressed("g.npz", y=GOLDEN, x=GOLDEN, lost=GOLDEN)
    assert diff("a.npz g.npz").statuses == {"extra": "fail", "x": "pass", "y": "fail", "lost": "fail"}
    assert [diff(words).code for words in ("a.npz#x g.npz#y", "a.npz#y g.npz", "a.npz#z g.npz")] == [0, 1, 2]
    assert [diff(f"{save(name, GOLDEN)} g.npz").code for name in ("x.npy", "z.npy")] == [0, 2]


def test_folders_fail_on_tensors_without_a_partner():
    for name in ("a/same.bin", "g/same.npy", "a/deep/x.npy", "g/deep/x.npy", "g/notes.md", "a/.hidden.npy"):
        save(name, GOLDEN)
    os.symlink("..", "a/deep/loop")
    ran = diff("a g")
    assert (ran.code, ran.report["summary"], "notes.md" in ran.output) == (0, {"pass": 2}, True)
    save("a/extra.npy", GOLDEN), save("g/lost.npy", GOLDEN)
    assert diff("a g").statuses == {"deep/x.npy": "pass", "extra.npy": "fail", "same.bin": "pass", "lost.npy": "fail"}
    assert diff("a g --partial").code == 0
    assert diff("a/deep g --partial").code == 3


@pytest.mark.parametrize(("actual", "golden", "passes"), [("", "[1]", False), ("[1]", "", False), ("", "", True)])
def test_a_document_that_is_empty_on_one_side_differs(actual, golden, passes):
    for side, content in (("a", actual), ("g", golden)):
        save(f"{side}/x.npy", GOLDEN)
        Path(side, "scores.json").write_text(content)
    assert (diff("a g").code == 0) == passes


def test_a_broken_file_does_not_stop_the_rest():
    save("a/1.bin", GOLDEN[0, 0]), save("a/2.bin", GOLDEN), save("g/1.npy", GOLDEN), save("g/2.npy", GOLDEN)
    ran = diff("a g")
    assert (ran.code, ran.statuses) == (2, {"1.bin": "error", "2.bin": "pass"})


def test_loose_names_pair_only_when_unique():
    save("a/x_y.npy", GOLDEN), save("g/x-y.npy", GOLDEN), save("g/x.y.npy", GOLDEN)
    assert set(diff("a g").statuses.values()) == {"fail"}


def test_vivante_layers_go_by_uid_with_the_first_bad_one_marked():
    for name, array in (("RELU_uid_2", GOLDEN), ("CONV2D_uid_9", spoilt(GOLDEN)), ("ADD_uid_10", spoilt(GOLDEN))):
        save(f"a/{name}_t_0_s_5_4_3_1.txt", array), save(f"g/{name}_t_0.npy", GOLDEN[0])
    ran = diff("a g")
    assert [(name[:3], status) for name, status in ran.statuses.items()] == [
        ("REL", "pass"),
        ("CON", "fail"),
        ("ADD", "fail"),
    ]
    assert [line[:6] for line in ran.output.splitlines() if "first bad" in line] == ["CONV2D"]
    assert diff("a a").report["results"][0]["outputs"][0]["shape"] == [1, 3, 4, 5]


def test_qualcomm_float_and_native_dumps():
    real = ((STEPS - 3) / 16).astype(np.float32)
    save("a/Result_0/_conv1_out.raw", real), save("a/Result_0/_conv1_out_native.raw", STEPS)
    np.savez("float.npz", **{"/conv1/out": real})
    np.savez("int.npz", **{"/conv1/out": STEPS})
    floats, native = "Result_0/_conv1_out.raw", "Result_0/_conv1_out_native.raw"
    assert diff("a float.npz").statuses == {floats: "pass", native: "skip"}
    assert diff("a int.npz").statuses == {floats: "skip", native: "pass"}
    os.remove("a/Result_0/_conv1_out_native.raw")
    assert [diff(f"a int.npz {words}").code for words in ("", QUANT, f"{QUANT} --dtype int8")] == [1, 0, 0]
    assert diff("a a").code == 0


def test_rockchip_names():
    save("a/025_ConvClip_385_shape_1_3_4_5_float.npy", GOLDEN), save("g/385.npy", GOLDEN)
    save("a/003_Relu_12_shape_1_3_4_5_float.npy", GOLDEN), save("g/Relu_12.npy", GOLDEN)
    save("a/input_shape_7.bin", GOLDEN), save("g/input_shape_7.npy", GOLDEN)
    assert list(diff("a g").statuses.values()) == ["pass"] * 3


def test_a_map_pairs_converts_and_orders():
    save("a/CONV2D_uid_3_t_0_s_3_5_4_1.txt", STEPS.transpose(0, 2, 3, 1)), save("a/z.bin", GOLDEN + 0.001)
    save("a/scratch.bin", GOLDEN), save("a/plain.npy", GOLDEN), save("a/b.npy", GOLDEN)
    np.savez("g.npz", conv=GOLDEN, z=GOLDEN, plain=GOLDEN, fused=GOLDEN, **{"1.10": GOLDEN})
    Path("map.yaml").write_text(
        "z: {tolerance: {abs: 0.01}}\n"
        "CONV2D_uid_3_t_0: {golden: conv, layout: nhwc, quant: {scale: 0.0625, zero_point: 3}}\n"
        "b.npy: 1.10\nscratch: null\nfused: null\n"
    )
    ran = diff("a g.npz --map map.yaml")
    assert (ran.code, list(ran.statuses.values())) == (0, ["pass", "pass", "pass", "skip", "skip", "pass"])
    for text, message in [("z: cnov", "map.yaml:1: no golden is named 'cnov'; did you mean 'conv'"),
                          ("\nz: {layuot: nhwc}", "map.yaml:2: unknown key"), ("z: z\nz: conv", "twice"),
                          ("z conv", "YAML mapping")]:  # fmt: skip
        Path("map.yaml").write_text(text)
        ran = diff("a g.npz --map map.yaml")
        assert (ran.code, message in ran.output) == (2, True), ran.output


def test_a_picture_shows_one_wrong_pixel_of_a_large_image():
    pixels = np.zeros((300, 5000), np.uint8)
    Image.fromarray(pixels).save("g.png")
    pixels[7, 4999], pixels[0, 0] = 9, 1
    Image.fromarray(pixels).save("a.pgm")
    assert diff("a.pgm g.png --tolerance steps=1 --picture errors.png").code == 1
    drawn = np.array(Image.open("errors.png"))
    assert np.argwhere(drawn[..., 0] == 255).tolist() == [[7, drawn.shape[1] - 1]]
    assert np.argwhere(drawn[..., 2] == 180).tolist() == [[0, 0]]
    assert diff("a.pgm g.png --picture g.png").code == 2
    assert Image.open("g.png").size == (5000, 300)


def test_a_folder_of_pictures():
    for shape in [(), (7,), (1, 100, 1), (8, 8, 3), (2, 3, 4, 5)]:
        (
            save(f"a/{len(shape)}{sum(shape)}.npy", np.ones(shape)),
            save(f"g/{len(shape)}{sum(shape)}.npy", np.zeros(shape)),
        )
    assert diff("a g --picture out").code == 1
    assert len(os.listdir("out")) == 5


def test_many_files_keep_their_order():
    for index in range(450):
        save(f"a/t{index}.npy", np.int8([index == 377])), save(f"g/t{index}.npy", np.int8([0]))
    ran = diff("a g")
    assert list(ran.statuses.items()) == [(f"t{i}.npy", "fail" if i == 377 else "pass") for i in range(450)]


@pytest.mark.parametrize("actual", ["fortran.npy", "swapped.npy", "stored.npz", "packed.npz", "a.bin"])
def test_large_files_are_streamed(actual, monkeypatch):
    monkeypatch.setattr(npz, "_SPILLED_FROM", 1 << 20)
    golden = np.resize(np.arange(251, dtype=np.int16), (1, 3, 1000, 1001))
    save("g.npy", golden)
    golden[0, 2, 998, 5] += 1
    if actual.endswith("npz"):
        (np.savez if actual == "stored.npz" else np.savez_compressed)(actual, golden)
    else:
        save(
            actual, {"fortran.npy": np.asfortranarray(golden), "swapped.npy": golden.astype(">i2")}.get(actual, golden)
        )
    ran = diff(f"{actual} g.npy")
    assert (worst(ran), ran.report["results"][0]["outputs"][0]["mismatched"]) == ([0, 2, 998, 5], 1)


def test_two_files_load_no_slow_module():
    save("a.npy", GOLDEN)
    command = [sys.executable, "-X", "importtime", "-m", "vxcheck", "diff", "a.npy", "a.npy"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [name for name in ("yaml", "ml_dtypes", "vxcheck.ops.onnx", "PIL", "rich") if f" {name}" in loaded] == []


def kinds(ran):
    return [finding["kind"] for result in ran.report["results"] for finding in result["findings"]]


@pytest.mark.parametrize("name", ["conv.dat", "conv", "conv.json", "run.log", ".conv.txt"])
def test_files_on_both_sides_are_compared_whatever_their_names(name):
    save("a/input.npy", GOLDEN), save("g/input.npy", GOLDEN)
    Path("a", name).write_text("1 2"), Path("g", name).write_text("1 2")
    assert diff("a g").statuses == {"input.npy": "pass", name: "pass"}
    Path("a", name).write_text("1 3")
    assert diff("a g").statuses == diff("a g --partial").statuses == {"input.npy": "pass", name: "fail"}
    Path("map.yaml").write_text(f"{name}: null")
    assert diff("a g --map map.yaml").code == 0


def test_an_unknown_suffix_on_one_side():
    save("a/input.npy", GOLDEN), save("g/input.npy", GOLDEN), save("g/conv.dat", GOLDEN)
    save("a/._input.npy", GOLDEN), save("a/.DS_Store", GOLDEN), save("a/model.onnx", GOLDEN)
    assert diff("a g").statuses == {"input.npy": "pass", "conv.dat": "fail"}
    save("a/conv.npy", GOLDEN)
    assert diff("a g --partial").code == 2


@pytest.mark.parametrize("name", ["y.bin", "y.txt", "y.hex", "y.npy", "y.dat", "y.npz"])
def test_two_empty_files_do_not_pass(name):
    for side in "ag":
        save(f"{side}/x.npy", GOLDEN)
        np.savez(f"{side}/{name}") if name == "y.npz" else Path(side, name).touch()
    assert diff(f"a/{name} g/{name} --dtype float32").code == diff("a g --dtype float32").code == 2


def test_a_tensor_may_have_no_elements_if_its_shape_says_so():
    assert diff(f"{save('a.bin', GOLDEN[:0])} {save('g.npy', GOLDEN[:0])}").code == 0


@pytest.mark.parametrize(
    ("suffix", "word"), [("mem", "xx"), ("hex", "aX"), ("mem", "zz"), ("mem", "UU"), ("txt", "x"), ("txt", "None")]
)
def test_an_undefined_first_word_is_no_header(suffix, word):
    Path(f"a.{suffix}").write_text(f"{word}\n01\n02\n")
    for golden in (f"a.{suffix}", save("g.npy", np.int8([1, 2]))):
        ran = diff(f"a.{suffix} {golden} --dtype int8")
        assert (ran.code, f"a.{suffix}:1: '{word}' is not a number; the value is undefined" in ran.output) == (2, True)


@pytest.mark.parametrize("name", ["::error::x", " ::stop-commands::x", "a##[error]x"])
def test_a_name_starts_no_workflow_command(name, cli):
    np.savez("a.npz", **{name: GOLDEN, "y": GOLDEN})
    ran = cli("diff", "a.npz", "a.npz", "-v", env=os.environ | {"GITHUB_ACTIONS": "true"})
    assert (ran.code, name.strip() in ran.statuses or "x" in ran.statuses) == (0, True)
    assert not [line for line in ran.output.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def first_bad(ran):
    return [line.split()[0] for line in ran.output.splitlines() if "first bad" in line]


def test_first_is_said_only_when_the_order_is_known():
    golden = {"stem": GOLDEN, "layer1": GOLDEN, "fc": GOLDEN}
    actual = golden | {"layer1": GOLDEN + 1, "fc": GOLDEN + 1}
    for side, tensors in (("a", actual), ("g", golden)):
        np.savez(f"{side}.npz", **tensors)
        for place, (name, tensor) in enumerate(tensors.items()):
            save(f"{side}/{name}.npy", tensor), save(f"{side}_numbered/{place + 9}_{name}.npy", tensor)
    assert first_bad(diff("a.npz g.npz")) == first_bad(diff("a.npz g")) == ["layer1"]
    assert first_bad(diff("a g.npz")) == ["layer1.npy"]
    assert first_bad(diff("a_numbered g_numbered")) == ["10_layer1.npy"]
    ran = diff("a g")
    assert (ran.code, first_bad(ran), "order of the layers is not known" in ran.output) == (1, [], True)
    Path("map.yaml").write_text("stem: stem\nlayer1: layer1\nfc: fc")
    assert first_bad(diff("a g --map map.yaml")) == ["layer1.npy"]


def test_vivantes_internal_nodes():
    save("a/RESHAPE2_uid_4_sub_0_t_0_s_5_4_3_1.txt", GOLDEN), save("g/RESHAPE2_uid_4_sub_0_t_0.npy", GOLDEN)
    save("a/ADD_uid_4_sub_1_t_0_s_5_4_3_1.txt", GOLDEN + 1), save("g/ADD_uid_4_sub_1_t_0.npy", GOLDEN)
    assert list(diff("a g").statuses.values()) == ["pass", "fail"]


def in_blocks_of_two(array):
    """NC1HWC2, element by element, with 99 as the padding."""
    blocked = np.full((1, 2, 4, 5, 2), 99, array.dtype)
    for channel in range(3):
        blocked[:, channel // 2, :, :, channel % 2] = array[:, channel]
    return blocked


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        ("a.npy", "g.npy --layout NC1HWC2"),
        ("a.npy", "nhwc.npy --layout nc1hwc0:nhwc"),
        ("a.bin", "g.npy --layout nChw2c"),
        ("a.bin", "g.npy --layout nc1hwc2 --shape 1,2,4,5,2"),
        ("a.txt", "g.npy --layout nc2hw2"),
        ("a.bin", "g.bin --layout nchw2 --shape 1,3,4,5 --dtype float32"),
    ],
)
def test_padded_blocks(actual, words):
    save("g.npy", GOLDEN), save("g.bin", GOLDEN), save("nhwc.npy", NHWC)
    assert diff(f"{save(actual, in_blocks_of_two(GOLDEN))} {words}").code == 0
    ran = diff(f"{save(actual, in_blocks_of_two(spoilt(GOLDEN)))} {words}")
    assert worst(ran) == ([0, 1, 2, 2] if "nhwc" in words else [0, 2, 1, 2])


def test_blocks_are_named_and_must_fit():
    words = f"{save('a.npy', in_blocks_of_two(GOLDEN))} {save('g.npy', GOLDEN)}"
    assert "add --layout nc1hwc2" in diff(words).output
    assert diff(f"{words} --layout nchw4c").code == 2
    assert "nchw8c" in diff(f"{save('a.bin', in_blocks_of_two(GOLDEN))} g.npy --layout nc1hwc2").output
    rows = np.pad(GOLDEN, [(0, 0), (0, 0), (0, 0), (0, 3)])
    assert diff(f"{save('a.npy', rows)} g.npy --layout nchw8w").code == 0
    eight = np.arange(160, dtype=np.float32).reshape(1, 8, 4, 5)
    save("a.bin", np.ascontiguousarray(eight.reshape(1, 2, 4, 4, 5).transpose(0, 1, 3, 4, 2)))
    assert "add --layout nchw4c" in diff(f"a.bin {save('g.npy', eight)}").output


def test_plain_rounding_noise_points_to_the_op_and_a_bug_does_not():
    a, b = np.random.default_rng(0).normal(size=(2, 64, 64)).astype(np.float32)
    exact = (a.astype(np.float64) @ b).astype(np.float32)
    summed = np.cumsum(a[:, :, None] * b, 1)[:, -1]
    save("g.npy", exact)
    ran = diff(f"{save('a.npy', summed)} g.npy")
    assert (ran.code, kinds(ran)[0], "--op OP --input FILE" in ran.output) == (1, "rounding", True)
    for wrong in (summed * np.float32(1.001), summed + np.float32(2e-5), summed + np.eye(64, dtype="f4") / 1000):
        assert "--op OP" not in diff(f"{save('a.npy', wrong)} g.npy").output


def test_names_that_were_cut_to_fit_a_file():
    names = [f"{first};" + "model/block/BiasAdd;" * 20 + last for first, last in ("ax", "by", "cy")]
    np.savez("g.npz", **dict.fromkeys(names, GOLDEN))
    start, end, ambiguous = (part.replace("/", "_") for part in (names[1][:200], names[0][-200:], names[2][-200:]))
    save(f"a/{start}.npy", GOLDEN), save(f"a/{end}.npy", GOLDEN)
    assert diff("a g.npz").report["summary"] == {"pass": 2, "fail": 1}
    os.rename(f"a/{start}.npy", f"a/{ambiguous}.npy")
    assert diff("a g.npz").report["summary"] == {"pass": 1, "fail": 3}
