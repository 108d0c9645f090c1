"""Writing .tflite models with LiteRT's schema classes: float32, or int8 with scales calibrated on the float one."""

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = 0, 1
RELU, RELU6 = 1, 3
_KEEP_SCALE = {"AVERAGE_POOL_2D", "MAX_POOL_2D", "PAD", "RESHAPE", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}
_FIXED_SCALE = {"SOFTMAX": (1 / 256, -128), "LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}


class Model:
    """With `ranges`, the least and greatest value of each tensor of the float model, it is quantised to int8."""

    def __init__(self, ranges=None, seed=0):
        self.ranges, self.random = ranges, np.random.default_rng(seed)
        self.called, self.signatures = [], None
        self.tensors, self.buffers, self.operators, self.codes, self.inputs = [], [schema.BufferT()], [], [], []

    def tensor(self, shape, dtype, name=None, quant=None, data=None, axis=0):
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, np.dtype(dtype).name.upper()), name=name)
        if quant:
            scale = np.array(quant[0], np.float32).ravel()
            zero = np.full(scale.size, quant[1], np.int64)
            tensor.quantization = schema.QuantizationParametersT(scale=scale, zeroPoint=zero, quantizedDimension=axis)
        if data is not None:
            tensor.buffer = len(self.buffers)
            self.buffers.append(schema.BufferT(np.frombuffer(np.asarray(data, dtype).tobytes(), np.uint8)))
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def quant(self, index):
        found = self.tensors[index].quantization
        return found and (float(found.scale[0]), int(found.zeroPoint[0]))

    def activation(self, shape=(), name=None, quant=None):
        if self.ranges is None:
            return self.tensor(shape, np.float32, name)
        low, high = self.ranges[len(self.tensors)]
        scale = (max(high, 1e-6) - min(low, 0)) / 255
        return self.tensor(shape, np.int8, name, quant or (scale, round(-128 - min(low, 0) / scale)))

    def input(self, shape, name="image", dtype=None, quant=None):
        self.inputs.append(self.tensor(shape, dtype, name, quant) if dtype else self.activation(shape, name))
        return self.inputs[-1]

    def constant(self, data, dtype=np.int32):
        return self.tensor(np.shape(data), dtype, data=data)

    def op(self, name, inputs, options=None, outputs=None, label=None, **fields):
        """Shapes are left for the interpreter to work out, unless `outputs` states them."""
        if outputs is None:
            quant = self.quant(inputs[0]) if name in _KEEP_SCALE else _FIXED_SCALE.get(name)
            outputs = [self.activation(name=label or name.lower(), quant=quant)]
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        self.codes.append(schema.OperatorCodeT(min(code, 127), custom, 1 + (name == "BROADCAST_TO"), code))
        operator = schema.OperatorT(len(self.codes) - 1, list(inputs), outputs)
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.operators.append(operator)
        return outputs[0]

    def weights(self, x, shape, axis=0):
        """Weights, whose channels differ in size as trained ones do, and a bias."""
        others = tuple(i for i in range(len(shape)) if i != axis)
        gains = np.expand_dims(self.random.uniform(0.4, 1.5, shape[axis]), others)
        w = self.random.standard_normal(shape) * gains * (1.6 * shape[axis] / np.prod(shape)) ** 0.5
        bias = self.random.standard_normal(shape[axis]) * 0.2
        if self.ranges is None:
            return self.constant(w, np.float32), self.constant(bias, np.float32)
        scale = (np.abs(w).max(others, keepdims=True) / 127).astype(np.float32)
        product = scale.ravel() * self.quant(x)[0]
        return (
            self.tensor(shape, np.int8, quant=(scale, 0), data=np.rint(w / scale), axis=axis),
            self.tensor(bias.shape, np.int32, quant=(product, 0), data=np.rint(bias / product)),
        )

    def conv(self, x, channels, out, size=1, stride=1, activation=0, padding=SAME, label=None):
        """Depthwise if `out` is None."""
        fields = {"padding": padding, "strideW": stride, "strideH": stride, "fusedActivationFunction": activation}
        if out:
            return self.op(
                "CONV_2D", [x, *self.weights(x, (out, size, size, channels))], "Conv2D", None, label, **fields
            )
        operands = [x, *self.weights(x, (1, size, size, channels), 3)]
        return self.op("DEPTHWISE_CONV_2D", operands, "DepthwiseConv2D", None, label, depthMultiplier=1, **fields)

    def content(self):
        graph = schema.SubGraphT(self.tensors, self.inputs, self.operators[-1].outputs, self.operators)
        builder = flatbuffers.Builder(1024)
        model = schema.ModelT(
            version=3, operatorCodes=self.codes, subgraphs=[graph, *self.called], buffers=self.buffers
        )
        model.signatureDefs = self.signatures
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def run(self, *inputs):
        """The interpreter, after it has run the whole model on its reference kernels and kept every tensor."""
        kernels = interpreter.OpResolverType.BUILTIN_REF
        whole = interpreter.Interpreter(
            model_content=self.content(), experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=True
        )
        whole.allocate_tensors()
        for index, data in zip(self.inputs, inputs):
            whole.set_tensor(index, data)
        whole.invoke()
        return whole


def calibrated(build, image):
    """`build` adds the layers to a model. Returns the float32 model and the int8 one."""
    build(real := Model())
    whole = real.run(image)
    values = [whole.get_tensor(index) for index in range(len(real.tensors))]
    build(quantised := Model([(float(each.min()), float(each.max())) for each in values]))
    for model in (real, quantised):
        for tensor, each in zip(model.tensors, values):
            tensor.shape = list(each.shape)
    return real, quantised


def mobilenet(side, blocks, classes):
    """Inverted residuals, each (expansion, channels, stride), with a squeeze-and-excite gate in every third."""

    def build(m):
        x, channels = m.conv(m.input((1, side, side, 3)), 3, 16, 3, 2, RELU6, label="stem"), 16
        for number, (expansion, out, stride) in enumerate(blocks):
            wide, name = channels * expansion, f"block{number}"
            y = m.conv(x, channels, wide, activation=RELU6, label=f"{name}/expand")
            if stride > 1:
                y = m.op("PAD", [y, m.constant([[0, 0], [1, 1], [1, 1], [0, 0]])], label=f"{name}/pad")
            y = m.conv(y, wide, None, 3, stride, RELU6, VALID if stride > 1 else SAME, f"{name}/depthwise")
            if number % 3 == 1:
                gate = m.op("MEAN", [y, m.constant([1, 2])], "Reducer", keepDims=True, label=f"{name}/squeeze")
                gate = m.op("LOGISTIC", [m.conv(m.conv(gate, wide, 8, activation=RELU), 8, wide)])
                y = m.op("MUL", [y, gate], "Mul", label=f"{name}/excite")
            y = m.conv(y, wide, out, label=f"{name}/project")
            x, channels = m.op("ADD", [x, y], "Add", label=f"{name}/add") if (stride, out) == (1, channels) else y, out
        x = m.op("MAX_POOL_2D", [x], "Pool2D", padding=SAME, strideW=1, strideH=1, filterWidth=2, filterHeight=2)
        x = m.op("AVERAGE_POOL_2D", [x], "Pool2D", padding=SAME, strideW=2, strideH=2, filterWidth=3, filterHeight=3)
        x = m.op("MEAN", [m.conv(x, channels, 4 * channels, activation=RELU6), m.constant([1, 2])], "Reducer")
        x = m.op("FULLY_CONNECTED", [x, *m.weights(x, (classes, 4 * channels))], "FullyConnected", label="logits")
        m.op("SOFTMAX", [m.op("RESHAPE", [x, m.constant([-1, classes])])], "Softmax", beta=1.0)

    return calibrated(build, np.random.default_rng(1).uniform(-1, 1, (1, side, side, 3)).astype(np.float32))
