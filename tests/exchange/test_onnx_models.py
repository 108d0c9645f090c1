"""Importing .onnx models layer by layer."""

import numpy as np
import pytest

from vxcheck import formats
from vxcheck.engines import registry
from vxcheck.errors import InputError
from vxcheck.importers import recording
from vxcheck.importers.models import import_model
from vxcheck.importers.samples import Samples
from vxcheck.spec.load import load

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")
helper, FLOAT, INT64 = onnx.helper, onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
NO_ENGINE = {"engines": ["reference"]}


class Model:
    def __init__(self, opset=17, **inputs):
        """An input is its shape, or a pair of a type and a shape."""
        typed = {name: each if isinstance(each, tuple) else (FLOAT, each) for name, each in inputs.items()}
        self.inputs = [helper.make_tensor_value_info(name, *each) for name, each in typed.items()]
        self.opset, self.nodes, self.weights, self.random = opset, [], [], np.random.default_rng(0)

    def constant(self, data, dtype=np.float32):
        self.weights.append(onnx.numpy_helper.from_array(np.array(data, dtype), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, *shape):
        return self.constant(self.random.uniform(-0.5, 1, shape))

    def add(self, op, *inputs, name="", output=None, **attrs):
        self.nodes.append(helper.make_node(op, inputs, [output or f"t{len(self.nodes)}"], name, **attrs))
        return self.nodes[-1].output[0]

    def proto(self):
        outputs = [helper.make_empty_tensor_value_info(self.nodes[-1].output[0])]
        graph = helper.make_graph(self.nodes, "net", self.inputs, outputs, self.weights)
        domains = {"": self.opset} | {node.domain: 1 for node in self.nodes if node.domain}
        return helper.make_model(graph, opset_imports=[helper.make_opsetid(*pair) for pair in domains.items()])


def residual():
    m = Model(x=["batch", 3, 9, 9])
    x = m.add("Relu", m.add("Conv", "x", m.weight(8, 3, 3, 3), name="/stem/Conv"), name="/stem/Relu")
    y = m.add("Conv", x, m.weight(8, 8, 3, 3), pads=[1] * 4, name="/block/Conv")
    y = m.add("BatchNormalization", y, m.weight(8), m.weight(8), m.weight(8), m.constant([2] * 8), name="/block/Norm")
    x = m.add("Relu", m.add("Add", y, x, name="/block/Add"), name="/block/Relu")
    sizes = m.add("Concat", m.add("Shape", x, end=1), m.add("Constant", value_ints=[-1]), axis=0)
    m.add("MatMul", m.add("Reshape", x, sizes), m.add("Transpose", m.weight(5, 392)), name="head")
    return m


def encoder():
    m = Model(input_ids=(INT64, ["batch", "sequence"]), attention_mask=(INT64, ["batch", "sequence"]))
    x = m.add("Gather", m.weight(11, 4), m.add("Unsqueeze", "input_ids", m.constant([0], np.int64)))
    m.add("Mul", x, m.add("Cast", m.add("Unsqueeze", "attention_mask", m.constant([2], np.int64)), to=FLOAT))
    return m


@pytest.fixture
def saved(tmp_path):
    def save(model, **options):
        onnx.save(model.proto() if isinstance(model, Model) else model, tmp_path / "net.onnx", **options)
        return tmp_path / "net.onnx"

    return save


@pytest.fixture
def imported(saved, tmp_path):
    """What the import says, and its cases as they are read back."""

    def import_(model, **options):
        found = import_model(saved(model), **options)
        found.write(tmp_path / "out", overwrite=True)
        return found, load([tmp_path / "out"])

    return import_


def statuses(results):
    return {result.status for result in results.values()}


def test_each_layer_is_a_case_and_each_tensor_is_stored_once(imported, tmp_path, check):
    found, cases = imported(residual())
    assert [case.name for case in cases[:3]] == ["00_stem_Conv", "01_stem_Relu", "02_block_Conv"]
    assert len(cases) == 11 and found.summary[-1].startswith("goldens of 11: recorded by onnxruntime")
    assert [recipe.const for recipe in cases[0].inputs.values()] == [False, True]
    assert [recipe.const for recipe in cases[-1].inputs.values()] == [False, True]
    assert cases[1].goldens["output_0"].recipe.source == cases[2].inputs["input_0"].source
    assert cases[1].goldens["output_0"].recipe.source == cases[4].inputs["input_1"].source
    archive = tmp_path / "out" / "net.npz"
    stored = [formats.read(archive, key) for key in formats.members(archive)]
    assert len({(array.shape, array.tobytes()) for array in stored}) == len(stored)
    assert statuses(check(tmp_path / "out")) == statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}


def test_fused_runs_show_only_what_leaves_them(imported, tmp_path, check):
    _, cases = imported(residual(), fuse=True)
    assert [[node.op for node in case.graph.nodes] for case in cases] == [
        ["Conv", "Relu"],
        ["Conv", "BatchNormalization", "Add", "Relu", "Reshape"],
        ["Shape", "Concat"],
        ["Transpose", "MatMul"],
    ]
    assert cases[0].name == "00-01_stem_Conv" and all(len(case.goldens) == 1 for case in cases)
    assert statuses(check(tmp_path / "out")) == statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}
    _, cases = imported(residual(), group=4)
    assert [(len(case.graph.nodes), len(case.goldens)) for case in cases] == [(4, 2), (4, 2), (3, 1)]
    assert statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}


def test_a_qdq_layer_is_fused_from_integers_to_integers(imported, tmp_path, check):
    m = Model(x=[1, 3, 6, 6])
    scale, zero = m.constant(0.03), m.constant(128, np.uint8)
    x = m.add("DequantizeLinear", m.add("QuantizeLinear", "x", scale, zero), scale, zero)
    w = m.constant(m.random.integers(-60, 60, (3, 3, 1, 1)), np.int8)
    y = m.add("Conv", x, m.add("DequantizeLinear", w, m.constant([0.01, 0.02, 0.015]), axis=0))
    y = m.add("DequantizeLinear", m.add("QuantizeLinear", y, scale, zero), scale, zero)
    m.add("QuantizeLinear", m.add("Add", x, y), m.constant(0.05), zero)
    _, cases = imported(m, fuse=True)
    assert ["".join(node.op[0] for node in case.graph.nodes) for case in cases] == ["Q", "DDCQ", "DDAQ"]
    assert statuses(check(tmp_path / "out")) == statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}


FAULTY = """
    import numpy as np

    def Relu(x):
        return np.maximum(x, 0)

    def Conv(x, w, pads=(0, 0, 0, 0)):
        x = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]], mode="edge")
        return np.einsum("nchwij,mcij->nmhw", np.lib.stride_tricks.sliding_window_view(x, w.shape[2:], (2, 3)), w)

    def Add(a, b):
        return a + b

    def BatchNormalization(x, *vectors):
        scale, bias, mean, variance = (vector[:, None, None] for vector in vectors)
        return (x - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias

    def Reshape(x, shape):
        return x.reshape(shape)
    """


@pytest.mark.parametrize(("options", "name"), [((), "02_block_Conv"), (("--fuse",), "02-09_block_Conv")])
def test_a_fault_in_one_layer_is_reported_for_it_alone(options, name, saved, write, cli):
    write(FAULTY, "kernels.py")
    ran = cli("import", saved(residual()), "-o", "out", "--dim", "batch=2", *options)
    assert ran.code == 0 and "input x: float32 [2, 3, 9, 9], random" in ran.output
    ran = cli("run", "out", "-e", "python:kernels.py")
    assert [each for each, status in ran.statuses.items() if status not in ("pass", "unsupported")] == [name]
    assert "pass" in ran.statuses.values()


def test_a_faulty_recorder_gives_no_golden(imported, tmp_path, check, monkeypatch):
    run = recording.Recorder.run

    def faulty(self, engine, program):
        is_wrong = engine == "onnxruntime" and b"BatchNormalization" in program.content
        return [output * np.float32(1.001) if is_wrong else output for output in run(self, engine, program)]

    monkeypatch.setattr(recording.Recorder, "run", faulty)
    found, _ = imported(residual(), engines=["onnxruntime"])
    note = "BatchNormalization: onnxruntime is outside the bound that auto derives; golden from reference"
    assert found.notes == {note: ["03_block_Norm"]} and note in (tmp_path / "out" / "net.yaml").read_text()
    unchecked = [name for name, result in check(tmp_path / "out").items() if result.status != "pass"]
    assert unchecked == ["03_block_Norm"] and statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}
    found, _ = imported(residual())
    assert list(found.notes) == [note.replace("from reference", "from onnx-reference")]


def test_it_needs_no_engine(imported, tmp_path, check, monkeypatch):
    imported(residual(), fuse=True, **NO_ENGINE)
    assert statuses(check(tmp_path / "out")) == {"unchecked"}
    assert statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}
    monkeypatch.setitem(registry.BUILT_IN, "onnxruntime", registry.EngineInfo("", "", ("not_installed",)))
    assert imported(residual())[0].summary[-1].startswith("goldens of 11: recorded by onnx-reference")


def test_ops_that_we_lack_are_kept_or_named(imported, tmp_path, check):
    m = Model(x=[2, 4])
    x = m.add("Trilu", "x", domain="com.microsoft", upper=0)
    row, out = ([helper.make_tensor_value_info(name, FLOAT, None)] for name in ("row", "inner"))
    body = helper.make_graph([helper.make_node("Neg", ["row"], ["inner"])], "body", row, out)
    x = m.add("Scan", x, body=body, num_scan_inputs=1)
    x = m.add("SequenceAt", m.add("SplitToSequence", x), m.constant(1, np.int64))
    x = m.add("Secret", m.add("Exp", x), domain="my.company", key="$x")
    m.add("Mul", x, x, output="odd*")
    found, (triangle, scan, exp, product) = imported(m)
    assert (triangle.graph.label, triangle.graph.nodes[0].attrs) == ("custom.Trilu", {"upper": 0})
    negated = -scan.make_inputs()["input_0"].data
    assert scan.graph.label == "custom.Scan" and np.array_equal(scan.goldens["output_0"].recipe.make().data, negated)
    assert np.array_equal(exp.make_inputs()["input_0"].data, negated[1:]) and len(product.inputs) == 2
    assert [reason.split(":")[0] for reason in found.left_out] == ["SplitToSequence", "SequenceAt", "my.company.Secret"]
    assert [result.status for result in check(tmp_path / "out").values()] == ["unsupported"] * 2 + ["pass"] * 2
    assert len(imported(m, fuse=True)[1]) == len(imported(m, group=3)[1]) + 1 == 4


def branch(*ops, source="x"):
    """A chain of unary ops. Every branch uses the same names."""
    names = [source, *(f"inner{i}" for i in range(len(ops)))]
    nodes = [helper.make_node(op, [old], [new]) for op, old, new in zip(ops, names, names[1:])]
    return helper.make_graph(nodes, "branch", [], [helper.make_tensor_value_info(names[-1], FLOAT, None)])


def test_the_branch_that_is_taken_gives_its_layers(imported, tmp_path, check):
    m = Model(x=[2, 4])
    yes, no = m.constant(True, bool), m.constant(False, bool)
    first = m.add("If", yes, then_branch=branch("Neg", "Exp"), else_branch=branch("Abs"))
    nested = branch("Identity", source=first)
    nested.node.insert(
        0, helper.make_node("If", [no], ["deep"], then_branch=branch(), else_branch=branch("Sin", "Cos"))
    )
    nested.node[1].CopyFrom(helper.make_node("Add", ["deep", first], ["inner0"]))
    m.add("Relu", m.add("If", no, then_branch=branch("Tanh"), else_branch=nested))
    m.add("If", yes, then_branch=branch(source=m.nodes[-1].output[0]), else_branch=branch())
    found, cases = imported(m)
    assert [case.graph.label for case in cases] == ["Neg", "Exp", "Sin", "Cos", "Add", "Relu", "Identity"]
    x, last = cases[0].make_inputs()["input_0"].data, cases[-1].goldens["output_0"].recipe.make().data
    assert np.allclose(last, np.cos(np.sin(x)) + np.exp(-x))
    assert "If nodes replaced by their else_branch: 2" in found.summary
    assert statuses(check(tmp_path / "out")) == {"pass"}


def decoder(mask_length):
    """One block, as onnxruntime's model builder lays it out."""
    cache = ["batch_size", 1, "past_sequence_length", 16]
    tokens = INT64, ["batch_size", "sequence_length"]
    inputs = {"input_ids": tokens, "position_ids": tokens, "attention_mask": (INT64, ["batch_size", mask_length])}
    m = Model(14, **inputs, **{"past_key_values.0.key": cache, "past_key_values.0.value": cache})
    contrib, one = {"domain": "com.microsoft"}, m.constant([1], np.int64)

    def project(x, width):
        codes, scales = m.random.integers(0, 256, (width, 1, 16)), m.random.uniform(0.01, 0.05, width)
        weights = m.constant(codes, np.uint8), m.constant(scales)
        return m.add("MatMulNBits", x, *weights, K=32, N=width, bits=4, block_size=32, **contrib)

    def rotate(x):
        return m.add("RotaryEmbedding", x, "position_ids", m.weight(64, 8), m.weight(64, 8), **contrib)

    embedded = m.add("Gather", m.weight(11, 32), "input_ids")
    x = m.add("SimplifiedLayerNormalization", embedded, m.weight(32))
    last = m.add("Cast", m.add("Sub", m.add("ReduceSum", "attention_mask", one), one), to=onnx.TensorProto.INT32)
    total = m.add("Gather", m.add("Shape", "attention_mask"), m.constant(1, np.int64))
    lengths = last, m.add("Cast", total, to=onnx.TensorProto.INT32)
    qkv = rotate(project(x, 32)), rotate(project(x, 16)), project(x, 16)
    pasts = (each.name for each in m.inputs[3:])
    x = m.add("GroupQueryAttention", *qkv, *pasts, *lengths, num_heads=2, kv_num_heads=1, name="attention", **contrib)
    m.nodes[-1].output.extend(["present.0.key", "present.0.value"])
    x = m.add("SkipSimplifiedLayerNormalization", project(x, 32), embedded, m.weight(32), **contrib)
    m.nodes[-1].output.extend(["", "", "residual"])
    m.add("LayerNormalization", m.add("Add", m.add("QuickGelu", x, **contrib), "residual"), m.weight(32))
    return m


@pytest.mark.parametrize(
    ("mask_length", "sizes", "total"),
    [
        ("past_sequence_length + 1", [], 33),
        ("total_sequence_length", ["past_sequence_length=5", "sequence_length=3"], 8),
        ("sequence_length", ["past_sequence_length=0", "sequence_length=4"], 4),
    ],
)
def test_a_decoder_with_a_cache(mask_length, sizes, total, imported, tmp_path, check):
    m = decoder(mask_length)
    found, cases = imported(m, samples=Samples(sizes=sizes))
    assert (found.notes, found.left_out, len(cases)) == ({}, {}, len(m.nodes))
    (attention,) = (case for case in cases if case.name.endswith("attention"))
    assert attention.goldens["output_1"].recipe.shape == (1, 1, total, 16)
    for engine in ("reference", "onnxruntime"):
        results = check(tmp_path / "out", engine)
        assert statuses(results) == {"pass"} and not any(result.lowered for result in results.values())


def test_a_signal_of_rank_2(imported, tmp_path, check):
    m = Model(x=[1, 40])
    m.add("STFT", "x", m.constant(4, np.int64), m.weight(8))
    found, (case,) = imported(m)
    assert case.graph.label == "Reshape+STFT" and not found.notes
    assert statuses(check(tmp_path / "out", "onnxruntime")) == {"pass"}


def test_a_large_layer_that_repeats_another_is_written_on_request(imported):
    m = Model(x=[2, 256])
    x = m.add("Relu", m.add("Gemm", "x", m.weight(256, 256), name="first"))
    x = m.add("Relu", m.add("Gemm", x, m.weight(256, 256), name="repeat"))
    m.add("Gemm", x, m.weight(256, 256), transB=1, name="transposed")
    found, cases = imported(m, **NO_ENGINE)
    assert [case.name for case in cases] == ["0_first", "1_Relu_t1", "3_Relu_t3", "4_transposed"]
    assert found.summary[-1].startswith("1 more repeat")
    assert len(imported(m, repeats=True, **NO_ENGINE)[1]) == 5


@pytest.mark.parametrize("opset", [7, 9, 10])
def test_old_opsets(opset, imported, tmp_path, check):
    m = Model(opset, x=[1, 2, 5, 5])
    x = m.add("Pad", m.add("Clip", "x", max=0.5), pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0)
    x = m.add("BatchNormalization", x, m.weight(2), m.weight(2), m.weight(2), m.constant([1, 2]))
    x = m.add("Dropout", m.add("MaxPool", m.add("ConvTranspose", x, m.weight(2, 2, 2, 2)), kernel_shape=[2, 2]))
    if opset == 10:
        x = m.add("Resize", m.add("Resize", x, m.constant([1, 1, 2.5, 2])), m.constant([1, 1, 0.6, 0.6]))
        x = m.add("Resize", x, m.constant([1, 1, 0.7, 1.7]))
    else:
        x = m.add("Slice", x, starts=[1], ends=[4], axes=[2])
        scales = [1.0, 1.0, 2.0, 3.0]
        x = (
            m.add("Upsample", x, m.constant(scales))
            if opset == 9
            else m.add("Upsample", x, scales=scales, mode="linear")
        )
    m.add("Softmax", x)
    found, cases = imported(m, engines=["onnxruntime"])
    assert (found.notes, found.left_out, len(cases)) == ({}, {}, len(m.nodes))
    assert statuses(check(tmp_path / "out")) == {"pass"}


def test_broadcasting_along_an_axis_as_opset_6_has_it(imported):
    m = Model(6, x=[2, 3, 3])
    m.add("Add", "x", m.constant([10, 20, 30]), broadcast=1, axis=1)
    (case,) = imported(m, **NO_ENGINE)[1]
    assert case.inputs["input_1"].shape == (3, 1)


def test_random_token_ids_and_masks_are_valid(imported):
    _, cases = imported(encoder(), samples=Samples(sizes=["sequence=200"], seed=1), **NO_ENGINE)
    ids, mask = (cases[i].make_inputs()["input_0"].data for i in (0, 2))
    assert set(ids.ravel()) == set(range(11)) and mask.tolist() == [[1] * 175 + [0] * 25]


def test_sample_inputs(imported, tmp_path):
    ids, mask = np.array([[3, 1, 4]], np.int32), np.array([[1, 1, 0]], bool)
    np.savez(tmp_path / "both.npz", input_ids=ids, attention_mask=mask)
    np.save(tmp_path / "ids.npy", ids[0])
    (tmp_path / "ids.txt").write_text("3 1 4")
    for given, sizes in (("{}/both.npz", ()), ("input_ids={}/ids.npy", ()), ("input_ids={}/ids.txt", ["sequence=3"])):
        _, cases = imported(encoder(), samples=Samples([given.format(tmp_path)], sizes), **NO_ENGINE)
        assert cases[0].make_inputs()["input_0"].data.tolist() == [[3, 1, 4]]
        assert cases[2].inputs["input_0"].shape == (1, 3)
    np.save(tmp_path / "ids.npy", ids + 50)
    found, _ = imported(encoder(), samples=Samples([f"input_ids={tmp_path}/ids.npy"]), **NO_ENGINE)
    assert [reason[:33] for reason in found.left_out] == [
        "Gather: the reference refuses it:",
        "Mul: it reads an output of a laye",
    ]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (Samples(["input_id={}/ids.npy"]), "did you mean 'input_ids'"),
        (Samples(["{}/ids.npy"]), "does not say which input"),
        (Samples(["input_ids={}/none.npy"]), "no such file"),
        (Samples(["input_ids={}/halves.npy"]), "do not fit the int64 input"),
        (Samples(["input_ids={}/cube.npy"]), r"has shape \[2, 2, 2\], but"),
        (Samples(["input_ids={}/ids.npy"], ["sequence=9"]), "both 9 and"),
        (Samples(sizes=["sequense=9"]), "did you mean 'sequence'"),
        (Samples(sizes=["sequence=many"]), "write DIMENSION=N"),
        (Samples(sizes=["input_ids=1,2,3"]), "keep its fixed sizes"),
        (Samples(sizes=["sequence=99999999999"]), "the limit is"),
    ],
)
def test_bad_samples(samples, message, saved, tmp_path):
    for name, data in {"ids": [[1, 2]], "halves": [[0.5]], "cube": np.ones((2, 2, 2), int)}.items():
        np.save(tmp_path / name, data)
    with pytest.raises(InputError, match=message):
        import_model(saved(encoder()), samples._replace(files=[each.format(tmp_path) for each in samples.files]))


def test_external_data_is_read_only_from_the_models_folder(saved, tmp_path):
    path = saved(residual(), save_as_external_data=True, location="weights.bin", size_threshold=0)
    assert import_model(path, **NO_ENGINE).count == 11
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "link.bin").symlink_to(tmp_path / "weights.bin")
    for location in ("../weights.bin", str(tmp_path / "weights.bin"), "link.bin", "absent.bin"):
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = location
        (tmp_path / "inner" / "net.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(InputError, match="is not a whole ONNX model"):
            import_model(tmp_path / "inner" / "net.onnx", **NO_ENGINE)


def test_functions_are_inlined_and_recursion_is_refused(saved, cli):
    m = Model(x=[3])
    m.add("Twice", "x", domain="local")
    for body, code in ((helper.make_node("Add", ["a", "a"], ["b"]), 0), (m.nodes[0], 2)):
        model = m.proto()
        inputs, outputs = body.input[:1], body.output
        model.functions.append(helper.make_function("local", "Twice", inputs, outputs, [body], model.opset_import))
        assert cli("import", saved(model), "-o", "out", "-e", "reference", "--force").code == code


def test_two_imports_give_the_same_files(imported, tmp_path):
    m = Model(x=[30])
    m.add("Add", "x", m.add("Log", m.add("RandomUniform", shape=[30])))
    contents = []
    for _ in range(2):
        assert list(imported(m)[0].left_out) == ["RandomUniform: random outputs"]
        contents.append([path.read_bytes() for path in sorted((tmp_path / "out").iterdir())])
    assert contents[0] == contents[1]


def test_nodes_out_of_order_are_sorted_and_broken_wiring_is_refused(imported):
    m = Model(x=[3])
    m.add("Abs", "later")
    m.add("Neg", "x", output="later")
    assert [case.graph.label for case in imported(m, **NO_ENGINE)[1]] == ["Neg", "Abs"]
    for operand, message in (("t0", "form a cycle"), ("nothing", "nothing gives the tensor 'nothing'")):
        m.nodes[1].input[0] = operand
        with pytest.raises(InputError, match=message):
            imported(m)


def test_a_damaged_file_is_an_input_error_or_gives_valid_specs(tmp_path):
    content, path, refused = np.frombuffer(encoder().proto().SerializeToString(), np.uint8), tmp_path / "net.onnx", 0
    for place in np.random.default_rng(0).choice(content.size, 100, replace=False):
        path.write_bytes(np.where(np.arange(content.size) == place, content ^ 130, content).tobytes())
        try:
            found = import_model(path, **NO_ENGINE)
        except InputError:
            refused += 1
        else:
            assert not found.write(tmp_path / "out", overwrite=True) or len(load([tmp_path / "out"])) == found.count
    assert 0 < refused < 100


def test_the_command_refuses_what_does_not_apply(saved, cli):
    path = saved(encoder())
    for words, message in (
        ((path, "--fuse", "--group", "2"), "give one"),
        ((path, "-e", "torch"), "cannot record a .onnx model"),
        (("onnx-node", "--fuse"), "--fuse is for a .onnx or .tflite model"),
    ):
        ran = cli("import", *words, "-o", "out")
        assert ran.code == 2 and message in ran.output
