"""Pools. The integer kernels work on stored values, so the output has the input's quantisation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from vxcheck.ir.call import Call
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.split import by_item
from vxcheck.ir.value import Value
from vxcheck.ops.tflite import draws
from vxcheck.ops.tflite.family import Activation, Real, activate, builtin, channels_first, channels_last
from vxcheck.ops.tflite.scaling import data_type, lowered, output_stage, round_away, same_quant
from vxcheck.ops.tflite.windows import Padding, draw_window, onnx_attrs, pad_parameters, window
from vxcheck.reference.apply import Builder
from vxcheck.reference.integer_kernel import Kernel, Parameters, Site, needs
from vxcheck.tensor.dtypes import FLOAT32, Array


def _kernel_shape(attrs: Mapping[str, Any]) -> tuple[int, int]:
    return attrs["filter_height"], attrs["filter_width"]


def _pool(ops: Builder, pool: Callable[..., Value], x: Value, attrs: Mapping[str, Any]) -> Value:
    image, kernel = channels_first(ops, x), _kernel_shape(attrs)
    y = pool(image, kernel_shape=kernel, **onnx_attrs(window(attrs, x.shape, kernel)))
    return activate(ops, channels_last(ops, y), attrs["fused_activation_function"])


def _prepare(site: Site) -> Parameters:
    x = site.input()
    data_type(x, site.output)
    needs(same_quant(x, site.output))
    return output_stage(site) | pad_parameters(window(site.attrs, x.shape, _kernel_shape(site.attrs)))


def _run(site: Site, p: Parameters, x: Array) -> Array:
    # The float64 mean of whole numbers is a tie only where the exact one is.
    return np.asarray(np.clip(round_away(lowered(site, x)), p["activation_min"], p["activation_max"]), np.int64)


def _draw(d: Draw, quantised: bool = True) -> Sample:
    attrs, (attrs["filter_height"], attrs["filter_width"]), image = draw_window(d, longest=5)
    x = draws.activations(d, (d.integer(1, 2), *image, d.size(33)), draws.draw_type(d) if quantised else FLOAT32)
    return draws.with_output([x], attrs, x.dtype, x.quant)


@builtin(split=by_item(), draw=_draw, integer_kernel=Kernel(_prepare, _run))
def AVERAGE_POOL_2D(
    ops: Builder,
    input: Real,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    filter_width: int,
    filter_height: int,
    fused_activation_function: Activation = "NONE",
    call: Call,
) -> Value:
    """The mean of each window of an NHWC input, without the padding.

    The integer kernel rounds the mean of the stored values, with ties away from zero, not away from the zero point.
    """
    return _pool(ops, ops.AveragePool, input, call.attrs)


@builtin(split=by_item(), draw=_draw, integer_kernel=Kernel(_prepare, _run))
def MAX_POOL_2D(
    ops: Builder,
    input: Real,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    filter_width: int,
    filter_height: int,
    fused_activation_function: Activation = "NONE",
    call: Call,
) -> Value:
    """The maximum of each window of an NHWC input."""
    return _pool(ops, ops.MaxPool, input, call.attrs)


@builtin(split=by_item(), draw=partial(_draw, quantised=False))
def L2_POOL_2D(
    ops: Builder,
    input: Real,
    *,
    padding: Padding = "SAME",
    stride_w: int = 1,
    stride_h: int = 1,
    filter_width: int,
    filter_height: int,
    fused_activation_function: Activation = "NONE",
    call: Call,
) -> Value:
    """The root mean square of each window of an NHWC input, without the padding."""
    return _pool(ops, lambda x, **attrs: ops.Sqrt(ops.AveragePool(ops.Mul(x, x), **attrs)), input, call.attrs)
