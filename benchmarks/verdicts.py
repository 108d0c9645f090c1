"""How often `tolerance: auto` and four peers' default tolerances give a wrong verdict.

    python -m benchmarks.verdicts [--seed N] [--share 0.1]

Correct outputs come from torch (on a CUDA GPU too, if there is one) and onnxruntime, each judged under its own
profile, and from plain loops. A planted fault counts if its RMS error is at least twice that of the worst kernel that
is correct under the default profile, on the same problem.
"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

from benchmarks import verdict_graphs
from benchmarks.verdict_graphs import GRAPHS, Machine
from benchmarks.verdict_kernels import JOBS, ORDERS, F, Job, Loop, matmul, stored_parts, truncated
from vxcheck.engines.registry import load, profile_of
from vxcheck.errors import InputError, Unsupported
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.profile import Profile
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec import profile as profiles
from vxcheck.spec.tolerance import AUTO
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType, named
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.trial import derived

DTYPES = (FLOAT32, FLOAT16, BFLOAT16)
LENGTHS = (7, 64, 500, 2048, 16384)
DATA = ("zero-mean", "positive", "tiny", "offset", "constant", "sorted", "runs")
JUDGES = ("vxcheck", "torch.testing.assert_close", "ONNX backend tests", "Polygraphy", "MIGraphX")
RATIOS = (2, 3, 4, 8, np.inf)
"""Faults are counted in these bands of their RMS error over the worst correct kernel's."""
_TORCH_RELATIVE = {FLOAT32: 1.3e-6, FLOAT16: 1e-3, BFLOAT16: 1.6e-2}
_GAINS = {FLOAT32: (1e-6, 1e-5, 1e-3), FLOAT16: (1e-3, 3e-3, 2e-2), BFLOAT16: (5e-3, 2e-2, 0.1)}
_OPSET = 23
Random = np.random.Generator
_engine = cache(load)


class Problem(NamedTuple):
    graph: Graph
    inputs: dict[str, Tensor]
    correct: dict[str, Array]
    faulty: dict[str, Array]
    """Outputs by kernel, in float32."""
    shortcuts: Mapping[str, tuple[str, Array]] = {}
    """Outputs that are correct under a shipped profile, with its name."""


class Outcome(NamedTuple):
    problem: str
    kernel: str
    """The engine, or the fault."""
    ratio: float
    """Its RMS error over the worst correct kernel's; 0 for a correct one."""
    passed: tuple[bool, ...]
    """By each of `JUDGES`. An inconclusive verdict counts as wrong."""
    detail: str
    patterned: bool
    """Whether the data is constant, sorted or in runs, which is scored apart."""

    @property
    def correct(self) -> bool:
        return not self.ratio


def _rms(x: Array) -> float:
    return float(np.sqrt(np.mean(np.square(np.nan_to_num(x, nan=np.inf, posinf=np.inf, neginf=np.inf)))))


def _peers(got: Array, want: Array, dtype: DType) -> tuple[bool, ...]:
    def close(relative: float, absolute: float) -> bool:
        return bool((np.abs(got - want) <= absolute + relative * np.abs(want)).all())

    reach = max(np.abs(got).max(), np.abs(want).max(), np.finfo(float).tiny)
    migraphx = bool(_rms(got - want) / reach <= 80 * 2 * dtype.unit)
    return close(_TORCH_RELATIVE[dtype], 1e-5), close(1e-3, 1e-7), close(1e-5, 1e-5), migraphx


def _values(random: Random, data: str, shape: tuple[int, ...], position: int) -> Array:
    if data == "constant":
        return np.full(shape, random.uniform(0.1, 1))
    if data == "positive" or (data == "sorted" and position):
        return random.uniform(0, 1, shape)
    x = random.standard_normal(shape)
    if data == "runs":
        starts = np.flatnonzero(random.random(x.size) < 1 / random.choice([3, 10, 100]))
        return x.flat[np.searchsorted(starts, np.arange(x.size)) % x.size].reshape(shape)
    if position or data == "zero-mean":
        return x
    if data == "sorted":
        return np.sort(x.reshape(shape[0] if len(shape) == 2 else 1, -1)).reshape(shape)
    return x * 10.0 ** -random.integers(3, 6) if data == "tiny" else x + random.choice([3, 10, 100, 1000])


def _operands(random: Random, data: str, dtype: DType, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    """In float32, which holds them."""
    return [dtype.store(_values(random, data, shape, i)).astype(F) for i, shape in enumerate(shapes)]


def _single(op: str, dtype: DType, values: Sequence[Array], **attrs: Any) -> tuple[Graph, dict[str, Tensor]]:
    inputs = {f"x{i}": Tensor(dtype.store(x)) for i, x in enumerate(values)}
    constants = {"axes": Tensor(np.array(attrs.pop("axes")))} if "axes" in attrs else {}
    names = (*inputs, *constants)
    return Graph((Node(op, names, ("y",), attrs),), names, ("y",), {}, constants, _OPSET), inputs | constants


def _spoilt(y: Array, dtype: DType, random: Random) -> dict[str, Array]:
    """The faults that any kernel can have."""
    stale = y.copy()
    stale.flat[random.integers(stale.size)] = 0
    found = {"unwritten element": stale} | {f"gain of {gain:g}": y * F(1 + gain) for gain in _GAINS[dtype]}
    return found | ({"truncating store": truncated(y, dtype.numpy)} if dtype.bits < 32 else {})


def _half(dtype: DType) -> Any:
    return (FLOAT16 if dtype is FLOAT32 else dtype).numpy


def _sizes(random: Random, length: int) -> list[int]:
    return [int(size) for size in random.integers(4, 33 if length < 4000 else 17, 2)]


def _op_problem(job: Job, dtype: DType, length: int, data: str, random: Random) -> Problem:
    values = _operands(random, data, dtype, job.shapes(length, *_sizes(random, length)))
    correct, shortcuts = {"serial loop": job.kernel(Loop(), *values)}, {}
    if "dropped term" in job.faults:
        correct |= {f"loop, {order}": job.kernel(Loop(order=order), *values) for order in ORDERS}
    if job.op in ("MatMul", "Gemm") and values[0].shape[1] >= 256:
        a, b, *bias = values
        for count in (3, 7):
            parts = stored_parts(a, b.T if bias else b, count, dtype.numpy) + sum(bias)
            shortcuts |= {f"loop, {count} parts stored": ("cuda", parts)} if np.isfinite(parts).all() else {}
    if job.variant:
        correct["serial loop, other form"] = job.variant(Loop(), *values)
    if job.op in ("Gemm", "Conv"):
        bias = values[2].reshape(-1, *[1] * (values[0].ndim - 2))
        correct["loop, stored before the bias"] = (
            dtype.store(job.kernel(Loop(), *values[:2], 0 * values[2])).astype(F) + bias
        )
    faulty = {fault: job.kernel(Loop(fault, _half(dtype)), *values) for fault in job.faults}
    faulty |= _spoilt(correct["serial loop"], dtype, random)
    return Problem(*_single(job.op, dtype, values, **job.attrs), correct, faulty, shortcuts)


def _rms_problem(dtype: DType, length: int, data: str, random: Random) -> Problem:
    values = _operands(random, data, dtype, [(_sizes(random, length)[0], length), (length,)])
    kernel = verdict_graphs.rms_norm
    correct = {"serial loop": kernel(Loop(), *values), "loop, stored twice": kernel(Loop(), *values, dtype.numpy)}
    correct |= {f"loop, {order}": kernel(Loop(order=order), *values) for order in ORDERS}
    faults = ("dropped term", "half accumulator", "padded divisor")
    faulty = {fault: kernel(Loop(fault, _half(dtype)), *values) for fault in faults}
    faulty |= _spoilt(correct["serial loop"], dtype, random)
    return Problem(*_single("RMSNormalization", dtype, values), correct, faulty)


def _attention_problem(dtype: DType, length: int, data: str, random: Random) -> Problem:
    shape = (1, 2, 5 + round(length**0.5), int(random.choice([16, 40, 64, 128])))
    values = _operands(random, data, dtype, [shape] * 3)
    if data == "offset":
        # Scores in the hundreds have no digits left in a narrow type.
        values[0] = dtype.store(values[0] - values[0].mean() + 3).astype(F)
    kernel = partial(verdict_graphs.attention, kind=dtype.numpy)
    correct = {"fused loop": kernel(Loop(), *values), "loop, all stored": kernel(Loop(), *values, stages=True)}
    faults = ("dropped term", "half accumulator", "tf32", "scale 2% off", "scale 0.1% off", "mask off by one")
    faulty = {fault: kernel(Loop(fault, _half(dtype)), *values) for fault in faults}
    faulty |= _spoilt(correct["fused loop"], dtype, random)
    return Problem(*_single("Attention", dtype, values, is_causal=1), correct, faulty)


def _float8_problem(dtype: DType, length: int, data: str, random: Random) -> Problem:
    """Both operands are float8, and are widened to `dtype` for the product."""
    float8, (rows, columns) = named("float8_e4m3fn"), _sizes(random, length)
    a, b = (
        float8.round(np.clip(x * (1 if data != "tiny" or i else 1e3), -8, 8).astype(float)).astype(F)
        for i, x in enumerate(_operands(random, data, FLOAT32, [(rows, length), (length, columns)]))
    )
    nodes = (
        *(Node("Cast", (name,), (f"wide_{name}",), {"to": dtype}) for name in "ab"),
        Node("MatMul", ("wide_a", "wide_b"), ("y",)),
    )
    correct = {"serial loop": matmul(Loop(), a, b)} | {f"loop, {o}": matmul(Loop(order=o), a, b) for o in ORDERS}
    faulty = {fault: matmul(Loop(fault, _half(dtype)), a, b) for fault in ("dropped term", "half accumulator")}
    faulty |= _spoilt(correct["serial loop"], dtype, random)
    inputs = {"a": Tensor(float8.store(a)), "b": Tensor(float8.store(b))}
    return Problem(Graph(nodes, ("a", "b"), ("y",), opset=_OPSET), inputs, correct, faulty)


def _graph_problem(build: Callable[..., Array], dtype: DType, length: int, data: str, random: Random) -> Problem:
    sizes, seed = (_sizes(random, length)[0], 8 + round(3 * length**0.5)), random.integers(1 << 32)
    nodes, inputs, names = list[Node](), dict[str, Tensor](), list[tuple[Array, str]]()

    def run(op: Any, seen: Callable[[Array], Any] = lambda x: None) -> Array:
        source, positions = np.random.default_rng(seed), itertools.count()

        def weights(shape: tuple[int, ...], deviation: float = 1.0, mean: float = 0.0) -> Array:
            first = not next(positions) and data == "positive"
            x = dtype.store(mean + deviation * _values(source, data if first else "zero-mean", shape, 0)).astype(F)
            seen(x)
            return x

        return build(op, weights, *sizes)

    def add_input(x: Array) -> None:
        names.append((x, f"x{len(names)}"))
        inputs[names[-1][1]] = Tensor(dtype.store(x))

    def add_node(op: str, *operands: Array, **attrs: Any) -> Array:
        read = tuple(next(name for array, name in names if array is x) for x in operands)
        names.append((Machine(F)(op, *operands), f"t{len(names)}"))
        nodes.append(Node(op, read, (names[-1][1],), attrs))
        return names[-1][0]

    run(add_node, add_input)
    kind = dtype.numpy
    correct = {"fused loop": run(Machine(kind, True)), "serial loop": run(Machine(kind))}
    correct["loop, all stored"] = run(Machine(kind, stages=True))
    correct |= {f"loop, {order}": run(Machine(kind, loop=Loop(order=order))) for order in ORDERS}
    faults = ("dropped term", "half accumulator", "tf32", "tanh for erf", *["truncating store"] * (dtype.bits < 32))
    faulty = _spoilt(correct["fused loop"], dtype, random)
    faulty |= {fault: run(Machine(kind, loop=Loop(fault, _half(dtype)))) for fault in faults}
    faulty |= {f"first product's gain of {g:g}": run(Machine(kind, gain=1 + g, first=[True])) for g in _GAINS[dtype]}
    constants = dict(list(inputs.items())[1:])
    return Problem(
        Graph(tuple(nodes), tuple(inputs), nodes[-1].outputs, {}, constants, _OPSET), inputs, correct, faulty
    )


MAKERS = (
    *((job.op, partial(_op_problem, job), DATA) for job in JOBS),
    ("RMSNormalization", _rms_problem, DATA),
    ("Attention", _attention_problem, DATA),
    ("float8 MatMul", _float8_problem, DATA),
    *((build.__name__, partial(_graph_problem, build), ("zero-mean", "positive") * 2) for build in GRAPHS),
)
PROBLEMS = [(name, make, *rest) for name, make, data in MAKERS for rest in itertools.product(DTYPES, LENGTHS, data)]


def _judge(name: str, problem: Problem, dtype: DType, patterned: bool, engines: Sequence[str]) -> Iterator[Outcome]:
    graph, inputs = problem.graph, problem.inputs

    @cache
    def expected(profile: Profile) -> Expected:
        value = evaluate(graph._replace(profile=profile), inputs, bounds=True).outputs[0]
        return derived(value, AUTO, None, "reference", "")

    # Errors are measured from the unrounded result, so that a correctly rounded kernel has one too.
    wide = {key: Tensor(x.real()) if x.dtype.is_float else x for key, x in inputs.items()}
    nodes = tuple(node._replace(attrs={"to": named("float64")}) if node.op == "Cast" else node for node in graph.nodes)
    exact = evaluate(graph._replace(nodes=nodes), wide).outputs[0].data
    default, settled = profiles.load("default"), evaluate(graph, inputs).graph
    if not np.isfinite(dtype.round(exact)).all():
        return
    correct = {kernel: (default, y) for kernel, y in problem.correct.items()}
    worst = max(_rms(dtype.store(y).astype(float) - exact) for _, y in correct.values())
    correct |= {kernel: (profiles.load(profile), y) for kernel, (profile, y) in problem.shortcuts.items()}
    for engine in engines:
        try:
            y = _engine(engine).prepare(settled)(inputs)[0]
        except Unsupported:
            continue
        if graph.label == "Tanh" and np.abs(y).max() > 1:
            # A fault of onnxruntime's, which docs/engine-faults.md lists.
            continue
        correct[engine] = profile_of(engine), y
        if compare(Tensor(y), expected(default)).passed:
            worst = max(worst, _rms(y.astype(float) - exact))
    for kernel, (profile, y) in (correct | {fault: (default, y) for fault, y in problem.faulty.items()}).items():
        y = dtype.store(y)
        error = _rms(y.astype(float) - exact)
        ratio = 0.0 if kernel in correct else error / worst if worst else np.inf * bool(error)
        if kernel in correct or ratio >= RATIOS[0]:
            stats = compare(Tensor(y), expected(profile))
            passed = stats.passed and not (stats.inconclusive and kernel in correct)
            peers = _peers(y.astype(float), dtype.round(exact), dtype)
            detail = stats.problem or stats.inconclusive or f"{stats.bound_used or 0:.2f} of the bound"
            yield Outcome(name, kernel, ratio, (passed, *peers), detail, patterned)


def _solve(seed: int, share: float, engines: Sequence[str], only: str, number: int) -> list[Outcome]:
    name, make, dtype, length, data = PROBLEMS[number]
    random = np.random.default_rng([seed, number])
    if random.random() >= share or only not in f"{name} {dtype} {data}":
        return []
    drawn = round(7 * (16384 / 7) ** ((LENGTHS.index(length) + random.random()) / len(LENGTHS)))
    with np.errstate(all="ignore"):
        problem = make(dtype, drawn if seed else length, data, random)
        name = f"{name} {dtype} {data} {[x.shape for x in problem.inputs.values()][:2]}"
        return list(_judge(name, problem, dtype, data in ("constant", "sorted", "runs"), engines))


def outcomes(
    seed: int = 0,
    share: float = 1.0,
    engines: Sequence[str] = ("onnxruntime", "torch"),
    only: str = "",
    each: Any = map,
) -> list[Outcome]:
    """Judge a random `share` of the problems. Seed 0 has round lengths; another draws its own."""
    return [*itertools.chain(*each(partial(_solve, seed, share, engines, only), range(len(PROBLEMS))))]


def _engine_names() -> list[str]:
    try:
        load("torch:cuda")
    except InputError:
        return ["onnxruntime", "torch"]
    return ["onnxruntime", "torch", "torch:cuda"]


def report(found: Sequence[Outcome]) -> str:
    lines = []
    for patterned in (False, True):
        chosen = [each for each in found if each.patterned == patterned]
        groups = {"False alarms": [each for each in chosen if each.correct]}
        for low, high in itertools.pairwise(RATIOS):
            title = f"Misses at {low} to {high} times" if high < np.inf else f"At {low} times or more"
            groups[title] = [each for each in chosen if low <= each.ratio and (each.ratio < high or high == np.inf)]
        lines += ["", "Constant, sorted or repeated data:" if patterned else "Random data:", ""]
        lines += ["| Judge | " + " | ".join(f"{t}, of {len(g):,}" for t, g in groups.items()) + " |"]
        lines += ["|---" * (len(groups) + 1) + "|"]
        for i, judge in enumerate(JUDGES):
            wrong = (sum(each.passed[i] != each.correct for each in group) for group in groups.values())
            lines.append(f"| {judge} | " + " | ".join(f"{count:,}" for count in wrong) + " |")
    for correct in (True, False):
        counts = Counter(each.kernel for each in found if each.correct == correct)
        lines.append("\n" + "; ".join(f"{name}: {count:,}" for name, count in counts.items()))
    lines += [
        f"{'false alarm' if o.correct else f'miss at {o.ratio:.1f}'}: {o.kernel}, {o.problem}, {o.detail}"
        for o in found
        if o.passed[0] != o.correct
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, nargs="+", default=[0], help="one or more; their scores add up")
    parser.add_argument("--share", type=float, default=1.0, help="the share of the problems to run")
    parser.add_argument("--only", default="", help="problems whose op, dtype or data holds this")
    parser.add_argument("--engines", nargs="*", help="by default onnxruntime, torch and, with a GPU, torch:cuda")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    options = parser.parse_args()
    names = _engine_names() if options.engines is None else options.engines
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        each = map if options.jobs == 1 else partial(pool.map, chunksize=8)
        print(report([o for seed in options.seed for o in outcomes(seed, options.share, names, options.only, each)]))
