"""False alarms, misses and named causes, beside the usual ways to compare."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import torch

import vxcheck
from benchmarks.gpu.cases import CAUSES, Case, in_float32

OURS = "`vxcheck.expect`"
_NOT_CAUSES = ("place", "unknown")


def _listed(outputs) -> list:
    return [y.detach() for y in (outputs if isinstance(outputs, tuple) else [outputs])]


def _passes(test: Callable, *args, **options) -> bool:
    try:
        test(*args, **options)
    except AssertionError:
        return False
    return True


def _peers(outputs: list, golden: list, eager: list, wide: list) -> dict[str, bool]:
    pairs = [(y, want.to(y.dtype)) for y, want in zip(outputs, golden)]
    errors = [[(x.float() - want).abs().max() for x, want in zip(each, wide)] for each in (outputs, eager)]
    return {
        "`vxcheck.assert_close`": all(
            vxcheck.compare(y.flatten()[: 1 << 20], want.flatten()[: 1 << 20]).passed for y, want in pairs
        ),
        "`torch.testing.assert_close`": all(_passes(torch.testing.assert_close, *pair) for pair in pairs),
        "atol = rtol = 1e-2": all(torch.allclose(y.float(), want.float(), 1e-2, 1e-2) for y, want in pairs),
        "At most twice eager's error": all(own <= 2 * usual + 1e-5 for own, usual in zip(*errors)),
    }


def judge(case: Case, seed: int, real: bool, device: str, record: Path | None, peers: bool = True) -> Iterator[dict]:
    """A row for each kernel under each reference. Without a GPU, the kernels' outputs are read from `record`."""
    args = case.arguments(seed, device, on_host=not real)
    file = record and record / f"{case.name}.pt"
    if device == "cpu":
        given = torch.load(file)
    else:
        given = {name: _listed(case.whole(kernel)(*args)) for name, kernel in (case.correct | case.faulty).items()}
        if file:
            torch.save({name: [y.cpu() for y in outputs] for name, outputs in given.items()}, file)
    references = {"own dtype": case.whole(case.reference), "float32": case.whole(in_float32(case.reference))}
    if peers:
        eager, wide = (_listed(reference(*args)) for reference in references.values())
    if args[0].itemsize != 2:
        del references["float32"]
    for style, reference in references.items():
        expected = vxcheck.expect(reference, *args, profile=case.profile)
        for name, outputs in given.items():
            comparison = expected.compare(outputs)
            passed = _peers(outputs, eager if style == "own dtype" else wide, eager, wide) if peers else {}
            yield {
                "case": case.name,
                "reference": style,
                "kernel": name,
                "faulty": name in case.faulty,
                "passed": {OURS: comparison.passed, **passed},
                "kind": next((each.kind for each in comparison.findings), "unknown"),
                "text": str(comparison),
            }


def checked(case: Case, seed: int) -> Iterator[dict]:
    """The correct kernels through `vxcheck.check`, with its guard bands and strided views."""
    args = case.arguments(seed, "cuda", on_host=True)[: -1 if case.grad else None]
    for name, kernel in case.correct.items():
        try:
            vxcheck.check(kernel, case.reference, *args, grad=case.grad, profile=case.profile)
            text = ""
        except AssertionError as error:
            text = str(error).replace("\n", " | ")
        passed = {"`vxcheck.check`": not text}
        yield {"case": case.name, "reference": "check", "kernel": name, "faulty": False, "passed": passed, "text": text}


def report(rows: list[dict]) -> Iterable[str]:
    yield "| Judge | False alarms | Misses |\n|---|---|---|"
    for name in dict.fromkeys(name for row in rows for name in row["passed"]):
        good, bad = (
            [r["passed"][name] for r in rows if r["faulty"] is f and name in r["passed"]] for f in (False, True)
        )
        yield f"| {name} | {good.count(False)} of {len(good)} | {bad.count(True)} of {len(bad)} |"
    caught = [row for row in rows if row["faulty"] and not row["passed"][OURS]]
    right = [row for row in caught if row["kind"] in CAUSES[row["kernel"]]]
    wrong = [row for row in caught if row["kind"] not in (*CAUSES[row["kernel"]], *_NOT_CAUSES)]
    yield f"\nOf {len(caught)} faults caught, {len(right)} were named and {len(wrong)} named wrongly.\n"
    for row in rows:
        if next(iter(row["passed"].values())) is row["faulty"] or row in wrong:
            what = "misnamed" if row in wrong else "missed" if row["faulty"] else "false alarm"
            text = "" if what == "missed" else row["text"].split("cause: ")[-(what == "misnamed")].splitlines()[0][:400]
            yield f"- {what}: {row['case']}; {row['reference']}; {row['kernel']}: {text}"
