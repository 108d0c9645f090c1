"""vxcheck diff"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from vxcheck.cli import options
from vxcheck.cli.reporting import present, report_options
from vxcheck.errors import InputError, InputErrors, Where

if TYPE_CHECKING:
    from vxcheck.diff.form import Form
    from vxcheck.diff.judging import Judge
    from vxcheck.diff.listing import Listing
    from vxcheck.spec.tolerance import Tolerance
    from vxcheck.tensor.tensor import Tensor
    from vxcheck.verdict.expected import Expected
    from vxcheck.verdict.result import Report, Result

_NOTES = 10


@click.command()
@click.argument("actual", type=click.Path())
@click.argument("golden", type=click.Path(), required=False)
@options.tolerance
@click.option("--dtype", metavar="TYPE", help="The type of raw and text files.  [default: the other file's]")
@click.option("--shape", metavar="1,3,8,8", help="ACTUAL's shape, slowest axis first.  [default: the other file's]")
@click.option("--quant", metavar="Q", help="What the integers stand for, as scale=0.5,zero_point=3.")
@click.option("--layout", metavar="AXES", help="ACTUAL's axes, as nhwc, or both sides', as nchw:nhwc.")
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
    With ACTUAL alone, judge the outputs in a tree of case folders, as `run` would have.
    """
    # The comparator has threads of its own, and BLAS's would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if golden is None:
        if any((dtype, shape, quant, layout, cast, hex_, map_, partial, picture)) or os.path.isfile(actual):
            raise click.UsageError(
                "give GOLDEN too; alone, ACTUAL is a tree of case folders, which describe themselves"
            )
        from vxcheck.exporters.folders import judge_tree

        present(judge_tree(actual, tolerance), reporting)

    from vxcheck.diff import form as forms
    from vxcheck.diff.judging import Judge
    from vxcheck.spec.tolerance import AUTO
    from vxcheck.tensor import dtypes

    form = forms.Form(
        tolerance or AUTO,
        None if dtype is None else dtypes.named(dtype),
        None if shape is None else forms.parse_shape(shape),
        None if quant is None else forms.parse_quant(quant),
        None if layout is None else forms.parse_layout(layout),
        cast,
        hex_,
    )
    listings = _listings(actual, golden)
    judge = Judge(partial, bool(reporting["html"] or reporting["json"]))
    if picture:
        judge.on_failure = _drawing(picture, listings, judge.notes)
    _compare(listings, form, map_, judge, reporting)


def _listings(*arguments: str) -> list[Listing]:
    from vxcheck.diff.listing import list_dumps

    listings, errors = [], []
    for argument in arguments:
        try:
            listings.append(list_dumps(argument))
        except InputError as error:
            errors.append(error)
    if errors:
        raise InputErrors(errors)
    if not any(listing.dumps for listing in listings):
        raise InputError(
            f"neither {arguments[0]} nor {arguments[1]} holds a tensor, so nothing is compared; check the paths"
        )
    return listings


def _compare(listings: list[Listing], form: Form, map_: str | None, judge: Judge, reporting: dict[str, Any]) -> None:
    from vxcheck.diff.judging import ENGINE
    from vxcheck.diff.pairing import pair_up
    from vxcheck.verdict.result import Report

    rules = []
    if map_:
        from vxcheck.diff.mapfile import read_map

        rules = read_map(map_, form)
    pairs = pair_up(listings[0], listings[1], form, rules)
    report = Report(engines={ENGINE: ""})
    single = len(pairs) == 1 and any(listing.single for listing in listings)

    def results() -> Iterator[Result]:
        yield from [judge.one(pairs[0])] if single else judge.all(pairs)
        if form.layout and not judge.turned:
            judge.notes.append(f"--layout changed nothing: no dump is known to have {len(form.layout.actual)} axes")
        if others := [
            path for listing in listings for path in listing.others if not (map_ and os.path.samefile(path, map_))
        ]:
            judge.notes.insert(0, f"not compared, as no tensor format has the suffix: {_some(others)}")
        _conclude(report, judge.notes, single, reporting["verbose"])

    present(results(), reporting | {"verbose": reporting["verbose"] or single}, report, len(pairs), table=False)


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _conclude(report: Report, notes: list[str], single: bool, verbose: bool) -> None:
    from vxcheck.reports import layers

    if single:
        report.notes += layers.statistics(report.results[0])
    else:
        report.notes += layers.table(report.results, verbose)
    shown = len(notes) if verbose else _NOTES
    report.notes += [f"note: {note}" for note in notes[:shown]]
    if len(notes) > shown:
        report.notes.append(f"... and {len(notes) - shown:,} more notes, which -v lists")


def _drawing(path: str, listings: list[Listing], notes: list[str]) -> Callable[[Result, Tensor, Expected], None]:
    """What draws a failure: only the first if `path` is a .png, else each into that folder."""
    one = path.lower().endswith(".png")
    read = {os.path.realpath(dump.path) for listing in listings for dump in listing.dumps}
    drawn: set[str] = set()

    def draw(result: Result, actual: Tensor, expected: Expected) -> None:
        from vxcheck.reports import error_picture

        if (one and drawn) or not result.outputs[0].compared:
            return
        name = re.sub(r"[^\w.-]+", "_", result.id)[-120:].lstrip("._")
        target = path if one else os.path.join(path, f"{name}.errors.png")
        if target in drawn:
            target = os.path.join(path, f"{name}.{len(drawn)}.errors.png")
        if os.path.realpath(target) in read:
            raise InputError("is being compared, so the picture cannot replace it; choose another name", Where(target))
        error_picture.write(target, actual, expected)
        drawn.add(target)
        notes.append(f"the errors of {result.id} are drawn in {target}")

    return draw
