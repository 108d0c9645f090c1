"""Drawn cases replay, and survive being written as specs."""

import pytest

from vxcheck.errors import InputError
from vxcheck.fuzz import writing
from vxcheck.fuzz.drawing import Recorder
from vxcheck.fuzz.selection import select_ops
from vxcheck.fuzz.shrink import fingerprint
from vxcheck.fuzz.symptoms import is_invalid
from vxcheck.runner.check import Options


@pytest.mark.parametrize("dialect", ["onnx", "timvx", "acl", "openvx"])
def test_draws_replay_and_pass_on_the_reference_once_written(dialect, check, tmp_path):
    for number, version in enumerate(select_ops([dialect])):
        for seed in (2 * number, 2 * number + 1):
            recorder = Recorder(version.op, seed)
            drawn = recorder.drawn()
            assert fingerprint(Recorder(version.op, choices=recorder.made).drawn()) == fingerprint(drawn)
            writing.write(writing.stated(drawn, Options()), "", "", tmp_path / "found", f"{version.name}-{seed}")
    results = check(tmp_path / "found")
    # A draw may leave every element undefined. The fuzzer skips it, and so never writes it.
    wrong = {
        name: result
        for name, result in results.items()
        if result.status != "pass" and not (is_invalid(result) and "nothing is compared" in result.findings[0].text)
    }
    assert results and not wrong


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
