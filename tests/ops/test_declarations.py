"""What must hold for every op in the registry."""

import numpy as np
import pytest

from vxcheck.ir import registry
from vxcheck.ir.draw import Draw, as_graph, opset_for
from vxcheck.reference.evaluate import evaluate

VERSIONS = [op for name in registry.names() for op in registry.versions(name)]


def drawn(op, seed, replay=None):
    draw = Draw(op, seed, replay)
    return *as_graph(op, op.draw(draw), opset_for(op)), draw.choices


@pytest.mark.parametrize("op", VERSIONS, ids=lambda op: f"{op.name}-{op.since}")
def test_draws_are_valid_replayable_and_bounded(op):
    assert op.doc
    for seed, replay in [(0, []), *((seed, None) for seed in range(12))]:
        graph, inputs, choices = drawn(op, seed, replay)
        before = {name: tensor.data.tobytes() for name, tensor in inputs.items()}
        bounded, plain = evaluate(graph, inputs, bounds=True), evaluate(graph, inputs)
        assert before == {name: tensor.data.tobytes() for name, tensor in inputs.items()}
        assert before == {name: tensor.data.tobytes() for name, tensor in drawn(op, 99, choices)[1].items()}
        for value, same in zip(bounded.outputs, plain.outputs, strict=True):
            assert value.tensor().data.tobytes() == same.tensor().data.tobytes()
            if accepted := value.accepted():
                assert np.broadcast_shapes(accepted.low.shape, accepted.high.shape, value.shape) == value.shape
                assert not np.any(accepted.low > accepted.high)
