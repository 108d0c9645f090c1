"""Every ONNX op's declaration, held against `onnx.defs` at each opset from 11 on."""

from typing import get_args, get_origin

import pytest

from vxcheck.formats.onnx_model import DOMAINS
from vxcheck.ir import registry
from vxcheck.ir.attributes import float32
from vxcheck.ir.graph import NEWEST_OPSET
from vxcheck.tensor import dtypes
from vxcheck.tensor.dtypes import DType
from vxcheck.tensor.tensor import Tensor

onnx = pytest.importorskip("onnx")
if onnx.defs.onnx_opset_version() < NEWEST_OPSET:
    pytest.skip("the installed onnx is older than the declarations", allow_module_level=True)

IN_SCOPE = """
Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor IsInf IsNaN Log Log1p Neg Reciprocal Round Sign
Sin Sinh Sqrt Tan Add Clip Div Max Mean Min Mod Mul Pow Sub Sum And BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
Equal Greater GreaterOrEqual Less LessOrEqual Not Or Where Xor Celu Elu GeGLU Gelu HardSigmoid HardSwish Hardmax
LeakyRelu LogSoftmax Mish PRelu Relu Selu Shrink Sigmoid Softmax Softplus Softsign SwiGLU Swish Tanh ThresholdedRelu
CausalConvWithState Col2Im Conv ConvTranspose DeformConv AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool LpPool
MaxPool MaxUnpool Det Einsum Gemm GroupedMatMul MatMul BatchNormalization GroupNormalization InstanceNormalization LRN
LayerNormalization LpNormalization MeanVarianceNormalization RMSNormalization ArgMax ArgMin CumProd CumSum LogCumSumExp
ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare TopK
BitCast Cast CastLike ConvInteger DequantizeLinear DequantizePacked DynamicQuantizeLinear MatMulInteger Pack QLinearConv
QLinearMatMul QuantizeLinear Unpack AffineGrid CenterCropPad GridSample NonMaxSuppression Resize RoiAlign Upsample
Concat DepthToSpace Expand Flatten Identity Pad Reshape ReverseSequence Shape Size Slice SpaceToDepth Split Squeeze Tile
Transpose Trilu Unsqueeze Compress Gather GatherElements GatherND NonZero OneHot Scatter ScatterElements ScatterND
TensorScatter Unique Attention FlexAttention GRU LSTM LinearAttention RNN RotaryEmbedding BlackmanWindow DFT
HammingWindow HannWindow MelWeightMatrix STFT Constant ConstantOfShape EyeLike Range Dropout NegativeLogLikelihoodLoss
SoftmaxCrossEntropyLoss
"""
NAMES = [name for name in registry.names() if "." not in name]
OPTIONAL, VARIADIC = (getattr(onnx.defs.OpSchema.FormalParameterOption, kind) for kind in ("Optional", "Variadic"))
BY_TYPE_STRING = {f"tensor({onnx.TensorProto.DataType.Name(code).lower()})": t for code, t in dtypes.BY_ONNX.items()}
# A spec has no way to write these.
UNWRITABLE = {"sparse_value", "value_string", "value_strings", "score_mod", "prob_mod"}
KINDS = {int: "INT", bool: "INT", DType: "INT", float: "FLOAT", str: "STRING", Tensor: "TENSOR"}


def versions(name):
    """Each opset from 11 on at which ONNX has the op, with its schema and our declaration."""
    for opset in range(11, NEWEST_OPSET + 1):
        if name in DOMAINS:
            if opset >= registry.versions(name)[0].since:
                yield opset, onnx.defs.get_schema(name, domain=DOMAINS[name]), registry.lookup(name, opset)
        elif onnx.defs.has(name, opset):
            yield opset, onnx.defs.get_schema(name, opset), registry.lookup(name, opset)
        else:
            assert registry.versions(name)[0].since > opset, f"ONNX has no {name} at opset {opset}"


def present(op, opset, items):
    return [item for item in items if op.added.get(item.name, 0) <= opset]


def kind_of(form):
    if get_origin(form) is tuple:
        return kind_of(get_args(form)[0]) + "S"
    return KINDS[type(get_args(form)[0]) if get_args(form) else form]


def plain(value):
    """A default, ours or ONNX's, in one form."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, DType):
        return value.onnx
    return value.decode() if isinstance(value, bytes) else float32(value) if isinstance(value, float) else value


def test_all_ops_in_scope_are_declared():
    assert len(set(IN_SCOPE.split())) == 184
    assert set(IN_SCOPE.split()) - set(NAMES) == set()


@pytest.mark.parametrize("name", NAMES)
def test_operands(name):
    for opset, schema, op in versions(name):
        ours = [(x.name, x.optional, x.variadic) for x in present(op, opset, op.operands)]
        assert ours == [(x.name, x.option == OPTIONAL, x.option == VARIADIC) for x in schema.inputs], opset


@pytest.mark.parametrize("name", NAMES)
def test_outputs(name):
    for opset, schema, op in versions(name):
        marks = {OPTIONAL: "?", VARIADIC: "*"}
        theirs = [x.name + marks.get(x.option, "") for x in schema.outputs]
        # A case checks at least one output, so the first is never optional here.
        theirs[0] = theirs[0].rstrip("?")
        assert [x for x in op.output_names if op.added.get(x.rstrip("?"), 0) <= opset] == theirs, opset


@pytest.mark.parametrize("name", NAMES)
def test_attributes(name):
    for opset, schema, op in versions(name):
        ours = {a.name: a for a in present(op, opset, op.attributes.values())}
        assert set(ours) == set(schema.attributes) - UNWRITABLE, opset
        for key, attribute in ours.items():
            theirs = schema.attributes[key]
            assert {kind_of(form) for form in attribute.forms} == {theirs.type.name}, (opset, key)
            assert attribute.required == theirs.required, (opset, key)
            if theirs.default_value.name:
                default = onnx.helper.get_attribute_value(theirs.default_value)
                assert plain(op.defaults[key]) == plain(default), (opset, key)


@pytest.mark.parametrize("name", NAMES)
def test_dtypes(name):
    """An operand takes at least ONNX's types, and two must agree only where ONNX says so."""
    for opset, schema, op in versions(name):
        allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
        variables = {}
        for operand, formal in zip(present(op, opset, op.operands), schema.inputs):
            names = allowed.get(formal.type_str, [formal.type_str])
            theirs = {BY_TYPE_STRING[each] for each in names if each in BY_TYPE_STRING}
            if name == "Erf":
                # Until opset 13 it listed integers, with no meaning given.
                theirs = {dtype for dtype in theirs if dtype.is_float}
            assert theirs - set(operand.types.allowed) == set(), (opset, operand.name)
            if operand.types.shared and len(operand.types.allowed) > 1:
                assert variables.setdefault(operand.types, formal.type_str) == formal.type_str, (opset, operand.name)
