"""Variants with another value of one attribute, found from the op's declaration."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from vxcheck.ir.attributes import Attribute, float32
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.cause import listed
from vxcheck.verdict.diagnose.variant import FaultSite, Variant, shown

_EPSILONS = (0.0, 1e-12, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3)
_USUAL: dict[str, tuple[float, ...]] = {
    "epsilon": _EPSILONS,
    "eps": _EPSILONS,
    "cubic_coeff_a": (-0.5, -0.75),
    "sampling_ratio": (1, 2),
    "alpha": (0.0, 0.01, 0.1, 1 / 6, 0.2, 1.0),
    "scale": (1.0,),
}
"""Values that other frameworks have as their default."""
_NEUTRAL = {"strides": 1, "stride": 1, "dilations": 1, "dilation": 1, "pads": 0, "pad": 0, "output_padding": 0}
"""Lists that change nothing when they hold only this value."""
_CONFUSED = (("alpha", "beta"), ("a", "b"), ("height_ratio", "width_ratio"), ("strides", "dilations"))
_RESTATED = {
    *("ksize", "weights", "oc_count_", "input_cnt", "num_inputs", "output_num", "dims", "spectrogram_length"),
    *("stash_type", "seed", "chunk_size", "sorted", "ratio"),
}
"""Attributes that repeat the shapes of the tensors, or that leave a correct kernel's result as it is."""


def ignored(site: FaultSite) -> Iterator[Variant]:
    """Each stated attribute at its default."""
    for name, value in site.node.attrs.items():
        default = site.op.defaults.get(name, value)
        if isinstance(value, Tensor) or _same(site, site.op.attributes[name], value, default) or name == "kernel_shape":
            continue
        text = f"{name}={shown(value)} ignored" + ("" if default is None else f", as {name}={shown(default)}")
        # Without a default to compare with, a stated value may be just what the op would have chosen.
        matters = (default is not None or name in _NEUTRAL) and name not in _RESTATED
        matters &= str(value).lower() != "valid" and default != "undefined"
        remedy = "choose inputs or sizes on which it has an effect, or remove it" if matters else ""
        build = partial(site.with_attrs, {name: default})
        yield site.variant("attribute", text, build, remedy, f"{name} ignored")


def _same(site: FaultSite, attribute: Attribute, a: Any, b: Any) -> bool:
    if attribute.is_axis and isinstance(a, int) and isinstance(b, int) and (rank := _rank(site)):
        return (a - b) % rank == 0
    if isinstance(a, tuple) and attribute.name in _NEUTRAL and (b is None or isinstance(b, tuple)):
        return a == b or all(n in (0, _NEUTRAL[attribute.name]) for n in (*a, *(b or ())))
    return bool(a == b)


def _rank(site: FaultSite) -> int:
    return len(site.shape(site.given[0])) if site.given else 0


def _changed(site: FaultSite, changes: dict[str, Any], note: str = "") -> Variant:
    new = listed([f"{name}={shown(value)}" for name, value in changes.items()])
    old = [shown(site.attrs[name]) for name in changes if site.attrs[name] is not None]
    text = new + (f" (not {listed(old)})" if len(old) == len(changes) else "") + note
    return site.variant("attribute", text, partial(site.with_attrs, changes))


def _alternatives(site: FaultSite, attribute: Attribute) -> list[Any]:
    """Other values of an enum, a flag or an axis. The default is left out, since `ignored` tries it."""
    value = site.attrs[attribute.name]
    values = attribute.choices or (range(_rank(site)) if attribute.is_axis and not isinstance(value, tuple) else ())
    known = (value, site.op.defaults.get(attribute.name, value))
    return [each for each in values if not any(_same(site, attribute, each, other) for other in known)]


def others(site: FaultSite) -> Iterator[Variant]:
    for name, attribute in site.op.attributes.items():
        if name == "auto_pad" and any(site.attrs.get("pads") or ()):
            continue
        for value in _alternatives(site, attribute):
            yield _changed(site, {name: value})
    for name, value in site.attrs.items():
        if isinstance(value, tuple) and all(isinstance(item, int) for item in value):
            for other, note in _reordered(site, name, value).items():
                yield _changed(site, {name: other}, note)
    for position in site.given:
        yield from _index_operand(site, position)


def _reordered(site: FaultSite, name: str, value: tuple[int, ...]) -> dict[tuple[int, ...], str]:
    """The ways in which a list with an entry for each axis, or for each side, is misread."""
    found = {value[::-1]: ": the axes reversed"}
    if name in ("pads", "pad", "crop") and len(value) % 2 == 0:
        half, paired = len(value) // 2, not site.op.dialect.is_onnx
        begin, end = (value[::2], value[1::2]) if paired else (value[:half], value[half:])
        total, none = tuple(a + b for a, b in zip(begin, end)), (0,) * half

        def joined(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(itertools.chain(*zip(a, b))) if paired else a + b

        sides = {
            ": the padding on the other side": (end, begin),
            ": the axes reversed": (begin[::-1], end[::-1]),
            ": the sides in another order": (value[:half], value[half:]) if paired else (value[::2], value[1::2]),
            ": all the padding after": (none, total),
            ": all the padding before": (total, none),
            ": the first pad on both sides": (begin, begin),
        }
        found = {}
        for note, pair in sides.items():
            found.setdefault(joined(*pair), note)
    elif name == "perm":
        found = {tuple(np.argsort(value).tolist()): ": the inverse permutation"}
    elif name in ("axes", "axis") and len(value) == 1:
        found = {(axis,): "" for axis in range(_rank(site)) if (axis - value[0]) % _rank(site)}
    elif name in _NEUTRAL and value:
        found.setdefault(value[:1] * len(value), ": the first for every axis")
    return {other: note for other, note in found.items() if other != value}


def _index_operand(site: FaultSite, position: int) -> Iterator[Variant]:
    """Newer opsets pass as operands what older ones had as attributes."""
    name = site.name(position)
    if not site.op.operand(position).types.index or name not in ("axes", "axis", "pads", "steps", "repeats", "k"):
        return
    data = site.tensor(position).data
    value = tuple(data.ravel().tolist())
    found = {(value[0] + step,): "" for step in (1, -1)} if name == "k" and value else _reordered(site, name, value)
    for other, note in found.items():
        array = np.array(other, data.dtype if min(other) >= 0 else np.int64).reshape(data.shape)
        build = partial(site.with_operands, {position: Tensor(array)})
        yield site.variant("attribute", f"{name}={shown(other)} (not {shown(value)}){note}", build)


def unlikely(site: FaultSite) -> Iterator[Variant]:
    """Other numbers, and two attributes that are often wrong together."""
    attrs, declared = site.attrs, site.op.attributes
    if attrs.get("mode") == "nearest" and "nearest_mode" in attrs:
        names = ("coordinate_transformation_mode", "nearest_mode")
        for pair in itertools.product(("asymmetric", "half_pixel", "align_corners"), declared[names[1]].choices):
            if all(attrs[name] != value for name, value in zip(names, pair)):
                yield _changed(site, dict(zip(names, pair)))
    flags = [name for name, attribute in declared.items() if attribute.choices == (0, 1) and attrs[name] is not None]
    for pair in itertools.combinations(flags[:4], 2):
        yield _changed(site, {name: type(attrs[name])(not attrs[name]) for name in pair})
    upright = [(name, name.replace("_h", "_w").replace("_weight", "_width")) for name in attrs if "_h" in name]
    for first, second in (*_CONFUSED, *upright):
        if (
            first in attrs
            and second in attrs
            and attrs[first] != attrs[second]
            and None not in (attrs[first], attrs[second])
        ):
            yield _changed(site, {first: attrs[second], second: attrs[first]}, ": the two swapped")
    for name, value in attrs.items():
        numbers = [float32(n) if isinstance(n, float) else n for n in _USUAL.get(name, ())]
        if declared[name].forms == (int,) and not declared[name].is_axis and name in site.node.attrs:
            numbers += [value - 1, value + 1]
        for number in dict.fromkeys(numbers):
            if type(number) in declared[name].forms and number not in (value, site.op.defaults.get(name)):
                yield _changed(site, {name: number})
