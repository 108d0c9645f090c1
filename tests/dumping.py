"""Dumps from real engines, with planted faults. The tests use small networks, and the benchmark real ones."""

import copy

import numpy as np


def with_faults(model, names, gain=1.05):
    """An ONNX model in which each named float tensor has a wrong gain in one channel, or in one feature."""
    from onnx import helper, numpy_helper

    shapes = {name: value.shape for name, value in onnx_dumps(model, None, names).items()}
    model = copy.deepcopy(model)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        for place, name in enumerate(list(node.output)):
            if name in names:
                shape = shapes[name]
                gains = np.ones((shape[1], 1, 1) if len(shape) == 4 else shape[-1], np.float32)
                gains[1] = gain
                node.output[place] = f"{name}_sound"
                model.graph.initializer.append(numpy_helper.from_array(gains, f"{name}_gain"))
                nodes.append(helper.make_node("Mul", [f"{name}_sound", f"{name}_gain"], [name]))
    nodes = copy.deepcopy(nodes)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def computed(model):
    """The names of the tensors that an ONNX model's nodes give."""
    return [name for node in model.graph.node if node.op_type != "Constant" for name in node.output if name]


def onnx_inputs(model, length=32):
    random, feeds = np.random.default_rng(0), {}
    for value in model.graph.input:
        stated = value.type.tensor_type
        shape = [dim.dim_value or (length if axis else 1) for axis, dim in enumerate(stated.shape.dim)]
        if stated.elem_type == 1:
            feeds[value.name] = random.normal(size=shape).astype(np.float32)
        else:
            feeds[value.name] = np.full(shape, "mask" in value.name, np.int64)
            feeds[value.name] += random.integers(1000, 9000, shape) * (value.name == "input_ids")
    return feeds


def onnx_dumps(model, feeds, names, fuse=False):
    """The inputs and the named tensors, from onnxruntime. With `fuse`, it fuses all that lies between them."""
    import onnxruntime
    from onnx import helper

    feeds, model = feeds or onnx_inputs(model), copy.deepcopy(model)
    outputs = {value.name for value in model.graph.output}
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names if name not in outputs)
    settings, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    settings.graph_optimization_level = levels.ORT_ENABLE_ALL if fuse else levels.ORT_DISABLE_ALL
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    # Without VNNI, its int8 products would otherwise saturate.
    settings.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
    return feeds | dict(zip(names, session.run(list(names), feeds)))


def quantised(source, target):
    """The QDQ form of the ONNX model in the file `source`, by onnxruntime's own tool."""
    import onnx
    from onnxruntime import quantization

    samples = iter([onnx_inputs(onnx.load(source))])

    class Samples(quantization.CalibrationDataReader):
        def get_next(self):
            return next(samples, None)

    quantization.quantize_static(source, target, Samples(), quantization.QuantFormat.QDQ, per_channel=True)
    return onnx.load(target)


def tflite_interpreter(content):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    interpreter.allocate_tensors()
    return interpreter


def tflite_dumps(content, faulty=()):
    """Each operator's output, in order and after the input, from LiteRT's reference kernels.

    The operators whose numbers are in `faulty` read weights of which one in seven is zero.
    """
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(bytearray(content))
    (graph,) = model.subgraphs
    for number in faulty:
        weights = model.buffers[graph.tensors[graph.operators[number].inputs[1]].buffer]
        weights.data = np.array(weights.data)
        weights.data[::7] = 0
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = tflite_interpreter(bytes(builder.Output()))
    (given,) = interpreter.get_input_details()
    interpreter.set_tensor(given["index"], np.random.default_rng(0).integers(-128, 128, given["shape"], np.int8))
    interpreter.invoke()
    indices = [given["index"], *(operator.outputs[0] for operator in graph.operators)]
    names = [(tensor.name or b"").decode() for tensor in graph.tensors]
    return {names[i] if names.count(names[i]) == 1 else f"tensor_{i}": interpreter.get_tensor(i) for i in indices}
