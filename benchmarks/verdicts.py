"""How often `tolerance: auto` and four peers' default tolerances give a wrong verdict.

    python -m benchmarks.verdicts [--seed N] [--share 0.1]

Correct outputs come from torch (on a CUDA GPU too, if there is one), onnxruntime and plain serial loops. A planted
fault counts if its RMS error is at least 8 times that of the worst correct kernel on the same problem.
"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.verdict_kernels import JOBS, ORDERS, Job, Loop, stored_parts
from vxcheck.engines.base import Engine
from vxcheck.engines.registry import load
from vxcheck.errors import InputError, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.ir.graph import DEFAULT_OPSET
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import derived

DTYPES = (FLOAT32, FLOAT16, BFLOAT16)
LENGTHS = (7, 64, 500, 2048, 16384)
DATA = ("zero-mean", "positive", "tiny", "offset", "constant", "sorted")
JUDGES = ("vxcheck", "torch.testing.assert_close", "ONNX backend tests", "Polygraphy", "MIGraphX")
_TORCH_RELATIVE = {FLOAT32: 1.3e-6, FLOAT16: 1e-3, BFLOAT16: 1.6e-2}


class Outcome(NamedTuple):
    problem: str
    kernel: str
    """The engine, or the fault."""
    correct: bool
    passed: tuple[bool, ...]
    """By each of `JUDGES`."""
    used: float
    """The share of vxcheck's bound."""
    patterned: bool
    """Whether the data is constant or sorted, which is scored apart."""


def _rms(x: Array) -> float:
    return float(np.sqrt(np.mean(np.square(np.nan_to_num(x, nan=np.inf, posinf=np.inf, neginf=np.inf)))))


def _peers(got: Array, want: Array, dtype: DType) -> tuple[bool, ...]:
    def close(relative: float, absolute: float) -> bool:
        return bool((np.abs(got - want) <= absolute + relative * np.abs(want)).all())

    reach = max(np.abs(got).max(), np.abs(want).max(), np.finfo(float).tiny)
    migraphx = bool(_rms(got - want) / reach <= 80 * 2 * dtype.unit)
    return close(_TORCH_RELATIVE[dtype], 1e-5), close(1e-3, 1e-7), close(1e-5, 1e-5), migraphx


def _values(random: np.random.Generator, data: str, shape: tuple[int, ...], position: int) -> Array:
    if data == "constant":
        return np.full(shape, random.uniform(0.1, 1))
    if data == "positive" or (data == "sorted" and position):
        return random.uniform(0, 1, shape)
    x = random.standard_normal(shape)
    if position or data == "zero-mean":
        return x
    if data == "sorted":
        return np.sort(x.reshape(shape[0] if len(shape) == 2 else 1, -1)).reshape(shape)
    return x * 10.0 ** -random.integers(3, 6) if data == "tiny" else x + random.choice([3, 10, 100, 1000])


def _serial(job: Job, inputs: Sequence[Tensor], random: np.random.Generator) -> tuple[dict[str, Array], ...]:
    """The outputs of the correct serial kernels, and of those with a fault."""
    dtype, values = inputs[0].dtype, [tensor.data.astype(np.float32) for tensor in inputs]
    half = (FLOAT16 if dtype is FLOAT32 else dtype).numpy
    correct = {"serial loop": job.kernel(Loop(), *values)}
    if "dropped term" in job.faults:
        correct |= {f"loop, {order}": job.kernel(Loop(order=order), *values) for order in ORDERS}
    if job.op in ("MatMul", "Gemm") and values[0].shape[1] >= 256:
        a, b, *bias = values
        for count in (3, 7):
            correct[f"loop, {count} parts stored"] = stored_parts(a, b.T if bias else b, count, dtype.numpy) + sum(bias)
    if job.variant:
        correct["serial loop, other form"] = job.variant(Loop(), *values)
    faulty = {fault: job.kernel(Loop(fault, half), *values) for fault in job.faults}
    faulty["unwritten element"] = stale = correct["serial loop"].copy()
    stale.flat[random.integers(stale.size)] = 0
    return tuple({name: dtype.store(y) for name, y in outputs.items()} for outputs in (correct, faulty))


def _solve(
    job: Job, dtype: DType, length: int, data: str, random: np.random.Generator, engines: dict[str, Engine]
) -> Iterator[Outcome]:
    shapes = job.shapes(length, *map(int, random.integers(4, 33 if length < 4000 else 17, 2)))
    inputs = [Tensor(dtype.store(_values(random, data, shape, i))) for i, shape in enumerate(shapes)]
    op, attrs = registry.lookup(job.op, DEFAULT_OPSET), dict(job.attrs)
    axes = [Draw.given(attrs.pop("axes"))] if "axes" in attrs else []
    graph, named = as_graph(op, Sample([*inputs, *axes], attrs), DEFAULT_OPSET)
    reference = evaluate(graph, named, bounds=True)
    value = reference.outputs[0]
    if not np.isfinite(value.data).all():
        return
    correct, faulty = _serial(job, inputs, random)
    for name, engine in engines.items():
        try:
            correct[name] = engine.prepare(reference.graph)(named)[0]
        except Unsupported:
            continue
    # Errors are measured from the unrounded result, so that a correctly rounded kernel has one too.
    exact = op.body(*(tensor.real() for tensor in (*inputs, *axes)), **op.with_defaults(graph.nodes[0].attrs))
    exact = exact[0] if isinstance(exact, tuple) else exact
    worst = max(_rms(y.astype(float) - exact) for y in correct.values())
    expected = derived(value, AUTO, None, "reference", "")
    problem = f"{job.op} {dtype} {data} {shapes}"
    for name, y in (correct | faulty).items():
        if name in correct or 0 < _rms(y.astype(float) - exact) >= 8 * worst:
            stats = compare(Tensor(y), expected)
            passed = (stats.passed, *_peers(y.astype(float), value.data, dtype))
            yield Outcome(
                problem, name, name in correct, passed, stats.bound_used or 0.0, data in ("constant", "sorted")
            )


def outcomes(seed: int = 0, share: float = 1.0, names: Sequence[str] = ("onnxruntime", "torch")) -> list[Outcome]:
    """Judge a random `share` of the problems. Seed 0 has round lengths; another draws its own."""
    engines = {name: load(name) for name in names}
    found: list[Outcome] = []
    for number, (job, dtype, length, data) in enumerate(itertools.product(JOBS, DTYPES, LENGTHS, DATA)):
        random = np.random.default_rng([seed, number])
        if random.random() < share:
            drawn = round(7 * (16384 / 7) ** ((LENGTHS.index(length) + random.random()) / len(LENGTHS)))
            with np.errstate(all="ignore"):
                found += _solve(job, dtype, drawn if seed else length, data, random, engines)
    return found


def _engine_names() -> list[str]:
    try:
        load("torch:cuda")
    except InputError:
        return ["onnxruntime", "torch"]
    return ["onnxruntime", "torch", "torch:cuda"]


def report(found: Sequence[Outcome]) -> str:
    groups = [
        [each for each in found if (each.correct, each.patterned) == (correct, patterned)]
        for patterned in (False, True)
        for correct in (True, False)
    ]
    titles = ("False alarms", "Misses", "Constant or sorted: false alarms", "Misses")
    lines = ["| Judge | " + " | ".join(f"{t} of {len(g):,}" for t, g in zip(titles, groups)) + " |", "|---" * 5 + "|"]
    for i, judge in enumerate(JUDGES):
        wrong = (sum(each.passed[i] != each.correct for each in group) for group in groups)
        lines.append(f"| {judge} | " + " | ".join(f"{count:,}" for count in wrong) + " |")
    for correct in (True, False):
        counts = Counter(each.kernel for each in found if each.correct == correct)
        lines.append("\n" + "; ".join(f"{name}: {count:,}" for name, count in counts.items()))
    lines += [
        f"{'false alarm' if o.correct else 'miss'}: {o.kernel}, {o.problem}, {o.used:.2f} of the bound"
        for o in found
        if o.passed[0] != o.correct
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="one or more; their scores add up")
    parser.add_argument("--share", type=float, default=1.0, help="the share of the problems to run")
    options = parser.parse_args()
    scored = [each for seed in options.seed for each in outcomes(seed, options.share, _engine_names())]
    print(report(scored))
