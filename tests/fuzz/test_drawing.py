"""Drawn cases replay, and survive being written as specs."""

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.fuzz import writing
from vxcheck.fuzz.drawing import Drawn, Recorder
from vxcheck.fuzz.selection import select_ops
from vxcheck.fuzz.shrink import fingerprint
from vxcheck.ir import registry
from vxcheck.ir.draw import Sample, as_graph
from vxcheck.runner.check import Options
from vxcheck.tensor.tensor import Tensor


@pytest.mark.parametrize("dialect", ["onnx", "timvx", "acl", "openvx"])
def test_draws_replay_and_pass_on_the_reference_once_written(dialect, check, tmp_path):
    for number, version in enumerate(select_ops([dialect])):
        for seed in (2 * number, 2 * number + 1):
            recorder = Recorder(version.op, seed)
            drawn = recorder.drawn()
            assert fingerprint(Recorder(version.op, choices=recorder.made).drawn()) == fingerprint(drawn)
            writing.write(writing.stated(drawn, Options()), "", "", tmp_path / "found", f"{version.name}-{seed}")
    results = check(tmp_path / "found")
    assert results and [result for result in results.values() if result.status != "pass"] == []


def test_a_result_that_the_op_leaves_open_is_checked_for_its_shape(check, tmp_path):
    op = registry.lookup("MaxPool")
    # Both taps of the only window lie in the padding.
    attrs = {"kernel_shape": [2], "dilations": [2], "auto_pad": "SAME_UPPER"}
    drawn = Drawn(*as_graph(op, Sample([Tensor(np.ones((1, 1, 1), "float32"))], attrs), 21))
    path = writing.write(writing.stated(drawn, Options()), "", "", tmp_path, "open")
    assert "shape: [1, 1, 1], data: any" in path.read_text()
    assert [result.status for result in check(path).values()] == ["pass"]


def names(*words):
    return list(dict.fromkeys(version.name for version in select_ops(words)))


def test_ops_are_named_by_name_dialect_or_pattern():
    assert [version.since for version in select_ops(["Softmax"])] == [1, 13]
    assert names("Global*Pool", "Abs") == ["Abs", "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"]
    assert names("acl") == names("acl.*") and "acl.Gaussian5x5" in names("acl")
    assert names() == names("onnx", "timvx", "acl", "openvx")


def test_every_bad_name_is_listed():
    with pytest.raises(InputError) as raised:
        select_ops(["conv", "Nope*", "custom.Mine"])
    first, second, third = map(str, raised.value.each())
    assert "did you mean 'Conv'" in first and "no op matches 'Nope*'" in second and "no declaration" in third
