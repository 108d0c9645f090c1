"""Choosing among overlapping boxes."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np

from vxcheck.errors import require
from vxcheck.ir.call import Call, Loss
from vxcheck.ir.declare import op
from vxcheck.ir.draw import Draw, Sample
from vxcheck.ir.operands import scalar
from vxcheck.ir.signature import Flag, Index, types
from vxcheck.ir.value import Bound
from vxcheck.tensor.dtypes import FLOAT32, Array

Single = Annotated[Array, types("float32")]


def _scalar(name: str, value: Array | None, default: float) -> Any:
    return default if value is None else scalar(value, name)


def _survivors(low: Array, high: Array, order: Array, most: int, threshold: float) -> list[int]:
    """Of the boxes `order`, best first, those that no better survivor overlaps too much. Corners are [2, boxes]."""
    kept: list[int] = []
    area = (high - low).prod(axis=0)
    while order.size and len(kept) < most:
        best, order = order[0], order[1:]
        kept.append(best)
        sides = np.minimum(high.take(order, 1), high[:, [best]]) - np.maximum(low.take(order, 1), low[:, [best]])
        shared = np.maximum(sides, 0).prod(axis=0)
        order = order[~(shared / (area[order] + area[best] - shared) > threshold)]
    return kept


def _suppress(inputs: list[Any], centred: int, work: Any = np.float32, last_of_ties: bool = False) -> Array:
    boxes, scores = inputs[:2]
    require(boxes.ndim == 3 and boxes.shape[2] == 4, f"boxes must be [batches, boxes, 4], not {list(boxes.shape)}")
    require(
        scores.ndim == 3 and scores.shape[::2] == boxes.shape[:2],
        f"scores must be [{boxes.shape[0]}, classes, {boxes.shape[1]}], not {list(scores.shape)}",
    )
    most, overlap = _scalar("max_output_boxes_per_class", inputs[2], 0), _scalar("iou_threshold", inputs[3], 0.0)
    least = _scalar("score_threshold", inputs[4], -np.inf)
    require(0 <= overlap <= 1, f"iou_threshold must be from 0 to 1, not {overlap}")
    first, second = np.split(boxes.swapaxes(1, 2).astype(work, order="C"), 2, axis=1)
    if centred:
        first, second = first - second / 2, first + second / 2
    low, high = np.minimum(first, second), np.maximum(first, second)
    rows = []
    for batch, kind in np.ndindex(scores.shape[:2]):
        passing = np.flatnonzero(scores[batch, kind] >= least)[:: -1 if last_of_ties else 1]
        order = passing[np.argsort(-scores[batch, kind, passing], kind="stable")]
        rows += [(batch, kind, box) for box in _survivors(low[batch], high[batch], order, most, overlap)]
    return np.array(rows, np.int64).reshape(-1, 3)


def _suppression_loss(call: Call) -> Loss:
    """Exact. Overlaps may be computed in float32 or float64, and equal scores taken from either end."""
    ways = ((np.float64, False), (np.float32, True))
    others = (_suppress(call.inputs, call.attrs["center_point_box"], *way) for way in ways)
    return Bound(call.result, call.result, tuple((each, each) for each in others if each.shape == call.result.shape))


def _draw_suppression(d: Draw) -> Sample:
    batches, classes, count = d.integer(1, 2), d.integer(1, 3), d.size(33)
    attrs = d.options("center_point_box")
    boxes = d.tensor((batches, count, 4), FLOAT32, 0, d.choice((4, 1, 10)))
    # Distinct scores, none of them a threshold.
    ranks = np.argsort(d.tensor((batches, classes, count), FLOAT32, 0, 1).data, kind="stable")
    extras = [
        d.given([d.choice((3, 1, 100, 0))]),
        d.given([d.choice((0.53, 0.0, 0.11, 0.77, 1.0))], FLOAT32),
        d.given([d.choice((0.0, 0.25, 0.5))], FLOAT32),
    ]
    scores = d.given((2 * ranks + 1) / 128 * (64 // count | 1), FLOAT32)
    return Sample([boxes, scores, *extras[: d.choice((3, 3, 2, 1))]], attrs)


@op(error=_suppression_loss, draw=_draw_suppression, since=10, outputs="selected_indices")
def NonMaxSuppression(
    boxes: Single,
    scores: Single,
    max_output_boxes_per_class: Index | None = None,
    iou_threshold: Single | None = None,
    score_threshold: Single | None = None,
    *,
    center_point_box: Flag = 0,
) -> Array:
    """Rows (batch, class, box), best first in each class, of the boxes that no better one overlaps too much.

    A score or an overlap that equals its threshold keeps the box. Overlaps are computed in float32.
    """
    return _suppress([boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold], center_point_box)
