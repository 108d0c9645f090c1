"""The longer TIM-VX lowerings against plain float32 loops, which share no code with them and must pass `auto`."""

import math

import numpy as np
import pytest

from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.tensor import Tensor

ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "hardsigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "none": lambda x: x,
}


def given(x):
    return np.float32(0) if x is None else x


def clipped(x, limit):
    return np.clip(x, -limit, limit) if limit else x


def lstm_direction(x, states, weights, norms, attrs, backward, usual):
    """The `usual` LSTM clips its projection, and shows the new cell state to the output gate."""
    x = x if attrs["time_major"] else x.swapaxes(0, 1)
    act, squash = np.tanh, ACTIVATIONS[attrs["recurrent_act_type"]]
    h, c = (np.zeros((x.shape[1], n), "f") + given(s) for n, s in zip(weights[5].shape[::-1], states))

    def gate(k, step, peephole=None):
        total = step @ weights[k].T + h @ weights[4 + k].T + given(peephole) * c
        if norms[k] is not None:
            total = norms[k] * (total - total.mean(1, keepdims=True)) / np.sqrt(total.var(1, keepdims=True))
        return total + weights[11 + k]

    history = []
    for step in x[::-1] if backward else x:
        forget = squash(gate(1, step, weights[9]) + attrs["forget_bias"])
        admit = 1 - forget if weights[0] is None else squash(gate(0, step, weights[8]))
        early = gate(3, step, weights[10])
        c = clipped(forget * c + admit * act(gate(2, step)), attrs["cell_clip"])
        h = squash(gate(3, step, weights[10]) if usual else early) * act(c)
        if weights[15] is not None:
            h = clipped(h @ weights[15].T + given(weights[16]), attrs["proj_clip"] * usual)
        history.append(h)
    sequence = np.array(history[::-1] if backward else history)
    return [(sequence if attrs["time_major"] else sequence.swapaxes(0, 1)) if attrs["return_sequences"] else h, h, c]


def lstm(inputs, attrs, usual=False):
    return lstm_direction(inputs[0], inputs[1:3], inputs[3:20], inputs[20:24], attrs, False, usual)


def bidirectional_lstm(inputs, attrs):
    forward = lstm_direction(inputs[0], inputs[35:37], inputs[1:18], inputs[48:52], attrs, False, False)
    return forward + lstm_direction(inputs[0], inputs[37:39], inputs[18:35], inputs[52:56], attrs, True, False)


def gru(inputs, attrs):
    x, h, wz, wr, wh, rz, rr, rh, *biases = inputs
    x, b = x if attrs["time_major"] else x.swapaxes(0, 1), [given(bias) for bias in biases]
    act, squash = ACTIVATIONS[attrs["activation"]], ACTIVATIONS[attrs["recurrent_activation"]]
    h, history = np.zeros((x.shape[1], len(rz)), "f") + given(h), []
    for step in x:
        z, r = squash(step @ wz.T + h @ rz.T + b[0] + b[3]), squash(step @ wr.T + h @ rr.T + b[1] + b[4])
        recalled = r * (h @ rh.T + b[5]) if attrs["reset_after"] else (r * h) @ rh.T + b[5]
        h = z * h + (1 - z) * act(step @ wh.T + b[2] + recalled)
        history.append(h)
    return [np.stack(history, 0 if attrs["time_major"] else 1) if attrs["return_sequences"] else h, h]


def roi_align(inputs, attrs):
    def weights(first, last, side, size):
        """[bins, size]: how much of each pixel a bin takes along one axis."""
        first, last = (end * (1 / np.float32(attrs[f"{side}_ratio"])) for end in (first, last))
        out = np.zeros((attrs[f"output_{side}"], size), "f")
        width = max(last - first, np.float32(1)) / len(out)
        count = attrs[f"{side}_sample_num"] or math.ceil(width)
        for index, sample in np.ndindex(len(out), count):
            at = first + index * width + (sample + 0.5) * width / count
            if at <= size:
                at = min(at, size - 1)
                out[index, int(at)] += (1 - at % 1) / count
                out[index, min(int(at) + 1, size - 1)] += at % 1 / count
        return out

    x, rois, batch = inputs
    rows = [weights(roi[1], roi[3], "height", x.shape[2]) for roi in rois]
    columns = [weights(roi[0], roi[2], "width", x.shape[3]) for roi in rois]
    return [np.array([down @ x[n] @ across.T for n, down, across in zip(batch, rows, columns)])]


def deconvolution(inputs, attrs):
    x, w, bias = inputs
    x = x if attrs["input_layout"] == "whcn" else np.moveaxis(x, 3, 1)
    order = {"whicoc": "oiyx", "ocicwh": "yxio", "icocwh": "yxoi", "icwhoc": "oyxi"}[attrs["kernel_layout"]]
    w = np.einsum(f"{order}->oiyx", w)
    if attrs["group"] > 1:
        w = np.eye(x.shape[1], dtype="f")[:, :, None, None] * w
    (sx, sy), (ox, oy), (left, right, top, bottom) = attrs["stride"], attrs["output_padding"], attrs["pad"]
    (height, width), (kh, kw) = x.shape[2:], w.shape[2:]
    y = np.zeros((len(x), len(w), (height - 1) * sy + kh + oy, (width - 1) * sx + kw + ox), "f")
    for i, j in np.ndindex(height, width):
        y[:, :, i * sy : i * sy + kh, j * sx : j * sx + kw] += np.einsum("ni,oiyx->noyx", x[:, :, i, j], w)
    y = y[:, :, top : y.shape[2] - bottom, left : y.shape[3] - right] + given(bias).reshape(-1, 1, 1)
    return [y if attrs["input_layout"] == "whcn" else np.moveaxis(y, 1, 3)]


LOOPS = {
    "UnidirectionalSequenceLstm": lstm,
    "BidirectionalSequenceLstm": bidirectional_lstm,
    "UnidirectionalSequenceGRU": gru,
    "RoiAlign": roi_align,
    "DeConv2d": deconvolution,
}


def held_against(name, sample, **options):
    """Checks the loop's outputs against the op's bounds, and returns the widths of those."""
    op = registry.lookup(f"timvx.{name}")
    arrays = [x and (x.data.astype("f") if x.dtype.is_float else x.data) for x in sample.inputs]
    graph, inputs = as_graph(op, sample._replace(inputs=[None if x is None else Tensor(x) for x in arrays]), 21)
    widths = []
    looped = LOOPS[name](arrays, op.with_defaults(graph.nodes[0].attrs), **options)
    for value, got in zip(evaluate(graph, inputs, bounds=True).outputs, looped, strict=True):
        low, high, also = value.accepted()
        assert got.shape == value.shape
        assert np.any([(a <= got) & (got <= b) for a, b in ((low, high), *also)], axis=0).all()
        widths += np.broadcast_to(high - low, got.shape).ravel().tolist()
    return widths


@pytest.mark.parametrize("name", LOOPS)
def test_a_plain_loop_passes_a_tight_bound(name):
    op = registry.lookup(f"timvx.{name}")
    widths = [width for seed in range(30) for width in held_against(name, op.draw(Draw(op, seed)))]
    assert np.quantile(widths, 0.9) < 1e-3


def test_the_usual_lstm_passes_too():
    op = registry.lookup("timvx.UnidirectionalSequenceLstm")
    for seed in range(30):
        held_against("UnidirectionalSequenceLstm", op.draw(Draw(op, seed)), usual=True)


def test_the_bound_of_an_unrolled_lstm_stays_tight_over_a_long_sequence():
    random = np.random.default_rng(0)

    def some(*shape):
        return Tensor(random.uniform(-0.5, 0.5, shape).astype("f"))

    weights = [some(16, size) for size in (8, 16) for _ in range(4)] + [some(16) for _ in range(7)]
    inputs = [some(2, 100, 8), None, None, *weights, *[None] * 6]
    sample = Sample(inputs, {"cell_clip": 3.0, "return_sequences": True}, 3)
    assert max(held_against("UnidirectionalSequenceLstm", sample)) < 1e-3
