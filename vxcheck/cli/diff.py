"""vxcheck diff"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options
from vxcheck.errors import InputError, Where, read_all

if TYPE_CHECKING:
    from vxcheck.diff.form import Form
    from vxcheck.diff.judging import Judge
    from vxcheck.diff.listing import Listing
    from vxcheck.diff.one_op import OpArguments
    from vxcheck.diff.pairing import Rule
    from vxcheck.ir.profile import Profile
    from vxcheck.spec.tolerance import Tolerance
    from vxcheck.tensor.tensor import Tensor
    from vxcheck.verdict.expected import Expected
    from vxcheck.verdict.result import Report, Result

_NOTES = 10


class _Diff(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets one --input take every word up to the next option."""
        words: list[str] = []
        for word in args:
            follows_input = words[-2:-1] == ["--input"] or "".join(words[-1:]).startswith("--input=")
            words += ["--input", word] if follows_input and not word.startswith("-") else [word]
        return super().parse_args(ctx, words)


@click.command(cls=_Diff)
@click.argument("actual", type=click.Path())
@click.argument("golden", type=click.Path(), required=False)
@click.option("--model", metavar="FILE", type=click.Path(), help="Judge ACTUAL's dumps as this model's layers.")
@click.option("--op", metavar="OP", help="Judge ACTUAL as this op's output.")
@click.option("--input", "inputs", metavar="FILE...", multiple=True, help="The op's inputs, in its order.")
@click.option("--attr", "attrs", metavar="NAME=VALUE", multiple=True, help="An attribute of the op, as axis=1.")
@click.option("--opset", type=int, metavar="N", help="The op's ONNX opset.")
@options.profile
@options.tolerance
@click.option("--dtype", metavar="TYPE", help="The type of raw and text files.  [default: the other file's]")
@click.option("--shape", metavar="1,3,8,8", help="ACTUAL's shape, slowest axis first.  [default: the other file's]")
@click.option("--quant", metavar="Q", help="What the integers stand for, as scale=0.5,zero_point=3.")
@click.option("--layout", metavar="AXES", help="ACTUAL's axes, as nhwc or nchw8c, or both sides', as nchw:nhwc.")
@click.option("--cast", is_flag=True, help="Round GOLDEN to ACTUAL's dtype first.")
@click.option("--hex", "hex_", is_flag=True, help="Text files hold bit patterns in hexadecimal.")
@click.option("--map", "map_", metavar="FILE", type=click.Path(), help="YAML that pairs dumps with goldens.")
@click.option("--partial", is_flag=True, help="Skip tensors that are on one side only, instead of failing them.")
@click.option(
    "--picture", metavar="PATH", type=click.Path(), help="Draw the errors: the first in PATH.png, all in a folder."
)
@report_options
def diff(
    actual: str,
    golden: str | None,
    model: str | None,
    op: str | None,
    inputs: tuple[str, ...],
    attrs: tuple[str, ...],
    opset: int | None,
    profile: Profile | None,
    tolerance: Tolerance | None,
    dtype: str | None,
    shape: str | None,
    quant: str | None,
    layout: str | None,
    cast: bool,
    hex_: bool,
    map_: str | None,
    partial: bool,
    picture: str | None,
    **reporting: Any,
) -> None:
    """Compare ACTUAL with GOLDEN: tensor files (a.npz#key picks a member), or archives and folders, by name.

    By default integers must be equal, and floats within 4 ULP (2 for 16-bit types, 0 for narrower ones).

    With --model or --op there is no GOLDEN: each layer is judged on the device's own dumped inputs, within the
    bound that its op derives. With ACTUAL alone, judge the outputs in a tree of case folders, as `run` would have.
    """
    # The comparator has threads of its own, and BLAS's would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sum(given is not None for given in (golden, model, op)) > 1:
        raise click.UsageError("GOLDEN, --model and --op each say what ACTUAL is judged against; give one")
    if op is None and (inputs or attrs or opset is not None):
        raise click.UsageError("--input, --attr and --opset describe an op; add --op (a model's inputs go in ACTUAL)")
    if golden is not None and profile:
        raise click.UsageError("a profile sets an op's bounds, and GOLDEN has no op; give --op or --model instead")
    if op is not None and (map_ or partial):
        raise click.UsageError("--map and --partial pair many dumps, and --op judges one; remove them")
    if golden is None and model is None and op is None:
        if any((dtype, shape, quant, layout, cast, hex_, map_, partial, picture)) or os.path.isfile(actual):
            raise click.UsageError(
                "give GOLDEN, --model or --op; alone, ACTUAL is a tree of case folders, which describe themselves"
            )
        from vxcheck.exporters.returned import judge_tree

        present(judge_tree(actual, tolerance, profile), reporting)

    from vxcheck.diff import form as forms
    from vxcheck.diff.judging import Judge
    from vxcheck.diff.layout import parse_layout
    from vxcheck.spec.tolerance import AUTO
    from vxcheck.tensor import dtypes

    form = forms.Form(
        tolerance or AUTO,
        None if dtype is None else dtypes.named(dtype),
        None if shape is None else forms.parse_shape(shape),
        None if quant is None else forms.parse_quant(quant),
        None if layout is None else parse_layout(layout),
        cast,
        hex_,
    )
    listings = _listings(actual) if golden is None else _listings(actual, golden)
    judge = Judge(partial, bool(reporting["html"] or reporting["json"]))
    if picture:
        judge.on_failure = _drawing(picture, [*inputs, *(d.path for each in listings for d in each.dumps)], judge.notes)
    if model is not None:
        _judge_model(listings[0], model, form, map_, profile, judge, reporting)
    elif op is not None:
        from vxcheck.diff.one_op import OpArguments

        _judge_op(listings[0], OpArguments(op, inputs, attrs, opset), form, profile, judge, reporting)
    else:
        _compare(listings, form, map_, judge, reporting)


def _listings(*arguments: str) -> list[Listing]:
    from vxcheck.diff.listing import list_dumps

    listings = read_all(list_dumps, arguments)
    if not any(listing.dumps for listing in listings):
        raise InputError(f"there is no tensor in {' or '.join(arguments)}, so nothing is compared; check the path")
    return listings


def _compare(listings: list[Listing], form: Form, map_: str | None, judge: Judge, reporting: dict[str, Any]) -> None:
    from vxcheck.diff.judging import ENGINE
    from vxcheck.diff.pairing import pair_up
    from vxcheck.reports import layers
    from vxcheck.verdict.result import Report

    pairs, ordered, ignored = pair_up(listings[0], listings[1], form, _rules(map_, form))
    single = len(pairs) == 1 and any(listing.single for listing in listings)
    report = Report(engines={ENGINE: ""}, ordered=ordered and not single)

    def results() -> Iterator[Result]:
        yield from [judge.one(pairs[0])] if single else judge.all(pairs)
        report.notes += layers.statistics(report.results[0]) if single else layers.table(report, reporting["verbose"])
        report.notes += _notes(judge, form, ignored, map_, reporting["verbose"])

    present(results(), reporting | {"verbose": reporting["verbose"] or single}, report, len(pairs), table=False)


def _judge_model(
    dumps: Listing,
    model: str,
    form: Form,
    map_: str | None,
    profile: Profile | None,
    judge: Judge,
    reporting: dict[str, Any],
) -> None:
    from pathlib import Path

    from vxcheck.cli.import_ import MODELS
    from vxcheck.diff.model import ModelJudge
    from vxcheck.reports import layers

    if not (model.lower().endswith(MODELS) and os.path.isfile(model)):
        problem = "is no model" if os.path.exists(model) else "no such file"
        raise InputError(f"{problem}; give a {' or '.join(MODELS)} file", Where(model))
    report, profile = _profiled(profile)
    report.ordered = True
    network = ModelJudge(Path(model), dumps, form, _rules(map_, form), profile, judge)

    def results() -> Iterator[Result]:
        yield from network.results()
        report.notes += layers.model_table(report, reporting["verbose"])
        judged = [result.status for result in report.results if result.outputs]
        if judged.count("fail") > max(len(judged) // 3, 3):
            causes = "the dumps' --layout or --dtype, or the device's --profile"
            judge.notes.insert(0, f"so many layers fail that the cause may be shared: check {causes}")
        report.notes += _notes(judge, form, network.ignored, map_, reporting["verbose"], model)

    present(results(), reporting, report, network.total, table=False)


def _judge_op(
    actual: Listing, call: OpArguments, form: Form, profile: Profile | None, judge: Judge, reporting: dict[str, Any]
) -> None:
    from vxcheck.diff.one_op import judge_op
    from vxcheck.reports import layers

    report, profile = _profiled(profile)
    result = judge_op(actual, call, form, profile, judge)
    report.notes += layers.statistics(result) + _notes(judge, form, (), None, True)
    present([result], reporting | {"verbose": True}, report, 1, table=False)


def _profiled(profile: Profile | None) -> tuple[Report, Profile]:
    from vxcheck.diff.judging import ENGINE
    from vxcheck.ir.profile import DEFAULT
    from vxcheck.runner.plan import profile_record
    from vxcheck.verdict.result import Report

    profile = profile or DEFAULT
    return Report(engines={ENGINE: ""}, profiles={ENGINE: profile_record(profile)}), profile


def _rules(path: str | None, form: Form) -> list[Rule]:
    if not path:
        return []
    from vxcheck.diff.mapfile import read_map

    return read_map(path, form)


def _notes(
    judge: Judge, form: Form, ignored: Sequence[str], map_: str | None, verbose: bool, model: str | None = None
) -> list[str]:
    given = {os.path.realpath(path) for path in (map_, model) if path}
    notes = list(dict.fromkeys(judge.notes))
    if others := [path for path in ignored if os.path.realpath(path) not in given]:
        more = f" and {len(others) - 5:,} more" * (len(others) > 5)
        notes.insert(0, f"taken for documents or hidden files, and not compared: {', '.join(others[:5])}{more}")
    if form.layout and not judge.turned:
        notes.append(f"--layout changed nothing: no dump is known to have {len(form.layout.actual)} axes")
    shown = len(notes) if verbose else _NOTES
    more = f"... and {len(notes) - shown:,} more notes, which -v lists"
    return [f"note: {note}" for note in notes[:shown]] + [more] * (len(notes) > shown)


def _drawing(path: str, compared: list[str], notes: list[str]) -> Callable[[Result, Tensor, Expected], None]:
    """What draws a failure: only the first if `path` is a .png, else each into that folder."""
    one = path.lower().endswith(".png")
    read = set(map(os.path.realpath, compared))
    drawn: set[str] = set()

    def draw(result: Result, actual: Tensor, expected: Expected) -> None:
        from vxcheck.naming import safe_name
        from vxcheck.reports import error_picture

        if (one and drawn) or not result.outputs[0].compared:
            return
        target = path if one else os.path.join(path, f"{safe_name(result.id)}.errors.png")
        if os.path.realpath(target) in read:
            raise InputError("is being compared, so the picture cannot replace it; choose another name", Where(target))
        error_picture.write(target, actual, expected)
        drawn.add(target)
        notes.append(f"the errors of {result.id} are drawn in {target}")

    return draw
