"""A shrunk failure as a spec."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from vxcheck.fuzz.drawn import Drawn
from vxcheck.fuzz.symptoms import traits_of
from vxcheck.ir.profile import DEFAULT
from vxcheck.ir.value import Value
from vxcheck.naming import plain_name
from vxcheck.reference.evaluate import evaluate
from vxcheck.runner.driver import Options
from vxcheck.spec.case import NO_MARGIN, Case
from vxcheck.spec.recipe import Word
from vxcheck.spec.tolerance import AUTO
from vxcheck.spec.write import Spec, case_of, render, write_specs
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.trial import counted, derived

_INLINE = 400
"""Elements up to which a tensor is typed into the spec."""


def stated(drawn: Drawn, options: Options, name: str = "") -> Case:
    """The case with the reference's results typed in, unless another engine gives the goldens."""
    evaluation = evaluate(drawn.graph._replace(profile=options.profile or DEFAULT), drawn.inputs, bounds=True)
    settled = evaluation.graph
    types = {name: each for name, each in settled.types.items() if name in settled.outputs or name in drawn.graph.types}
    graph = settled._replace(types=types, constants=drawn.constants, profile=DEFAULT)
    typed = options.against in (None, "reference")
    goldens: Mapping[str, Tensor | Word] = {
        name: _golden(evaluation.values[name]) if typed else "reference" for name in graph.outputs
    }
    ops = {node.op for node in graph.nodes}
    words = sorted(word.replace(" ", "_") for word, _ in traits_of(drawn) if word != "dtype" and word not in ops)
    return case_of(name or "_".join(words[:4]) or "plain", graph, drawn.inputs, goldens, options.tolerance or AUTO)


def _golden(value: Value) -> Tensor | Word:
    expected = derived(value, AUTO, counted(value, NO_MARGIN, value.shape), "reference", "")
    if value.data.size and not compare(value.tensor(), expected).compared:
        # The op defines none of the elements, so the fault is in the shape, or a refusal or a crash.
        return "any"
    # Text has one NaN, and arithmetic leaves the sign of a NaN to chance.
    if value.quantised or not value.dtype.has_nan:
        return value.tensor()
    return Tensor(value.dtype.store(np.where(np.isnan(value.data), np.nan, value.data)))


def write(case: Case, header: str, comment: str, folder: Path, stem: str) -> Path:
    """To a new file, unless one holds this very case already."""
    spec = Spec([*case.after, case], header, {case.name: comment}, _INLINE)
    for number in count(1):
        path = folder / f"{plain_name(stem)}{f'-{number}' if number > 1 else ''}.yaml"
        if not os.path.lexists(path) and not os.path.lexists(path.with_suffix(".npz")):
            write_specs({path: spec})
            break
        if path.is_file() and _content(path.read_text("utf-8", "replace")) == _content(render(spec, path)[0]):
            break
    return path


def write_suite(drawn: Sequence[Drawn], options: Options, header: str, path: Path) -> None:
    cases = [stated(each, options, f"{each.graph.label}_{number}") for number, each in enumerate(drawn, 1)]
    write_specs({path: Spec(cases, header)})


def _content(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.lstrip().startswith("#")]
