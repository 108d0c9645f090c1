"""KernelBench's problems, shrunk: eager PyTorch must pass, and zeros and a gain must not."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from pathlib import Path

import torch

import vxcheck

GAINS = {"float32": 1.001, "bfloat16": 1.1}
_SPATIAL = ("height", "width", "depth", "D", "H", "W")


def _shrunk(name: str, value, side: int):
    if type(value) is tuple and "shape" in name:
        return tuple(_shrunk("", each, side) for each in value)
    if type(value) is not int:
        return value
    if name in ("batch_size", "num_heads", "b", "i", "j") or "groups" in name:
        # The hinge loss needs a square input.
        return min(value, 8 if "groups" in name else 256 if side > 64 else 4)
    if "channels" in name or name == "features":
        return min(value, 32)
    return min(value, side if name.split("_")[0] in _SPATIAL or name.startswith("dim") else 256)


def load(path: Path, side: int) -> dict:
    """Runs the file a statement at a time, and shrinks each size as soon as it is set."""
    names: dict = {"__name__": "problem"}
    for statement in ast.parse(path.read_text()).body:
        exec(compile(ast.Module([statement], []), path, "exec"), names)
        for target in (node for each in getattr(statement, "targets", ()) for node in ast.walk(each)):
            if isinstance(target, ast.Name):
                names[target.id] = _shrunk(target.id, names[target.id], side)
    return names


def built(path: Path, dtype: torch.dtype, seed: int, device: str):
    """The smallest form that runs, and its eager output. Dropout is off, since it is random."""
    for side in (16, 32, 64, 65):
        names = load(path, side)
        torch.manual_seed(seed)
        model = names["Model"](*names["get_init_inputs"]()).to(device, dtype)
        for module in model.modules():
            module.training &= not isinstance(module, torch.nn.Dropout)
        args = [
            x.to(device, dtype if x.is_floating_point() else None) if isinstance(x, torch.Tensor) else x
            for x in names["get_inputs"]()
        ]
        try:
            return model, args, model(*(x.clone() if isinstance(x, torch.Tensor) else x for x in args))
        except (RuntimeError, ValueError) as error:
            if side > 64 or "not implemented" in str(error):
                raise


@torch.no_grad()
def judge(path: Path, dtype: str, seed: int, device: str) -> dict:
    row = {"problem": f"{path.parent.name}/{path.stem}", "dtype": dtype}
    try:
        model, args, eager = built(path, getattr(torch, dtype), seed, device)
    except (RuntimeError, ValueError) as error:
        return row | {"skipped": str(error).splitlines()[0]}
    try:
        expected = vxcheck.expect(model, *args, profile="cuda")
    except vxcheck.InputError as error:
        return row | {"eager": False, "text": str(error)}
    comparison = expected.compare(eager)
    row |= {"eager": comparison.passed, "text": str(comparison)}
    exact = expected.bounds[0].exact
    # Some problems' results are zero by their algebra, so that neither zeros nor a gain is a fault.
    if exact.is_floating_point() and exact.abs().max() > 1e-12:
        for name, wrong in (("zeros", torch.zeros_like(eager)), ("gain", eager * GAINS[dtype])):
            row[name] = expected.judged([wrong], explained=False).passed
    return row


def report(rows: list[dict]) -> Iterable[str]:
    yield "| dtype | Eager passes | Zeros pass | A gain passes |\n|---|---|---|---|"
    for dtype in GAINS:
        columns = (
            [row[key] for row in rows if row["dtype"] == dtype and key in row] for key in ("eager", "zeros", "gain")
        )
        yield f"| {dtype} | {' | '.join(f'{sum(each)} of {len(each)}' for each in columns)} |"
    for row in rows:
        if "skipped" in row or not row["eager"] or row.get("zeros") or row.get("gain"):
            what = row.get("skipped") or ("zeros or a gain pass" if row["eager"] else row["text"].splitlines()[0])
            yield f"- {row['problem'][:50]}, {row['dtype']}: {what[:130]}"
