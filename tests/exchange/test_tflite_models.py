"""Importing .tflite models. LiteRT runs the model's own operators, so a recorded golden checks their conversion."""

import numpy as np
import pytest

from vxcheck.engines import registry as engines
from vxcheck.errors import InputError
from vxcheck.importers.models import import_model
from vxcheck.importers.samples import Samples
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec import profile
from vxcheck.spec.load import load
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import derived

pytest.importorskip("ai_edge_litert")
from tflite_models import RELU, RELU6, SAME, VALID, Model, mobilenet, schema

KERNEL_SETS = ("litert:reference", "litert:optimised", "litert:xnnpack")
SHAPE = (2, 4, 6, 8)


@pytest.fixture
def imported(tmp_path):
    def import_(model, **options):
        (tmp_path / "net.tflite").write_bytes(model.content())
        found = import_model(tmp_path / "net.tflite", **options)
        found.write(tmp_path / "out", overwrite=True)
        return found

    return import_


@pytest.fixture(scope="module")
def networks():
    return dict(zip(("float32", "int8"), mobilenet(17, [(1, 16, 1), (3, 12, 2), (2, 12, 1)], 10)))


def statuses(results):
    return {result.status for result in results.values()}


@pytest.mark.parametrize("kind", ["float32", "int8"])
@pytest.mark.parametrize("options", [{}, {"fuse": True}, {"group": 5}])
def test_a_mobile_network_passes_on_every_kernel_set(networks, kind, options, imported, tmp_path, check):
    found = imported(networks[kind], **options)
    assert not found.notes and not found.left_out
    assert (found.count == len(networks[kind].operators)) == (not options)
    for engine in ("reference", *KERNEL_SETS):
        assert statuses(check(tmp_path / "out", engine)) == {"pass"}, engine


def test_int8_layers_are_plain_cases_with_the_whole_models_activations(networks, imported, tmp_path):
    model, image = networks["int8"], np.random.default_rng(5).uniform(-1, 1, (17, 17, 3))
    np.save(tmp_path / "image.npy", image)
    imported(model, samples=Samples([str(tmp_path / "image.npy")]), engines=["litert:reference"])
    cases = load([tmp_path / "out"])
    assert [case.name for case in cases[:3]] == ["00_stem", "01_block0_expand", "02_block0_depthwise"]
    assert all(len(case.graph.nodes) == 1 for case in cases)
    x, w, bias = cases[2].inputs.values()
    assert (x.shape, x.const, w.shape, w.quant.axis, w.const) == ((1, 9, 9, 16), False, (1, 3, 3, 16), 3, True)
    assert len(bias.quant.scale) == 16
    scale, zero = model.quant(model.inputs[0])
    whole = model.run(np.clip(np.rint(image / scale) + zero, -128, 127).astype(np.int8)[None])
    for case, operator in zip(cases, model.operators):
        golden, wanted = case.goldens["output_0"].recipe.make().data, whole.get_tensor(operator.outputs[0])
        assert np.array_equal(golden, wanted), case.name


def pool(**fields):
    return {"padding": SAME, "strideW": 1, "strideH": 1, "filterWidth": 1, "filterHeight": 1} | fields


def add_every_operator(m, x):
    """Each reads `x`, which has SHAPE."""

    def real(*shape):
        return m.constant(m.random.standard_normal(shape), np.float32)

    def outputs(count, dtype=np.float32):
        return [m.tensor((), dtype) for _ in range(count)]

    c = m.constant
    for name in "ABS CEIL COS ELU FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 ROUND".split():  # noqa: SIM905
        m.op(name, [x])
    for name in ("SIGN", "SIN", "SQUARE", "TANH", "EXP", "LOG_SOFTMAX"):
        m.op(name, [x])
    positive = m.op("EXP", [x])
    for name in ("LOG", "SQRT", "RSQRT"):
        m.op(name, [positive])
    for name in ("ADD", "SUB", "MUL", "DIV"):
        m.op(name, [x, real(8)], name.title(), fusedActivationFunction=RELU6)
        m.op(name, [real(6, 1), positive], name.title())
    for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU"):
        m.op(name, [x, real(1, 1, 8)])
    m.op("POW", [positive, real()])
    m.op("ADD_N", [x, positive, x])
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER_EQUAL", "GREATER"):
        flags = m.op(name, [x, real(8)], outputs=outputs(1, bool))
    m.op("SELECT_V2", [flags, x, real(8)])
    m.op("LOGICAL_OR", [flags, m.op("LOGICAL_NOT", [flags], outputs=outputs(1, bool))], outputs=outputs(1, bool))
    m.op("REDUCE_ANY", [flags, c([3])], "Reducer", outputs(1, bool))
    m.op("CAST", [x], outputs=outputs(1, np.int32))
    m.op("ADD", [x, m.op("DEQUANTIZE", [c(m.random.standard_normal(8), np.float16)])], "Add")
    stored = m.op("QUANTIZE", [x], outputs=[m.tensor((), np.int8, quant=(0.05, 3))])
    m.op("DEQUANTIZE", [m.op("QUANTIZE", [stored], outputs=[m.tensor((), np.uint8, quant=(0.05, 131))])])
    m.op("ADD", [stored, stored], "Add", [m.tensor((), np.int8, quant=(0.07, 0))], fusedActivationFunction=RELU6)
    m.op("PADV2", [stored, c([[0, 0], [1, 0], [0, 2], [0, 0]]), m.tensor([1], np.int8, None, (0.05, 3), [-7])],
         outputs=[m.tensor((), np.int8, quant=(0.05, 3))])  # fmt: skip
    m.op("LEAKY_RELU", [x], "LeakyRelu", alpha=0.3)
    m.op("GELU", [x], "Gelu", approximate=True)
    m.op("SOFTMAX", [x], "Softmax", beta=0.5)
    m.op("L2_NORMALIZATION", [x], "L2Norm")
    m.op("LOCAL_RESPONSE_NORMALIZATION", [x], "LocalResponseNormalization", radius=2, bias=1, alpha=0.1, beta=0.75)
    for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        for axes, keep in (([1, 2], False), ([2], False), ([-1], False), ([1, 3], True)):
            m.op(name, [x, c(axes)], "Reducer", keepDims=keep)
    m.op("ARG_MAX", [x, c([3])], "ArgMax", outputs(1, np.int32), outputType=2)
    m.op("ARG_MIN", [x, c([1])], "ArgMin", outputs(1, np.int64), outputType=4)
    for padding in (SAME, VALID):
        window = {"padding": padding, "strideH": 2, "strideW": 3}
        m.op("CONV_2D", [x, real(6, 3, 2, 4), real(6)], "Conv2D", dilationWFactor=2, **window)
        m.op("DEPTHWISE_CONV_2D", [x, real(1, 2, 3, 16), real(16)], "DepthwiseConv2D", depthMultiplier=2, **window)
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            m.op(name, [x], "Pool2D", **pool(filterHeight=3, filterWidth=4, fusedActivationFunction=RELU, **window))
        for kernel, valid in (((3, 4), (9, 19)), ((1, 2), (8, 18))):
            size = c([2, *((8, 18) if padding == SAME else valid), 5])
            m.op("TRANSPOSE_CONV", [size, real(5, *kernel, 8), x, real(5)], "TransposeConv", **window)
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        for fields in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            m.op(name, [x, c([7, 5])], name.title().replace("_", ""), **fields)
    m.op("DEPTH_TO_SPACE", [x], "DepthToSpace", blockSize=2)
    m.op("SPACE_TO_DEPTH", [x], "SpaceToDepth", blockSize=2)
    m.op("FULLY_CONNECTED", [x, real(5, 192), -1], "FullyConnected", fusedActivationFunction=RELU)
    m.op("FULLY_CONNECTED", [x, real(5, 8), real(5)], "FullyConnected", keepNumDims=True)
    m.op("BATCH_MATMUL", [x, positive], "BatchMatMul", adjY=True)
    m.op("BATCH_MATMUL", [x, real(4, 6, 3)], "BatchMatMul", adjX=True)
    m.op(
        "RESHAPE",
        [x, m.op("SHAPE", [m.op("TRANSPOSE", [x, c([2, 0, 3, 1])])], "Shape", outputs(1, np.int32), outType=2)],
    )
    m.op("RESHAPE", [x], "Reshape", newShape=[-1, 12])
    m.op("SQUEEZE", [m.op("EXPAND_DIMS", [x, c(-2)])], "Squeeze")
    m.op("CONCATENATION", [x, positive, real(2, 4, 6, 1)], "Concatenation", axis=-1)
    m.op("PACK", [x, positive], "Pack", valuesCount=2, axis=2)
    m.op("UNPACK", [x], "Unpack", outputs(4), num=4, axis=1)
    m.op("SPLIT", [c(2), x], "Split", outputs(3), numSplits=3)
    m.op("SPLIT_V", [x, c([1, -1, 2]), c(-1)], "SplitV", outputs(3), numSplits=3)
    m.op("SLICE", [x, c([0, 1, 2, 3]), c([-1, 2, 3, -1])])
    m.op("STRIDED_SLICE", [x, c([0, 3, 1, -1]), c([2, 0, 9, 0]), c([1, -2, 2, -1])], "StridedSlice", endMask=8)
    m.op("STRIDED_SLICE", [x, c([1, -1]), c([2, 0]), c([1, 1])], "StridedSlice", shrinkAxisMask=2, beginMask=1)
    m.op("STRIDED_SLICE", [x, c([0, 0, 1]), c([0, 0, 5]), c([1] * 3)], "StridedSlice", ellipsisMask=2, newAxisMask=1)
    m.op("PAD", [x, c([[0, 1], [2, 0], [1, 3], [0, 4]])])
    m.op("MIRROR_PAD", [x, c([[0, 0], [2, 1], [1, 3], [0, 0]])], "MirrorPad", mode=0)
    m.op("MIRROR_PAD", [x, c([[0, 0], [1, 1], [1, 0], [0, 0]])], "MirrorPad", mode=1)
    m.op("GATHER", [x, c([[5, 0]])], "Gather", axis=2)
    m.op("GATHER_ND", [x, c([[1, 3], [0, 2]])])
    m.op("EMBEDDING_LOOKUP", [c([2, 0]), real(3, 4)])
    m.op("TILE", [x, c([1, 2, 1, 3])])
    m.op("BROADCAST_TO", [x, c([2, *SHAPE])])
    m.op("FILL", [c([2, 3]), real()])


def test_each_operator_means_what_litert_computes(imported, tmp_path, check):
    m = Model()
    add_every_operator(m, m.input(SHAPE))
    found = imported(m, engines=["litert:reference", "litert:optimised"])
    # LiteRT 2.4.1's reference kernel, unlike its optimised one, leaves the last channel out of each window.
    assert not found.left_out and all(note.startswith("LOCAL_RESPONSE_NORM") for note in found.notes)
    results = check(tmp_path / "out")
    assert len(results) == len(m.operators) and statuses(results) == {"pass"}
    imported(m, engines=["litert:optimised", "litert:reference"], group=7)
    assert statuses(check(tmp_path / "out")) == {"pass"}


def test_ops_that_we_lack_are_kept_or_named(imported, tmp_path, check):
    m = Model()
    x = m.op("MAX_POOL_2D", [m.input(SHAPE)], "Pool2D", **pool())
    x = m.op("REVERSE_SEQUENCE", [x, m.constant([8, 8])], "ReverseSequence", seqDim=3)
    x = m.op("Mine", [x], outputs=[m.tensor((2, 5), np.float32, "mine")])
    m.op("TANH", [x])
    found = imported(m)
    ((reason, names),) = found.left_out.items()
    assert reason.startswith("Mine: no reference") and "random values stand in" in reason and names == ["2_mine"]
    _, kept, last = load([tmp_path / "out"])
    assert (kept.graph.label, kept.graph.nodes[0].attrs["seq_dim"]) == ("custom.REVERSE_SEQUENCE", 3)
    x, golden = kept.make_inputs()["input_0"].data, kept.goldens["output_0"].recipe.make().data
    assert np.array_equal(golden, x[..., ::-1])
    assert last.inputs["input_0"].shape == (2, 5)
    assert [result.status for result in check(tmp_path / "out").values()] == ["pass", "unsupported", "pass"]


def test_control_flow_is_recorded_with_its_subgraphs(imported, tmp_path):
    m = Model()
    x = m.input((3,))
    for name in ("NEG", "ABS"):
        inner = Model()
        inner.codes, inner.buffers = m.codes, m.buffers
        result = inner.op(name, [inner.input((3,))])
        m.called.append(schema.SubGraphT(inner.tensors, inner.inputs, [result], inner.operators))
    m.op("EXP", [m.op("IF", [m.constant([True], bool), x], "If", thenSubgraphIndex=1, elseSubgraphIndex=2)])
    assert not imported(m).left_out
    branch, last = load([tmp_path / "out"])
    assert branch.graph.label == "custom.IF"
    assert np.array_equal(last.make_inputs()["input_0"].data, -branch.make_inputs()["input_1"].data)


@pytest.mark.parametrize("kind", ["uint8", "int16", "int4", "hybrid"])
def test_other_kinds_of_quantisation(kind, imported, tmp_path, check):
    m = Model()
    dtype, quant, low, weights, bias = {
        "uint8": (np.uint8, (0.1, 120), 0, (np.uint8, (0.01, 8)), (np.int32, (0.001, 0))),
        "int16": (np.int16, (0.1, 0), -8, (np.int8, (0.01, 0)), (np.int64, (0.001, 0))),
        "int4": (np.int8, (0.1, 3), -8, (np.int8, (0.01, 0)), (np.int32, (0.001, 0))),
        "hybrid": (np.float32, None, -8, (np.int8, (0.01, 0)), (np.float32, None)),
    }[kind]
    values = m.random.integers(low, low + 16, (4, 2, 2, 8))
    w = m.tensor(values.shape, weights[0], quant=weights[1], data=values)
    if kind == "int4":
        m.tensors[w].type = schema.TensorType.INT4
        m.buffers[-1].data = (values.ravel()[::2] & 15 | (values.ravel()[1::2] & 15) << 4).astype(np.uint8)
    operands = [m.input(SHAPE, "x", dtype, quant), w, m.tensor([4], bias[0], quant=bias[1], data=[9, -70, 0, 500])]
    m.op("CONV_2D", operands, "Conv2D", [m.tensor((), dtype, quant=quant)], strideW=1, strideH=1)
    assert not imported(m).notes
    assert statuses(check(tmp_path / "out")) == {"pass"}


@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D"])
def test_a_hybrid_layer_may_round_its_input_to_8_bits_and_no_further(op):
    x, w = {"FULLY_CONNECTED": ((9, 64), (32, 64)), "BATCH_MATMUL": ((2, 9, 64), (2, 64, 16))}.get(
        op, ((2, 6, 6, 8), (1 if op.startswith("DEPTH") else 8, 3, 3, 8))
    )
    random, is_convolution = np.random.default_rng(0), op.endswith("2D")
    quant = Quant((0.0078125,) * 8, axis=3 if op.startswith("DEPTH") else 0) if is_convolution else Quant((0.0078125,))
    inputs = {
        "x": Tensor(random.standard_normal(x, np.float32)),
        "w": Tensor(random.integers(-127, 128, w, np.int8), quant),
        **({"b": Tensor(random.standard_normal(8, np.float32))} if is_convolution else {}),
    }
    graph = Graph((Node(f"tflite.{op}", tuple(inputs), ("y",)),), tuple(inputs), ("y",), {"y": TensorType(FLOAT32)})
    reference = evaluate(graph, inputs, bounds=True)
    expected = derived(reference.outputs[0], AUTO, None, "reference", "y")
    assert compare(Tensor(engines.load("litert").prepare(reference.graph)(inputs)[0]), expected).passed
    step = np.abs(inputs["x"].data).max() / 31
    coarse = evaluate(graph, inputs | {"x": Tensor(np.rint(inputs["x"].data / step) * step)})
    assert not compare(coarse.outputs[0].tensor(), expected).passed


def test_dynamic_sizes_and_token_ids(imported, tmp_path):
    m = Model()
    ids = m.input((1, 1), "ids", np.int32)
    m.tensors[ids].shapeSignature = [-1, -1]
    m.op("TANH", [m.op("GATHER", [m.constant(m.random.standard_normal((5, 4)), np.float32), ids], "Gather")])
    assert imported(m).summary[0] == "input ids: int32 [1, 32], random, below 5"
    assert not imported(m, samples=Samples(sizes=["ids=2,7"])).notes
    assert load([tmp_path / "out"])[1].inputs["input_0"].shape == (2, 7, 4)


def test_every_signature_is_imported(imported, tmp_path):
    m = Model()
    m.op("NEG", [m.input((3,), "x")])
    inner = Model()
    inner.codes, inner.buffers = m.codes, m.buffers
    result = inner.op("ADD", [inner.input((2,), "x"), inner.constant([10, 20], np.float32)], "Add")
    m.called.append(schema.SubGraphT(inner.tensors, inner.inputs, [result], inner.operators))
    m.signatures = [schema.SignatureDefT(signatureKey=key, subgraphIndex=i) for i, key in enumerate(("on", "off"))]
    assert "layers of the signature off: 1" in imported(m).summary
    first, second = load([tmp_path / "out"])
    assert (first.name, second.name) == ("0_on_neg", "1_off_add")
    x = second.make_inputs()["input_0"].data
    assert np.array_equal(second.goldens["output_0"].recipe.make().data, x + np.float32([10, 20]))


def test_block_quantised_weights(imported, tmp_path, check):
    m = Model()
    codes, scales = m.random.integers(-8, 8, (3, 64)), np.float16([[0.5, 0.25], [1, 0], [0.125, 2]])
    codes[1, 32:] = 0
    table = m.tensor(codes.shape, np.int8, data=codes.ravel()[::2] & 15 | codes.ravel()[1::2] << 4)
    m.tensors[table].type = schema.TensorType.INT4
    m.tensors[table].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(m.constant(scales, np.float16), -1, 32),
    )
    m.op("EMBEDDING_LOOKUP", [m.constant([2, 1]), table])
    assert not imported(m).notes
    golden = load([tmp_path / "out"])[0].goldens["output_0"].recipe.make().data
    assert np.array_equal(golden, (codes * scales.repeat(32, 1))[[2, 1]])
    assert statuses(check(tmp_path / "out", "litert:reference")) == {"pass"}


def test_a_cast_reads_stored_values_and_a_shape_input_is_the_stated_one(imported, tmp_path, check):
    m = Model()
    x = m.op("CAST", [m.input((6,), "x", np.int8, (0.5, 3))], outputs=[m.tensor((6,), np.float32)])
    m.op("RESHAPE", [x, m.input((2,), "shape", np.int32)], outputs=[m.tensor((3, 2), np.float32)])
    assert not imported(m).notes
    cast, reshape = load([tmp_path / "out"])
    stored = cast.make_inputs()["input_0"].data
    assert np.array_equal(reshape.goldens["output_0"].recipe.make().data, stored.reshape(3, 2))


def test_a_custom_op_may_have_scratch_operands(imported):
    m = Model()
    operands = [m.input((4,)), m.tensor((64,), np.uint8, "scratch")]
    m.op("TANH", [m.op("Mine", operands, outputs=[m.tensor((4,), np.float32)])])
    assert imported(m).count == 1
    m.op("ADD", [operands[0], m.tensor((4,), np.float32)], "Add")
    with pytest.raises(InputError, match="nothing gives tensor"):
        imported(m)


def test_a_profile_decides_which_records_are_kept(networks, imported, tmp_path, cli):
    pytest.importorskip("tflite_micro")
    imported(networks["int8"])
    result = cli("run", tmp_path / "out", "-e", "reference", "-e", "tflite-micro", "--profile", "tflite")
    assert result.code == 0, result.output
    found = imported(networks["int8"], engines=["litert:xnnpack"], profile=profile.load("tflite"))
    assert any("litert:xnnpack is outside the bound" in note for note in found.notes)
    assert "the profile tflite" in found.header


def test_an_adapter_with_only_onnx_ops_gets_bare_layers(networks, imported, tmp_path, write, cli):
    imported(networks["int8"], engines=["litert:reference"])
    kernels = write(ONLY_GEMM, "kernels.py")
    arguments = "run", tmp_path / "out", "-e", f"python:{kernels}", "-k", "logits"
    assert "1 unsupported" in cli(*arguments).output
    assert "1 pass" in cli(*arguments, "--lower").output
    write(ONLY_GEMM.replace(" + C", ""), "kernels.py")
    assert "1 fail" in cli(*arguments, "--lower").output


ONLY_GEMM = """
import numpy as np

def Gemm(A, B, C, transB, input_quant, output_quant):
    (a, b, _), (y,) = input_quant, output_quant
    sums = (A.astype(int) - a.zero_point[0]) @ B.T.astype(int) + C
    steps = np.rint(sums * a.scale[0] * np.array(b.scale) / y.scale[0])
    return np.clip(steps + y.zero_point[0], -128, 127).astype("i1")
"""


def test_a_damaged_file_is_an_input_error_or_gives_valid_specs(networks, tmp_path):
    content, path, random = networks["int8"].content(), tmp_path / "net.tflite", np.random.default_rng(0)
    for damaged in (b"", b"not a model at all", content[:9], content[: len(content) // 2]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="tflite: is not a valid model"):
            import_model(path)
    m = Model()
    m.op("SOFTMAX", [m.conv(m.input((1, 3, 3, 1)), 1, 2, activation=RELU6)], "Softmax", beta=1.0)
    content, refused = np.frombuffer(m.content(), np.uint8), 0
    # The low bytes of words, since a high one may only make an input very large.
    for place in 4 * random.choice(content.size // 4, 60, replace=False):
        path.write_bytes(np.where(np.arange(content.size) == place, content ^ 2, content).tobytes())
        try:
            found = import_model(path, engines=["reference"])
        except InputError:
            refused += 1
        else:
            assert not found.write(tmp_path / "out", overwrite=True) or len(load([tmp_path / "out"])) == found.count
    assert 0 < refused < 60
