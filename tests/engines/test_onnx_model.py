"""Our encoder and our table of index types, held against the onnx package."""

import numpy as np
import pytest
from draws import drawn_case, onnx_ops

from vxcheck.engines.onnx_form import ALSO_INT32, ONLY_INT32, onnx_form, opsets
from vxcheck.formats.onnx_model import DOMAINS, model_bytes, tensor_bytes
from vxcheck.ir import registry
from vxcheck.ir.graph import NEWEST_OPSET, Graph, Node
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import TensorType
from vxcheck.verdict.trial import prepare

onnx = pytest.importorskip("onnx")
pytestmark = pytest.mark.skipif(onnx.defs.onnx_opset_version() < NEWEST_OPSET, reason="this onnx is too old")


def test_every_op_gives_a_model_that_onnx_accepts():
    for op in onnx_ops():
        for seed in range(2):
            graph = onnx_form(prepare(drawn_case(op, seed), bounds=False).graph)
            model = onnx.load_model_from_string(model_bytes(graph, typed_outputs=True))
            if op.name in DOMAINS or not onnx.defs.get_schema(op.name, graph.opset).deprecated:
                onnx.checker.check_model(model)


def test_index_operands_get_the_types_that_the_schemas_list():
    for name in {op.name for op in onnx_ops()} - DOMAINS.keys():
        for opset in range(max(11, registry.versions(name)[0].since), NEWEST_OPSET + 1):
            since, either = ALSO_INT32.get(name, (1, ""))
            for operand, formal in zip(registry.lookup(name, opset).operands, onnx.defs.get_schema(name, opset).inputs):
                if operand.types.index:
                    ours = {"int32"} if (name, operand.name) in ONLY_INT32 else {"int64"}
                    ours |= {"int32"} if opset >= since and operand.name in either.split() else set()
                    assert {f"tensor({each})" for each in ours} == set(formal.types), (name, opset, operand.name)


@pytest.mark.parametrize("dtype", dtypes.BY_ONNX.values(), ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (5,), (3, 2)])
def test_tensors(dtype, shape):
    data = dtype.store(
        np.resize([dtype.max, dtype.min, 1], shape).astype(dtype.wide) if dtype.bits < 64 else np.ones(shape)
    )
    back = onnx.numpy_helper.to_array(onnx.load_tensor_from_string(tensor_bytes(data)))
    assert (back.dtype, back.shape, back.tobytes()) == (data.dtype, shape, data.tobytes())


def test_attributes_keep_their_type_and_sign():
    def attribute(op, **attrs):
        graph = Graph((Node(op, (), ("y",), attrs),), (), ("y",))
        return onnx.load_model_from_string(model_bytes(graph)).graph.node[0].attribute[0]

    assert attribute("Constant", value_floats=()).type == onnx.AttributeProto.FLOATS
    assert attribute("Constant", value_ints=()).type == onnx.AttributeProto.INTS
    assert attribute("Constant", value_int=-(2**63)).i == -(2**63)
    assert [np.signbit(attribute("Elu", alpha=zero).f) for zero in (0.0, -0.0)] == [False, True]


def test_an_opset_is_relabelled_only_while_the_meaning_stays():
    def tried(op, opset, **attrs):
        types = {"x": TensorType(dtypes.FLOAT32, (1,))}
        return list(opsets(Graph((Node(op, ("x",), ("y",), attrs),), ("x",), ("y",), types, opset=opset)))

    assert tried("Relu", 23) == [23, 22, 21]
    assert tried("Softmax", 11) == [11, 12]
    assert tried("SpaceToDepth", 29, blocksize=2, mode="CRD") == [29, 28]
