"""Drawn cases replay, and survive being written as specs."""

import numpy as np
import pytest

from vxcheck.errors import InputError
from vxcheck.fuzz import writing
from vxcheck.fuzz.drawing import Scope, Ticket, draw, replayed
from vxcheck.fuzz.drawn import Drawn
from vxcheck.fuzz.selection import select_ops
from vxcheck.ir import registry
from vxcheck.ir.dialect import DIALECTS
from vxcheck.ir.draw import Draw, Sample, as_graph
from vxcheck.ops import fusions
from vxcheck.runner.driver import Options
from vxcheck.spec.select import Filter
from vxcheck.tensor.tensor import Tensor

EVERYTHING = Scope(fusions.NAMES)


def many(op, count, scope=Scope()):  # noqa: B008
    version = select_ops([op])[-1]
    return [draw(Ticket(version, seed), scope)[1] for seed in range(count)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_draws_replay_and_pass_on_the_reference_once_written(dialect, check, tmp_path):
    for seed, version in enumerate(select_ops([dialect])):
        d, drawn = draw(Ticket(version, seed), EVERYTHING)
        assert replayed(version, EVERYTHING, d.choices).fingerprint() == drawn.fingerprint()
        writing.write(writing.stated(drawn, Options()), "", "", tmp_path / "found", f"{version.name}-{seed}")
    results = check(tmp_path / "found")
    assert results and [result for result in results.values() if result.status not in ("pass", "inconclusive")] == []


def test_later_questions_keep_their_answers_when_some_are_dropped():
    def ask(d):
        strides = [d.integer(1, 3) for _ in range(2)] if d.flag(0.6) else None
        return strides, [d.integer(1, 3) for _ in range(2)] if d.flag(0.35) else None

    op = registry.lookup("Conv")
    d = next(d for d in (Draw(op, seed) for seed in range(99)) if all(lists := ask(d)) and lists[0] != lists[1])
    _, dilations = ask(Draw(op, 0, d.choices))
    assert ask(Draw(op, 0, [d.choices[0]._replace(value=0), *d.choices[1:]])) == (None, dilations)


def test_any_length_is_drawn_and_thin_tensors_pass_each_limit():
    drawn = many("Relu", 1500)
    lengths = {length for each in drawn for length in each.inputs["input_0"].shape}
    assert len(lengths & set(range(66))) > 60
    assert all(lengths & set(range(limit + 1, limit + 4)) for limit in (128, 256, 512, 4096, 65535))
    assert max(each.elements for each in drawn) <= 400_000


def test_values_fill_the_range_and_reach_limits_in_runs():
    inputs = [each.inputs["input_0"] for each in many("Softplus", 500)]
    floats = [x.data.ravel() for x in inputs if x.dtype.name == "float32" and 20 < x.data.size < 2000]
    sizes = np.abs(np.concatenate(floats))
    assert set(np.log10(sizes[np.isfinite(sizes) & (sizes >= 1)]).astype(int)) == set(range(39))
    assert ((sizes > 88.73) & (sizes < 95)).any()
    assert any((np.abs(x) == np.finfo("float32").max).all() for x in floats)
    assert any(len(np.unique(x)) > 1 and np.mean(x[1:] == x[:-1]) > 0.7 for x in floats)


def test_graphs_hold_only_the_ops_that_were_named():
    scope = Scope(frozenset({"Pad", "BatchNormalization", "Relu"}))
    drawn = many("Conv", 400, scope)
    chains = {tuple(node.op for node in each.graph.nodes) for each in drawn}
    assert {("Pad", "Conv"), ("Conv", "BatchNormalization", "Relu")} <= chains
    assert {op for chain in chains for op in chain} == {"Conv", *scope.partners}
    assert all(each.evaluated() for each in drawn)


def test_an_attribute_can_be_held_to_a_value_that_is_never_drawn():
    only = Filter.parse(["float16"], ["strides=4", "group=1"])
    for each in many("Conv", 10, Scope(only=only)):
        attrs = each.graph.nodes[0].attrs
        assert each.inputs["input_0"].dtype.name == "float16" and set(attrs["strides"]) == {4} and "group" not in attrs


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
    assert names() == names(*DIALECTS)


def test_every_bad_name_is_listed():
    with pytest.raises(InputError) as raised:
        select_ops(["conv", "Nope*", "custom.Mine"])
    first, second, third = map(str, raised.value.each())
    assert "did you mean 'Conv'" in first and "no op matches 'Nope*'" in second and "no declaration" in third
