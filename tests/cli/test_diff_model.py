"""`vxcheck diff DUMPS --model MODEL`, on what real engines compute for small networks."""

import itertools
import json
import shlex
from pathlib import Path

import dumping
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import Ran

from vxcheck.cli import vxcheck

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
LAYERS = ["/stem/Conv:0", "norm", "relu", "conv", "add", "out", "pool", "flat", "fc"]
ENDS = ["relu", "out", "fc"]
FAULTS = ["/stem/Conv:0", "conv"]
pytestmark = pytest.mark.usefixtures("in_scratch")


def saved(nodes, constants, shape=("batch", 3, 6, 5), outputs=None):
    helper, code = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [helper.make_node(op, inputs, names.split(), **attrs) for op, inputs, names, attrs in nodes]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("image", code, shape)],
        [helper.make_tensor_value_info(name, code, None) for name in outputs or nodes[-1].output],
        [onnx.numpy_helper.from_array(data, name) for name, data in constants.items()],
    )
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("vendor", 1)]
    onnx.save(model := helper.make_model(graph, opset_imports=opsets, ir_version=9), "model.onnx")
    return model


def residual():
    random = np.random.default_rng(1)
    shapes = {"w1": (4, 3, 3, 3), "gain": 4, "shift": 4, "mean": 4, "var": 4, "w2": (4, 4, 3, 3), "w3": (4, 7)}
    constants = {
        name: random.uniform(-0.4 if name != "var" else 0.5, 0.6, s).astype(np.float32) for name, s in shapes.items()
    }
    steps = [
        ("Conv", ["image", "w1"], {"pads": [1] * 4}),
        ("BatchNormalization", [LAYERS[0], "gain", "shift", "mean", "var"], {}),
        ("Relu", ["norm"], {}),
        ("Conv", ["relu", "w2"], {"pads": [1] * 4}),
        ("Add", ["conv", "relu"], {}),
        ("Relu", ["add"], {}),
        ("GlobalAveragePool", ["out"], {}),
        ("Flatten", ["pool"], {}),
        ("MatMul", ["flat", "w3"], {}),
    ]
    return saved([(op, inputs, name, attrs) for (op, inputs, attrs), name in zip(steps, LAYERS)], constants)


def dumps_of(model, names=LAYERS, faults=(), fuse=False, gain=1.05):
    return dumping.onnx_dumps(dumping.with_faults(model, faults, gain) if faults else model, None, names, fuse)


def diff(dumps, words="", model="model.onnx"):
    if not isinstance(dumps, str):
        np.savez("dumps.npz", **dumps)
        dumps = "dumps.npz"
    words = ["diff", dumps, "--model", model, *shlex.split(words), "--json", "report.json"]
    done = CliRunner().invoke(vxcheck, words, catch_exceptions=False)
    return Ran(done.exit_code, done.output, json.loads(Path("report.json").read_text()))


def failing(ran):
    return [name for name, status in ran.statuses.items() if status != "pass"]


def folder(dumps, name, write):
    for key, data in dumps.items():
        path = Path("dumps", name(key.replace("/", "_").replace(":", "_"), data))
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, data)
    return "dumps"


def test_sound_layers_pass_in_the_graphs_order():
    ran = diff(dict(sorted(dumps_of(residual()).items())))
    assert (ran.code, list(ran.statuses.items())) == (0, [(name, "pass") for name in LAYERS])


def test_every_faulty_layer_fails_and_none_that_inherits():
    ran = diff(dumps_of(residual(), faults=FAULTS))
    assert (ran.code, failing(ran)) == (1, FAULTS)
    assert [line.split()[0] for line in ran.output.splitlines() if "own fault" in line] == FAULTS
    assert "channel 1" in ran.results["conv"]["findings"][0]["text"]
    first, last = ran.results[LAYERS[0]]["layer"], ran.results["fc"]["layer"]
    assert first["own"] > 1e-3 > 1e-6 > last["own"]
    assert not first["inherited"] and last["inherited"] == pytest.approx(last["total"], rel=0.01)


def test_fused_layers_are_judged_as_one():
    ran = diff(dumps_of(model := residual(), ENDS, fuse=True))
    assert (ran.code, ran.results["relu"]["op"]) == (0, "Conv+BatchNormalization+Relu")
    assert failing(diff(dumps_of(model, ENDS, FAULTS, fuse=True))) == ["relu", "out"]
    assert diff(dumps_of(model, ["fc"], fuse=True)).code == 0
    assert diff(dumps_of(model, ["fc"], FAULTS, fuse=True)).statuses == {"fc": "fail"}


def test_a_qdq_model():
    residual()
    model = dumping.quantised("model.onnx", "model.onnx")
    every = dumping.computed(model)
    assert diff(dumps_of(model, every)).code == 0
    assert failing(diff(dumps_of(model, every, FAULTS))) == FAULTS
    ends = [name for name in every if name.endswith("_QuantizeLinear_Output")] + ["fc"]
    assert diff(dumps_of(model, ends, fuse=True)).code == 0
    dumps = dumps_of(model, every, FAULTS, gain=1.3)
    for form in ("_QuantizeLinear_Output", "_DequantizeLinear_Output"):
        assert failing(diff({n: x for n, x in dumps.items() if n.endswith(form) or n in ("image", "fc")})) == [
            name + form for name in FAULTS
        ]
        # As devices do: the quantised values, under the name of the float tensor.
        renamed = {name: dumps[name + form] for name in LAYERS[:-1] if name + form in dumps and name in dumps}
        assert failing(diff(renamed | {"image": dumps["image"], "fc": dumps["fc"]})) == FAULTS


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        (lambda key, x: f"{key}.npy", np.save, ""),
        (lambda key, x: f"Result_0/{key}.raw", lambda path, x: x.tofile(path), ""),
        (lambda key, x: f"07_Op_{key}_shape_{'_'.join(map(str, x.shape))}_float.npy", np.save, ""),
        (lambda key, x: f"{key}.txt", lambda path, x: np.savetxt(path, x.ravel(), "%.9g"), ""),
        (lambda key, x: f"{key}.npy", lambda path, x: np.save(path, x[0]), ""),
        (lambda key, x: f"{key}.bin", lambda path, x: np.moveaxis(x, 1, -1).tofile(path), "--layout nhwc"),
        (lambda key, x: f"{key}.npy", lambda path, x: np.save(path, np.moveaxis(x, 1, -1)), "--layout nhwc"),
    ],
    ids=["npy", "qualcomm", "rockchip", "text", "no batch", "raw nhwc", "nhwc"],
)
def test_vendors_names_and_layouts(name, write, words):
    ran = diff(folder(dumps_of(residual(), faults=FAULTS), name, write), words)
    assert (ran.code, failing(ran)) == (1, FAULTS), ran.output


def test_blocked_dumps_with_a_plain_input():
    def blocked(x):
        return np.pad(x, [(0, 0), (0, 4), (0, 0), (0, 0)])[:, None].transpose(0, 1, 3, 4, 2)

    dumps = dumps_of(residual(), faults=FAULTS)
    dumps |= {name: blocked(x) for name, x in dumps.items() if x.ndim == 4 and name != "image"}
    assert failing(diff(dumps, "--layout nc1hwc2")) == FAULTS


@pytest.mark.parametrize(("stored", "words"), [(np.float16, ""), (np.float32, "--dtype float16")])
def test_a_float32_model_on_a_float16_device(stored, words):
    model = residual()
    for weights in model.graph.initializer:
        rounded = onnx.numpy_helper.to_array(weights).astype(np.float16).astype(np.float32)
        weights.CopyFrom(onnx.numpy_helper.from_array(rounded, weights.name))
    dumps = {"image": dumping.onnx_inputs(model)["image"].astype(np.float16).astype(stored)}
    onnx.save(onnx.shape_inference.infer_shapes(model), "rounded.onnx")
    for given, end in itertools.pairwise(["image", *ENDS]):
        onnx.utils.extract_model("rounded.onnx", "part.onnx", [given], [end])
        wide = dumping.onnx_dumps(onnx.load("part.onnx"), {given: dumps[given].astype(np.float32)}, [end])[end]
        dumps[end] = wide.astype(np.float16).astype(stored)
    ran = diff(dumps, words)
    assert (ran.code, "judged as a float16" in ran.output) == (0, True), ran.output
    assert not words or "add --dtype float16" in diff(dumps).output
    dumps["fc"] *= 1.02
    assert failing(diff(dumps, words)) == ["fc"]


def test_a_map_names_and_quantises_a_float_models_dumps():
    saved([("Tanh", ["image"], "tanh", {}), ("Neg", ["tanh"], "neg", {})], {}, [8])
    steps = np.arange(-60, 100, 20, dtype=np.int8)
    tanh = np.rint(np.tanh(steps / 64) * 64).astype(np.int8)
    Path("map.yaml").write_text("IN_uid_1_t_0: image\nTANH_uid_2_t_0: tanh\nNEG_uid_3_t_0: neg")
    for error, failed in ((0, []), (3, ["tanh"])):
        dumps = {"IN_uid_1": steps, "TANH_uid_2": tanh + error, "NEG_uid_3": -tanh - error}
        folder(dumps, lambda key, x: f"{key}_t_0_s_8.txt", lambda path, x: np.savetxt(path, x, "%d"))
        assert failing(diff("dumps", "--map map.yaml --dtype int8 --quant fraction_bits=6")) == failed


def test_the_profile_and_the_tolerance_are_obeyed():
    dumps = dumps_of(residual(), faults=FAULTS, gain=1.001)
    assert [diff(dumps, words).code for words in ("", "--tolerance sqnr_db=50")] == [1, 0]
    assert diff(dumps, "--profile default").report["profiles"]["diff"]["name"] == "default"


def test_nothing_is_left_unjudged_in_a_pass():
    dumps = dumps_of(residual())
    without = {name: x for name, x in dumps.items() if name not in ("flat", "fc")}
    assert (failing(diff(without)), diff(without).code, diff(without, "--partial").code) == (["fc"], 1, 0)
    assert failing(diff(dumps | {"misspelt": dumps["fc"]})) == ["misspelt"]
    assert failing(diff(dumps | {"w3": np.zeros((4, 7), np.float32)})) == ["w3"]
    assert diff({"image": dumps["image"]}, "--partial").code == 3
    ran = diff({name: x for name, x in dumps.items() if name != "image"})
    assert (ran.code, "no dump is named for its input 'image'" in ran.output) == (2, True)
    assert "add --layout nhwc" in diff(dumps | {"image": dumps["image"].transpose(0, 2, 3, 1)}).output


def test_a_dump_of_no_use_fails_its_own_layer_alone():
    dumps = dumps_of(residual())
    assert failing(diff(dumps | {"conv": dumps["conv"][:, :2]})) == ["conv"]
    assert failing(diff(dumps | {"conv": dumps["conv"].astype(np.int8)})) == ["conv"]
    folder(dumps, lambda key, x: f"{key}.bin", lambda path, x: x.tofile(path))
    Path("dumps/conv.bin").write_bytes(b"cut")
    assert (failing(diff("dumps")), diff("dumps").code) == (["conv"], 2)


def test_an_op_without_a_reference_is_no_pass_and_hides_no_other():
    saved([("Mystery", ["image"], "odd", {"domain": "vendor"}), ("Neg", ["odd"], "neg", {})], {}, [4])
    dumps = {"image": np.float32([1, 2, 3, 4]), "odd": np.float32([5, 6]), "neg": np.float32([-5, -6])}
    ran = diff(dumps)
    assert (ran.code, ran.statuses) == (3, {"odd": "inconclusive", "neg": "pass"})
    assert diff(dumps, "--partial").code == 0
    assert diff(dumps | {"neg": dumps["odd"]}).statuses["neg"] == "fail"


def test_a_layer_with_two_outputs():
    saved([("Split", ["image"], "a b", {"num_outputs": 2}), ("Sub", ["a", "b"], "y", {})], {}, [4])
    dumps = {"image": np.float32([5, 7, 1, 2]), "a": np.float32([5, 9]), "y": np.float32([4, 7])}
    assert diff(dumps).statuses == {"a": "fail", "y": "pass"}
    assert diff(dumps | {"b": np.float32([1, 2])}).statuses == {"a, b": "fail", "y": "pass"}


def test_an_int8_tflite_model():
    pytest.importorskip("ai_edge_litert")
    import tflite_models

    Path("model.tflite").write_bytes(content := tflite_models.mobilenet(16, [(1, 8, 1), (2, 8, 1)], 5)[1].content())
    sound, faulty = dumping.tflite_dumps(content), dumping.tflite_dumps(content, (1, 2))
    given, *names = sound
    ran = diff(sound, model="model.tflite")
    assert (ran.code, len(ran.statuses)) == (0, len(names))
    assert failing(diff(faulty, model="model.tflite")) == names[1:3]
    ends = (given, names[2], names[-1])
    assert diff({name: sound[name] for name in ends}, model="model.tflite").code == 0
    assert failing(diff({name: faulty[name] for name in ends}, model="model.tflite")) == [names[2]]
    # Real values, as Qualcomm's tools write them, need no --quant: the model has the scales.
    scales = dumping.tflite_interpreter(content).get_tensor_details()
    scales = {key: each["quantization"] for each in scales for key in (each["name"], f"tensor_{each['index']}")}
    real = {name: (x.astype(np.float32) - scales[name][1]) * np.float32(scales[name][0]) for name, x in faulty.items()}
    folder(real, lambda key, x: f"Result_0/{key}.raw", lambda path, x: x.tofile(path))
    assert failing(diff("dumps", model="model.tflite")) == names[1:3]
