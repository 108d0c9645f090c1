"""The shipped vision suite covers every op, and none of its cases passes by accident."""

from pathlib import Path

import numpy as np
import pytest
from vision_support import OPS, accepts

from vxcheck.spec.load import load
from vxcheck.spec.select import select
from vxcheck.verdict.trial import prepare

SPECS = Path(__file__).parents[2] / "specs"


@pytest.fixture(scope="module")
def trials():
    return [prepare(case) for case in select(load([SPECS / "acl", SPECS / "openvx"]))]


def test_every_op_has_cases(trials):
    assert len(trials) >= 500
    assert {trial.graph.label for trial in trials} >= set(OPS)


def test_neither_zeros_nor_a_copy_of_an_input_passes(trials):
    def passes(trial, data_for):
        return all(accepts(value, data_for(value)).all() for value in trial.reference.outputs)

    weak = []
    for trial in trials:
        copies = [t.data for t in trial.inputs.values() if all(t.shape == v.shape for v in trial.reference.outputs)]
        # Widening by no bits is a copy.
        copies = [] if trial.graph.nodes[0].attrs.get("shift") == 0 else copies
        if passes(trial, lambda v: np.zeros_like(v.data)) or any(passes(trial, lambda _, x=x: x) for x in copies):
            weak.append(trial.case.id)
    assert weak == []
