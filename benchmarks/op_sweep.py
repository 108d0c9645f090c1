"""Every ONNX op at about a million elements, against onnx.reference on one BLAS thread. The worst ratios come first.

Both sides are timed from stored inputs to stored, row-major outputs, without bounds. Name ops to time only those:

    python -m benchmarks.op_sweep Pad Slice
"""

from __future__ import annotations

import signal
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, best
from benchmarks.reference import PEER, boxes, millions, normal, octets
from vxcheck.formats.onnx_model import model_bytes
from vxcheck.ir import registry
from vxcheck.ir.draw import Sample, as_graph
from vxcheck.ir.graph import NEWEST_OPSET
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

PEER_CAP = 2.0
"""Seconds after which the peer is stopped."""
N = 1024
_DEPRECATED = {"Upsample": 9, "Scatter": 10}
_random = np.random.default_rng(0)


class Job(NamedTuple):
    op: str
    inputs: list[Any]
    attrs: dict[str, Any]
    outputs: int | None = None


def jobs(names: str, *inputs: Any, outputs: int | None = None, **attrs: Any) -> list[Job]:
    return [Job(name, list(inputs), attrs, outputs) for name in names.split()]


def below(high: int, *shape: int) -> Array:
    return _random.integers(0, high, shape)


def elementwise_jobs() -> Iterator[Job]:
    x, y = normal(N, N), normal(N, N)
    unit, whole, truth = np.abs(x) / 8 + np.float32(0.01), below(1000, N, N).astype(np.int32), x > 0
    yield from jobs("Abs Asinh Atan Ceil Cos Cosh Erf Exp Expm1 Floor IsInf IsNaN Neg Round Sign Sin Sinh Tan", x)
    yield from jobs("Acos Asin Atanh Log Log1p Reciprocal Sqrt", unit)
    yield from jobs("Acosh", unit + 1)
    yield from jobs("Celu Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Shrink Sigmoid Softplus", x)
    yield from jobs("Softsign Swish Tanh ThresholdedRelu Softmax LogSoftmax Hardmax", x)
    yield from jobs("Add Sub Mul Div Max Min Mean Sum PRelu GeGLU SwiGLU", x, y)
    yield from jobs("Equal Greater GreaterOrEqual Less LessOrEqual", x, y)
    yield from jobs("Pow", unit, y)
    yield from jobs("Mod", x, y, fmod=1)
    yield from jobs("Clip", x, np.float32(-1), np.float32(1))
    yield from jobs("And Or Xor", truth, y > 0)
    yield from jobs("Not", truth)
    yield from jobs("Where", truth, x, y)
    yield from jobs("BitwiseAnd BitwiseOr BitwiseXor", whole, whole.T.copy())
    yield from jobs("BitwiseNot", whole)
    yield from jobs("BitShift", whole.astype(np.uint32), below(8, N, N).astype(np.uint32), direction="LEFT")


def summing_jobs() -> Iterator[Job]:
    x, y, row, image, channels = normal(N, N), normal(N, N), normal(N), normal(1, 64, 128, 128), normal(64)
    yield from jobs("MatMul Gemm", x, y)
    yield from jobs("Einsum", x, y, equation="ij,ij->i")
    yield from jobs("Det", normal(N * 16, 8, 8))
    yield from jobs("GroupedMatMul", normal(4 * N, 256), normal(4, 256, 64), below(4, 4 * N, 1))
    yield from jobs("BatchNormalization", image, channels, channels, channels, np.abs(channels))
    yield from jobs("GroupNormalization", image, channels, channels, num_groups=8)
    yield from jobs("InstanceNormalization", image, channels, channels)
    yield from jobs("LRN", image, size=5)
    yield from jobs("MeanVarianceNormalization", image)
    yield from jobs("LayerNormalization RMSNormalization", x, row)
    yield from jobs("LpNormalization ArgMax ArgMin LogCumSumExp", x, axis=1)
    reductions = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Sum", "SumSquare")
    yield from jobs(" ".join("Reduce" + name for name in reductions), np.abs(x), [1])
    yield from jobs("ReduceProd", 1 + x / 100, [1])
    yield from jobs("CumSum CumProd", 1 + x / 100, 1)
    yield from jobs("TopK", x, [10])
    yield from jobs("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", x, below(N, N))


def moving_jobs() -> Iterator[Job]:
    x, y, image = normal(N, N), normal(N, N), normal(1, 64, 128, 128)
    order = _random.permuted(np.tile(np.arange(N), (N, 1)), axis=1)
    yield from jobs("Identity Dropout Shape Size Flatten Transpose Trilu EyeLike", x)
    yield from jobs("Reshape", x, [-1, 16])
    yield from jobs("Squeeze Unsqueeze", image, [0])
    yield from jobs("DepthToSpace SpaceToDepth", image, blocksize=2)
    yield from jobs("Concat", x[:512], y[:512], axis=1)
    yield from jobs("Split", x, outputs=4, axis=1, num_outputs=4)
    yield from jobs("Slice", x, [1, -1], [N, 0], [0, 1], [1, -1])
    yield from jobs("Pad", x, [1, 2, 3, 4])
    yield from jobs("Expand", x[:1], [N, N])
    yield from jobs("Tile", x[:256, :256].copy(), [4, 4])
    yield from jobs("ReverseSequence", x.reshape(128, 32, 256), below(128, 32) + 1)
    yield from jobs("Compress", x, x[0] > 0, axis=1)
    yield from jobs("Gather", x, below(N, N))
    yield from jobs("GatherElements", x, order, axis=1)
    yield from jobs("GatherND", x, below(N, N, 1))
    yield from jobs("Scatter ScatterElements", x, order, y, axis=1)
    yield from jobs("ScatterND", x, order[0, :512, None], y[:512])
    yield from jobs("TensorScatter", x.reshape(4, 8, 512, 64), normal(4, 8, 128, 64), below(256, 4))
    yield from jobs("NonZero", np.maximum(x, 0))
    yield from jobs("Unique", np.rint(x * 100), outputs=4)
    yield from jobs("OneHot", below(N, N), N, np.array([0, 1], np.float32))
    yield from jobs("Constant", value=Tensor(x))
    yield from jobs("ConstantOfShape", [N, N])
    yield from jobs("Range", np.float32(0), np.float32(N * N), np.float32(1))


def converting_jobs() -> Iterator[Job]:
    x, codes, scale, zero = normal(N, N), octets(N, N), np.float32(0.02), np.uint8(128)
    yield from jobs("Cast", x, to="float16")
    yield from jobs("CastLike", x, np.ones(1, np.float16))
    yield from jobs("BitCast", x, to="int32")
    yield from jobs("QuantizeLinear", x, scale, zero)
    yield from jobs("DequantizeLinear", codes, scale, zero)
    yield from jobs("DynamicQuantizeLinear", x)
    yield from jobs("MatMulInteger", codes, octets(N, 64), zero, zero)
    yield from jobs("QLinearMatMul", codes, scale, zero, octets(N, 64), scale, zero, scale * 50, zero)
    yield from jobs("Pack", codes >> 5, bits=3)
    yield from jobs("Unpack", codes[:, :384].copy(), N, bits=3)
    yield from jobs("DequantizePacked", octets(N * 4 * 144) >> 2, format="gguf:q4_k", shape=[N, N])


def sequence_jobs() -> Iterator[Job]:
    heads, tokens = normal(8, 16, 128, 64), normal(4, 512, 512) / 8
    yield from jobs("Attention FlexAttention", heads, heads, heads)
    yield from jobs("RotaryEmbedding", heads, normal(128, 32), normal(128, 32), below(128, 8, 128))
    gates = np.abs(normal(4, 512, 8)) / 4
    yield from jobs("LinearAttention", tokens, tokens, tokens, None, -gates, gates, q_num_heads=8, kv_num_heads=8)
    for name, count in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        weights = normal(1, count * 256, 256) / 16
        yield from jobs(name, normal(128, 32, 256), weights, weights, hidden_size=256)
    yield from jobs("CausalConvWithState", normal(1, N, N), normal(N, 1, 4))
    yield from jobs("BlackmanWindow HammingWindow HannWindow", N * N)
    yield from jobs("DFT", normal(N, N, 1))
    yield from jobs("STFT", normal(1, N * N, 1), 256, normal(512))
    yield from jobs("MelWeightMatrix", 256, 8 * N, 16000, np.float32(20), np.float32(7600))


def sampling_jobs() -> Iterator[Job]:
    image, regions = normal(1, 64, 128, 128), boxes(320, 128)
    yield from jobs("GridSample", image, normal(1, 128, 128, 2) / 2)
    yield from jobs("DeformConv", image, normal(8, 64, 3, 3), normal(1, 18, 126, 126))
    yield from jobs(
        "RoiAlign", image, regions, np.zeros(320, np.int64), output_height=7, output_width=7, sampling_ratio=2
    )
    yield from jobs("MaxRoiPool", image, np.pad(regions, ((0, 0), (1, 0))), pooled_shape=[7, 7])


def every_job() -> Iterator[Job]:
    for family in (elementwise_jobs, summing_jobs, moving_jobs, converting_jobs, sequence_jobs, sampling_jobs):
        yield from family()
    yield from (Job(op, list(inputs), attrs) for _, op, inputs, attrs in millions())


@contextmanager
def capped(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def seconds(work: Callable[[], Any], first: float) -> float:
    """CPU time: the best of several calls, unless the `first` was slow."""
    return first if first > 0.3 else min(first, best(work, 2 if first > 0.03 else 9, time.process_time))


def timed(job: Job) -> Row:
    from onnx.reference import ReferenceEvaluator

    opset = _DEPRECATED.get(job.op, NEWEST_OPSET)
    tensors = [None if x is None else Tensor(np.asarray(x, order="C")) for x in job.inputs]
    graph, inputs = as_graph(registry.lookup(job.op, opset), Sample(tensors, job.attrs, job.outputs), opset)
    feeds = {name: tensor.data for name, tensor in inputs.items()}

    def ours() -> list[Tensor]:
        return [value.tensor() for value in evaluate(graph, inputs).outputs]

    def theirs() -> list[Array]:
        return [np.asarray(out, order="C") for out in peer.run(None, feeds)]

    own = seconds(ours, best(ours, 2, time.process_time))
    try:
        peer = ReferenceEvaluator(model_bytes(evaluate(graph, inputs).graph))
        started = time.process_time()
        with capped(PEER_CAP):
            first = best(theirs, 1, time.process_time)
    except TimeoutError:
        return Row(job.op, own, PEER, time.process_time() - started, 1 / 3, "the peer was stopped there")
    except (RuntimeError, TypeError, ValueError) as error:
        return Row(job.op, own, note=f"the peer cannot run it ({type(error).__name__})")
    return Row(job.op, own, PEER, seconds(theirs, first), 1 / 3)


def rows(only: Collection[str] = ()) -> Iterator[Row]:
    wanted = [job for job in every_job() if not only or job.op in only]
    if missing := set(only or (name for name in registry.names() if "." not in name)) - {job.op for job in wanted}:
        raise LookupError(f"no job for {sorted(missing)}")
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = list(map(timed, wanted))
    paired = [row for row in found if row.peer_seconds]
    yield from sorted(found, key=lambda row: (row.peer_seconds or np.inf) / row.seconds)
    own, peer = map(statistics.geometric_mean, zip(*((row.seconds, row.peer_seconds) for row in paired)))
    slow = sum(row.seconds > 3 * (row.peer_seconds or 0) for row in paired)
    yield Row(f"geometric mean of {len(paired)} jobs", own, PEER, peer, note=f"{slow} are over 3x slower")


if __name__ == "__main__":
    from benchmarks.__main__ import line

    for each in rows(sys.argv[1:]):
        print(line(each))
