"""For every op, a kernel that is a few times worse than the op's rule allows fails.

The errors are stated here and not taken from the rules, so that a rule cannot be widened unnoticed.
"""

from fnmatch import fnmatchcase
from itertools import islice

import numpy as np
import pytest

from vxcheck.errors import InputError, Rejected
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import FLOAT16, FLOAT32
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import mismatches
from vxcheck.verdict.trial import derived

# An error that must fail, in roundings of the result or of the tensor's RMS: in float32, and in float16.
USUAL = (40, 5)
COARSER = {
    # The error of a coordinate, times the slope of the image.
    "Resize *.Resize *RoiAlign GridSample DeformConv": (500, 14),
    "DFT STFT": (300, 10),
    "*Attention": (280, 70),
    "Attention FlexAttention": (70, 18),
    "RNN GRU LSTM *Rnn *RnnExt *Lstm *GRU *Cell *_LSTM": (180, 48),
    # Results that cancel, so that the terms are far larger.
    "Sum Mean *.AddN *.ADD_N *.MEAN *.SUM *.Moments *Loss *.MatMulNBits *.SkipLayerNormalization": (120, 24),
    "AffineGrid Upsample *.Resize1d *.RESIZE_BILINEAR *.MaxpoolGrad *.ScatterND *.FLOOR_DIV": (40, 22),
    "LRN *.LocalResponseNormalization *.LOCAL_RESPONSE_NORMALIZATION SwiGLU Swish": (45, 8),
    "*.CONV_2D *.TRANSPOSE_CONV *.FULLY_CONNECTED LinearAttention GlobalAveragePool MeanVarianceNormalization": (60, 5),
    # It quantises its state at each step, and a tie may go either way.
    "microsoft.DynamicQuantizeLSTM": (1e6, 0),
}


def error_for(name, dtype):
    rows = [row for names, row in COARSER.items() if any(fnmatchcase(name, each) for each in names.split())]
    return (rows or [USUAL])[-1][dtype is FLOAT16] * dtype.unit


def results(op, dtype):
    """Finite results of the op's own draws, with their float operands in `dtype`."""
    for seed in range(24):
        graph, inputs = as_graph(op, op.draw(Draw(op, seed)), opset_for(op))
        drawn = next((x.dtype for x in inputs.values() if x.dtype.is_float), dtype)
        if any(x.quant for x in inputs.values()) or drawn.bits < 16:
            continue
        if drawn is not dtype:
            inputs = {name: Tensor(dtype.store(x.real())) if x.dtype is drawn else x for name, x in inputs.items()}
            graph = graph._replace(constants={name: inputs[name] for name in graph.constants}, types={})
        try:
            value = evaluate(graph, inputs, bounds=True).outputs[0]
        except (Rejected, InputError):
            continue
        if value.dtype is dtype and not value.quantised and np.isfinite(value.data).all() and value.data.any():
            yield value


def inexact(value):
    """Where the rule allows a limited error on both sides. The far side of a jump, as of a floor, is no rounding."""
    low, high = value.bound[:2] if value.bound else (value.data, value.data)
    return np.asarray((low < value.data) & (value.data < high) & np.isfinite(high - low))


@pytest.mark.parametrize("name", registry.names())
@np.errstate(all="ignore")
def test_a_kernel_a_few_times_worse_than_the_rule_fails(name):
    for dtype in (FLOAT32, FLOAT16):
        values = list(islice(results(registry.versions(name)[-1], dtype), 12))
        # Exact elements fail under any rule, and where they are the most they would hide a widened one.
        for chosen in ([(value, ...) for value in values], [(v, inexact(v)) for v in values if inexact(v).any()]):
            caught = []
            for value, counted in chosen[:5]:
                size = np.maximum(np.abs(value.data), np.sqrt(np.mean(value.data**2)))
                error, expected = (
                    error_for(name, dtype) * np.maximum(size, dtype.tiny),
                    derived(value, AUTO, None, "", ""),
                )
                for wrong in (value.data + error, value.data - error):
                    caught.append(mismatches(Tensor(dtype.store(wrong)), expected)[counted].mean())
            assert not caught or np.median(caught) > 0.5, f"{dtype}: the shares of the elements that fail are {caught}"
