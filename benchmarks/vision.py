"""The reference's vision ops against single-threaded OpenCV, on 1920x1080."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from benchmarks.harness import Row, best
from vxcheck.engines.opencv import OpenCv
from vxcheck.ir.graph import Graph, Node
from vxcheck.reference.evaluate import evaluate
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

LEVELS = 4
AT_MOST_THREE_TIMES = 1 / 3


def cpu_time(work: Callable[[], object]) -> float:
    return best(work, 15, time.process_time)


def round_trip(dialect: str, border: str) -> Graph:
    pyramid = Node(f"{dialect}.LaplacianPyramid", ("src",), ("level*",), {"levels": LEVELS, "border": border})
    return Graph((pyramid, Node(f"{dialect}.LaplacianReconstruct", ("level*",), ("dst",))), ("src",), ("dst",))


def against_the_engine(job: str, graph: Graph, inputs: Mapping[str, Tensor], target: float | None = None) -> Row:
    peer = partial(OpenCv().prepare(evaluate(graph, inputs).graph), inputs)
    return Row(job, cpu_time(partial(evaluate, graph, inputs)), "OpenCV, same pixels", cpu_time(peer), target)


def quickest_round_trip(image: Array) -> Array:
    """The same steps by OpenCV's quickest calls, which round and pick pixels their own way."""
    import cv2

    levels = []
    for index in range(LEVELS):
        blurred = cv2.GaussianBlur(image, (5, 5), 0, borderType=cv2.BORDER_REPLICATE)
        levels.append(cv2.subtract(image, blurred, dtype=cv2.CV_16S))
        if index < LEVELS - 1:
            image = cv2.resize(blurred, [(n + 1) // 2 for n in image.shape[::-1]], interpolation=cv2.INTER_NEAREST)
    total = cv2.add(levels.pop(), blurred, dtype=cv2.CV_16S)
    while levels:
        level = levels.pop()
        total = cv2.resize(total, level.shape[::-1], interpolation=cv2.INTER_NEAREST)
        total = cv2.add(total, level, dtype=cv2.CV_16S if levels else cv2.CV_8U)
    return np.asarray(total)


def rows() -> Iterator[Row]:
    # Once a large block has been freed, glibc keeps smaller ones. Until then, both sides mostly time page faults.
    np.empty(30 << 20, np.uint8)
    image = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    inputs = {"src": Tensor(image)}
    job = f"Laplacian pyramid and reconstruction, 1920x1080, {LEVELS} levels"
    row = against_the_engine(f"acl {job}", round_trip("acl", "replicate"), inputs, AT_MOST_THREE_TIMES)
    yield row
    yield row._replace(peer="OpenCV, its own rounding", peer_seconds=cpu_time(partial(quickest_round_trip, image)))
    undefined = round_trip("acl", "undefined")
    yield against_the_engine("The same, with the undefined region derived", undefined, inputs, AT_MOST_THREE_TIMES)
    yield against_the_engine(f"openvx {job}", round_trip("openvx", "replicate"), inputs, AT_MOST_THREE_TIMES)
