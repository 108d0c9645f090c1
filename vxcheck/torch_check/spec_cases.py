"""Large cases of specs, passed on a GPU: the graph runs through the torch engine's table as a PyTorch reference.

Only a pass is taken from here. Anything else goes to the declared reference on the host, so that a failure and its
cause are the same on every machine.
"""

from __future__ import annotations

import importlib.util
import math
import shutil
from collections.abc import Callable
from functools import cache
from typing import Any

from vxcheck.errors import InputError, Unsupported
from vxcheck.runner.driver import Ran
from vxcheck.spec.case import NO_MARGIN, Case
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.result import Stats
from vxcheck.verdict.trial import Trial

LARGE = 1 << 24
"""Elements of all inputs together. The host takes seconds for these, which is as long as PyTorch takes to load."""


@cache
def gpu() -> str | None:
    if not shutil.which("nvidia-smi") or not importlib.util.find_spec("torch"):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


def _is_plain(case: Case) -> bool:
    """Whether the case asks for nothing but the reference's values within the usual bounds."""
    graph = case.graph
    goldens = [(g.recipe[:4], g.tolerance.kind, g.margin) for g in map(case.golden, graph.outputs) if g]
    if goldens != [(("reference", None, None, None), "auto", NO_MARGIN)] * len(graph.outputs):
        return False
    if case.rejected or graph.accumulator or set(graph.types) - set(case.inputs) or not goldens:
        return False
    promises = [graph.profile.arithmetic(each.dtype, node.op) for each in case.inputs.values() for node in graph.nodes]
    return not any(each.chooses or each.tolerance or each.intermediates == "wide" for each in promises) and not any(
        name.endswith("*") for node in graph.nodes for name in (*node.inputs, *node.outputs)
    )


def on_gpu(case: Case) -> tuple[Trial, Callable[[Ran], list[Stats] | None]] | None:
    """The case ready to run, and a judge that gives the figures of a pass. None if the host must do it."""
    size = sum(math.prod(recipe.shape or ()) for recipe in case.inputs.values())
    if size < LARGE or not _is_plain(case) or (device := gpu()) is None:
        return None
    import torch

    from vxcheck.engines.onnx_form import require_plain
    from vxcheck.engines.torch import Torch
    from vxcheck.engines.torch.kernels import BoundNode, to_torch
    from vxcheck.torch_check.expectation import Expectation

    inputs = case.make_inputs()
    types = {name: tensor.type for name, tensor in inputs.items()}
    graph = case.graph._replace(types=types, constants={n: inputs[n] for n, each in case.inputs.items() if each.const})

    def reference() -> dict[str, Any]:
        values = dict(given)
        for step in steps:
            step.run(values)
        for name, x in values.items():
            types[name] = TensorType(dtypes.named(str(x.dtype).removeprefix("torch.")), tuple(x.shape))
        return {name: values[name] for name in graph.outputs}

    try:
        Torch()  # It fills the table.
        require_plain(graph)
        steps = [BoundNode(node, graph, device) for node in graph.nodes]
        given = {name: to_torch(tensor, device) for name, tensor in inputs.items()}
        expected = Expectation(reference, given, graph.profile)
    except (Unsupported, InputError, RuntimeError, ValueError, IndexError, KeyError):
        return None
    finally:
        # The engine may want the same GPU.
        torch.cuda.empty_cache()
    # ONNX settles the ties and the rounding of integers in ways of its own.
    if not all(bound.is_float for bound in expected.bounds) or any(step.selects for step in expected.tape.steps):
        return None

    def passed(ran: Ran) -> list[Stats] | None:
        outputs = [Tensor(each) for each in ran.outputs if each is not None and each.dtype.name in dtypes.BY_NAME]
        if ran.faults or ran.unwritten or [each.type for each in outputs] != [types[name] for name in graph.outputs]:
            return None
        comparison = expected.judged([to_torch(each, device) for each in outputs], explained=False)
        return comparison.outputs if comparison else None

    return Trial(case, graph, inputs, None), passed
