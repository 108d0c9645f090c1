"""What attention kernels may lose: fused ones, and those that store every stage in a narrow type."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import cast

import numpy as np

from vxcheck.bounds import noise
from vxcheck.bounds.drift import run_length
from vxcheck.bounds.rules import opened, stored_noise
from vxcheck.bounds.sums import random_loss, summation
from vxcheck.ir.call import Call, Loss, Noise
from vxcheck.ir.value import Bound
from vxcheck.ops.onnx.attention_scores import (
    Heads,
    all_operands,
    by_head,
    full_mask,
    grouped,
    merge_heads,
    scale_of,
    score_stages,
    settings,
    without_padding,
)
from vxcheck.tensor.dtypes import FLOAT32, FLOAT64, Array, DType

_LINEAR = 0.05
"""Up to this standard deviation of a score, exp is near enough to linear for the result's error to be normal."""
_SHORTEST_RUN = 1.5
"""Random narrow values have a few equal neighbours too."""
_SPREAD = 3
"""Independent errors add up to no more than this many times their root sum of squares."""
_SCALE_ROUNDINGS = 3
"""Of a score: the scale's root is rounded and used twice, and one more is a margin."""
_CAP_ROUNDINGS, _TANH_ROUNDINGS = 3, 4
"""Of cap * tanh(score / cap): one for each step that is stored, and a margin of roundings of 1 for tanh."""
_EXP_ROUNDINGS, _DIVISOR_ROUNDINGS = 4, 3
"""Margins: for each exponential, and for the divisor, times 1 + the root of the number of keys."""
_TRUNCATED_STAGES = 3
"""A margin: the roundings that truncating stores take off the scores, and off the result."""
_NEGLIGIBLE = 700
"""A score this far below the largest has a weight of about 1e-304, which no result shows."""


def _narrowest(call: Call) -> DType:
    """The coarsest type that a kernel may keep scores and probabilities in."""
    found = [call.accumulator, call.arithmetic.operands or FLOAT64, call.attrs["softmax_precision"] or FLOAT64]
    if call.arithmetic.intermediates != "wide":
        found += [call.dtype, call.operand(2).dtype]
    return max(found, key=lambda dtype: dtype.unit)


def _unit(call: Call) -> float:
    """The largest relative error of storing a stage."""
    return _narrowest(call).unit * (1 if call.arithmetic.store == "nearest" and not call.arithmetic.operands else 2)


def _score_losses(call: Call, parts: Heads, radii: Heads | None, stages: list[Array]) -> list[Array]:
    """What the first three stages may lose."""
    scale, unit = abs(scale_of(parts.q, call.attrs)), _unit(call)
    q, k = np.abs(parts.q) * scale, np.abs(parts.k).swapaxes(2, 3)
    magnitude = grouped(q, k)
    # Q and K may each be multiplied by the rounded root of the scale, and rounded.
    scaling = 2 * unit * np.minimum(magnitude, np.sqrt(grouped(2 * q * q, k * k)))
    # ONNX's own function takes that root in float32, even for float64.
    scaling += _SCALE_ROUNDINGS * max(unit, FLOAT32.unit) * np.abs(stages[0])
    raw = summation(call, magnitude, q.shape[3], stages[0]) * np.sqrt(_repeats(parts)) + scaling
    if radii:
        raw = raw + grouped(q + radii.q * scale, k + radii.k.swapaxes(2, 3)) - magnitude
    capped = raw
    if cap := abs(call.attrs.get("softcap", 0)):
        slope = 1 - np.tanh(np.maximum(np.abs(stages[0]) - raw, 0) / cap) ** 2
        capped = slope * raw + _CAP_ROUNDINGS * unit * np.abs(stages[1]) + _TANH_ROUNDINGS * call.accumulator.unit * cap
    biased = capped + unit * np.abs(stages[2]) * (stages[2] != stages[1])
    if 3 in call.inexact and (radius := call.radius(3)) is not None:
        biased = biased + full_mask(radius, biased.shape, 0.0)
    return [raw, capped, np.where(stages[2] == -np.inf, 0.0, biased)]


def _shifted(weights: Array, change: Array) -> Array:
    """The most that each probability moves when every score moves by up to `change`."""
    up, down = weights * np.exp(change), weights * np.exp(-change)
    high = up / (up + np.maximum(down.sum(-1, keepdims=True) - down, 0))
    low = down / (down + np.maximum(up.sum(-1, keepdims=True) - up, 0))
    return np.where(change < 700, np.nan_to_num(np.maximum(high - weights, weights - low)), 1.0)


def _copies(parts: Heads) -> Array:
    """How many times each key occurs in its head, as padding does, in a shape that broadcasts against the scores."""
    batch, heads, keys, size = parts.k.shape
    marks = (parts.k * np.sqrt(np.arange(size) + np.pi)).sum(-1) + 1j * np.arange(batch * heads).reshape(
        batch, heads, 1
    )
    _, which, counts = np.unique(marks.ravel(), return_inverse=True, return_counts=True)
    return np.asarray(counts[which].reshape(batch, heads, 1, keys).repeat(parts.q.shape[1] // heads, 1))


def _repeats(parts: Heads) -> Array | float:
    """How many neighbouring terms of a score may be equal, and so round alike: the shorter of Q's and K's runs."""
    queries, keys = run_length(parts.q), run_length(parts.k)
    if min(queries.max(initial=0), keys.max(initial=0)) < _SHORTEST_RUN:
        return 1.0
    return np.asarray(np.minimum(queries, keys.swapaxes(2, 3).repeat(parts.q.shape[1] // parts.k.shape[1], 1)))


def _together(sizes: Array, v: Array, centre: Array | float, copies: Array) -> Array:
    """The sum over the keys of errors of up to sizes * (v - centre), which only `copies` of one key share."""
    aligned = sizes.sum(-1, keepdims=True) * _moment(sizes, v, centre)
    return np.asarray(np.sqrt(np.minimum(aligned, _SPREAD**2 * _moment(sizes * sizes * copies, v, centre))))


def _moment(weights: Array, v: Array, centre: Array | float) -> Array:
    """The sum over the keys of weights * (v - centre)^2."""
    total = weights.sum(-1, keepdims=True)
    return np.asarray(np.maximum(grouped(weights, v * v) - 2 * centre * grouped(weights, v) + centre**2 * total, 0))


def _noise(call: Call, parts: Heads, stages: list[Array]) -> tuple[Array, Array, Array, Array]:
    """By head: the standard deviations of each element's own error and of its row's gain, and the shared error.

    Also the largest standard deviation of a score in each row, weighted by the root of its probability.
    """
    narrowest, scale, work = _narrowest(call), scale_of(parts.q, call.attrs), call.accumulator.unit
    raw, capped, biased, weights = stages
    y, seen, rounding = grouped(weights, parts.v), biased != -np.inf, noise.RELATIVE * narrowest.unit
    keys, copies = parts.k.swapaxes(2, 3), _copies(parts)
    norm = np.sqrt(grouped(np.square(parts.q * scale), np.square(keys)))
    scores = np.where(seen, biased, 0.0)
    below = np.where(seen, biased.max(-1, keepdims=True, initial=-np.inf) - biased, 0.0)
    # Roundings of Q, of K, of a score before and after it is scaled, capped and masked, of its distance from the
    # maximum and of its exponential; and the errors of the sum and of exp itself.
    stored = 2 * norm**2 + 2 * raw**2 + 3 * (capped != raw) * capped**2 + (scores != capped) * scores**2 + below**2 + 1
    variance = rounding**2 * stored + noise.serial_sum(work, parts.q.shape[3], raw, norm) ** 2 * _repeats(parts)
    variance += (noise.FUNCTION * work) ** 2 * (1 + below**2 / 4 + call.attrs.get("softcap", 0) ** 2)
    variance = np.where(seen, variance, 0.0) * weights
    worst = np.sqrt(variance.max(-1, keepdims=True, initial=0))
    total = _moment(variance * weights * copies, parts.v, y)
    # The probabilities are stored, perhaps as subnormals, and the values may be narrowed.
    floor = noise.ROUNDING * np.minimum(
        2 * narrowest.tiny * (narrowest.unit if narrowest.bits < 32 else 1), 4 * weights
    )
    squares = grouped(weights**2, parts.v**2)
    total += _moment(((rounding * weights) ** 2 + floor**2) * copies, parts.v, 0.0) + rounding**2 * squares
    # Equal keys give equal terms, which round alike.
    alike = np.maximum((weights * copies).sum(-1, keepdims=True), 1)
    total += noise.serial_sum(work, weights.shape[3], y, np.sqrt(squares)) ** 2 * alike

    def effect(change: Array) -> Array:
        """How far a small change of the scores moves the result."""
        change = weights * np.where(seen, change, 0.0)
        return np.abs(grouped(change, parts.v) - y * change.sum(-1, keepdims=True))

    # A query's rounding reaches all its keys, and adds up where they resemble their values.
    root = math.sqrt(abs(scale))
    total += effect(grouped(narrowest.round(parts.q * root) - parts.q * root, keys) * root) ** 2
    # So does the rounding of the scale or of its root, which ONNX's function takes in float32 even for float64.
    factor = max(narrowest, FLOAT32, key=lambda dtype: dtype.unit).round
    wrong = max(abs(factor(np.array(x)) ** power - abs(scale)) for x, power in ((root, 2), (abs(scale), 1)))
    shared = (wrong / (abs(scale) or 1) + work) * effect(raw) + 2 * work * np.abs(y)
    shared += np.minimum(effect(np.where(floor > rounding * weights, 1.0, 0.0)), np.sqrt(weights.shape[3] * total))
    if narrowest.bits < 32:
        shared += noise.truncating_sum(FLOAT32.unit, weights.shape[3], y, grouped(weights, np.abs(parts.v)))
    elif narrowest is FLOAT32:
        # Fused kernels build a float32 product from three TF32 ones, on tensor cores, which truncate.
        shared += noise.truncating_sum(work, weights.shape[3], y, 0.0)
        shared += noise.truncating_sum(work, parts.q.shape[3], effect(raw), 0.0)
    if call.arithmetic.store != "nearest" or call.arithmetic.operands:
        # Truncating shrinks every stage alike.
        shared += _TRUNCATED_STAGES * narrowest.unit * (effect(raw) + effect(below) / _TRUNCATED_STAGES + np.abs(y))
    gain = np.hypot(math.sqrt(2) * rounding, noise.serial_sum(work, weights.shape[3], 1.0, 0.0) * np.sqrt(alike))
    return np.sqrt(total), gain * y, shared, worst


def attention_noise(call: Call) -> Noise | None:
    """The typical errors of a kernel that stores every stage, as ONNX's function does. A fused one loses less."""
    inputs = all_operands(call.inputs)
    parts = without_padding(by_head(inputs, settings(call)), inputs)
    stages = score_stages(parts, inputs, settings(call))
    own, gain, shared, worst = _noise(call, parts, stages)
    # Rows whose divisors are alike round them alike.
    divisors = np.broadcast_to(
        stored_noise(_narrowest(call), 1 / stages[3].max(-1, keepdims=True, initial=0))[1], own.shape
    )
    own, gain, shared, divisors = (
        x if inputs[0].ndim == 4 else merge_heads(x) for x in (own * np.exp(2 * worst), gain, shared, divisors)
    )
    return Noise([(own, call.result), (gain, divisors)], shared)


def attention_error(call: Call) -> list[Loss]:
    """The scores lose what sums of products do; that is carried through the softmax into a last such sum.

    Statistical: errors at distinct keys count as independent. A narrow kernel may round every stage to its type.
    A NaN or an infinity at a masked key may give NaN, or be passed over.
    """
    inputs = all_operands(call.inputs)
    whole = by_head(inputs, settings(call))
    parts = without_padding(whole, inputs)
    found = _losses(call, parts)
    if len(found) > 3 and call.attrs["qk_matmul_output_mode"] < 2 and not np.array_equal(whole.k, parts.k):
        unread = grouped(
            np.ones(parts.q.shape), (whole.k != parts.k).swapaxes(2, 3) & ~np.isnan(parts.k).swapaxes(2, 3)
        )
        found[3] = opened(replace(call, results=call.results[3:]), found[3], unread > 0)
    is_bad = ~(np.isfinite(parts.k).all(-1, keepdims=True) & np.isfinite(parts.v).all(-1, keepdims=True))
    if not is_bad.any():
        return found
    clean = Heads(parts.q, *(np.where(is_bad, 0.0, x) for x in parts[1:]))
    stages = score_stages(clean, inputs, settings(call))
    y = grouped(stages[3], clean.v)
    spared = np.broadcast_to(grouped(stages[2] != -np.inf, np.asarray(is_bad)) == 0, y.shape)
    y, spared = (x if inputs[0].ndim == 4 else merge_heads(x) for x in (y, spared))
    usual, other = (
        np.where(np.isfinite(x), cast(Array, loss), 0)
        for x, loss in ((call.result, found[0]), (y, _losses(call, clean)[0]))
    )
    limits = [np.where(spared, y + sign * other, call.result + sign * usual) for sign in (-1, 1)]
    return [Bound(limits[0], limits[1], ((call.result, call.result),)), *found[1:]]


def attention_floor(call: Call) -> Array:
    """What the last sum loses, which is part of every limit."""
    (weights, v), (q, k, _, _, past_key, *_) = call.for_floor, all_operands(call.inputs)
    magnitude, keys = grouped(weights, np.abs(v)), k.shape[-2] + (0 if past_key is None else past_key.shape[2])
    return random_loss(call, magnitude if q.ndim == 4 else merge_heads(magnitude), keys, np.abs(call.result))


def _losses(call: Call, parts: Heads) -> list[Loss]:
    inputs, attrs, narrowest, radii = all_operands(call.inputs), settings(call), _narrowest(call), None
    if call.inexact:
        spans = [x if x is None or i in (3, 6) else _radius_of(call, i) for i, x in enumerate(inputs)]
        radii = by_head(spans, attrs)
    stages = score_stages(parts, inputs, attrs)
    weights, losses = stages[3], _score_losses(call, parts, radii, stages)
    y, unit, seen = grouped(weights, parts.v), _unit(call), stages[2] != -np.inf
    below = np.where(seen, stages[2].max(-1, keepdims=True, initial=-np.inf) - stages[2], 0.0)
    change = (
        losses[2] + (unit + 2 * call.accumulator.unit) * below + seen * (unit + _EXP_ROUNDINGS * call.accumulator.unit)
    )
    # Scores far below the largest matter only if their errors could bring them up to it.
    lowest = (stages[2] - change).max(-1, keepdims=True, initial=-np.inf)
    change = np.where(stages[2] + change < lowest - _NEGLIGIBLE, 0.0, change)
    dividing = 2 * unit + _DIVISOR_ROUNDINGS * call.accumulator.unit * (1 + np.sqrt(weights.shape[3]))
    storing = seen * np.maximum(unit * weights, narrowest.tiny * (unit if narrowest.bits < 32 else 1))

    sizes = weights * np.expm1(change) / np.maximum((weights * np.exp(-change)).sum(-1, keepdims=True), 1e-300)
    magnitude = grouped(weights, np.abs(parts.v))
    copies = _copies(parts)
    moved = _together(sizes, parts.v, y, copies)
    if radii:
        # Errors that the operands carry need not be independent.
        moved = np.maximum(moved, grouped(sizes, np.abs(parts.v)) + np.abs(y) * sizes.sum(-1, keepdims=True))
        moved = moved + grouped(weights + sizes, radii.v)
    # An average of the values cannot leave their range, however wrong the weights.
    moved = np.fmin(moved, np.abs(y) + (np.abs(parts.v) + (radii.v if radii else 0)).max(initial=0))
    loss = (
        moved
        + _together(storing, parts.v, 0.0, copies)
        + dividing * np.abs(y)
        + summation(call, magnitude, weights.shape[3], y)
    )
    if call.arithmetic.operands:
        loss += 2 * call.arithmetic.operands.unit * magnitude
    if not radii:
        own, gain, shared, worst = _noise(call, parts, stages)
        usual = (
            noise.SUM_DEVIATIONS * np.hypot(own, gain)
            + noise.SHARED_MARGIN * shared
            + summation(call, magnitude, weights.shape[3], y)
        )
        loss = np.where(worst < _LINEAR, np.fmin(loss, usual), loss)
    found: list[Loss] = [loss if inputs[0].ndim == 4 else merge_heads(loss)]
    found += [radii and Bound(x - radii[i], x + radii[i]) for i, x in ((1, parts.k), (2, parts.v))]
    if len(call.results) > 3:
        mode = attrs["qk_matmul_output_mode"]
        last = losses[mode] if mode < 3 else _shifted(weights, change) + storing + dividing * weights
        # Kernels also mask with the type's least number.
        least = np.where(seen | (mode != 2), stages[mode], call.dtype.min)
        found.append(Bound(stages[mode] - last, stages[mode] + last, ((least, least),) if mode == 2 else ()))
    return found


def _radius_of(call: Call, position: int) -> Array:
    radius = call.radius(position)
    return np.zeros(call.operand(position).shape) if radius is None else radius
