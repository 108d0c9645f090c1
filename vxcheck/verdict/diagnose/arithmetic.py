"""Naming the arithmetic behind an output, in a profile's terms.

A setting that widens a bound would also pass many real faults of that size. So one is advised only where the errors
have its character as well: it reproduces them, or they are random and vanish on inputs whose sums are exact.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from vxcheck.errors import InputError
from vxcheck.ir.graph import Graph
from vxcheck.ir.profile import DEFAULT, SOUND, Clause
from vxcheck.ir.traits import Trait
from vxcheck.spec.profile import load
from vxcheck.tensor.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from vxcheck.verdict.compare import compare
from vxcheck.verdict.diagnose.cause import MATCHES, Cause, Rank
from vxcheck.verdict.diagnose.elements import gather, holds
from vxcheck.verdict.diagnose.noise import Errors
from vxcheck.verdict.diagnose.observation import BOUND_WORK, Budget, Observation
from vxcheck.verdict.diagnose.retest import Retests

_CHOICES: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "intermediates": ("rounding", "the order of rounding", ("wide", "narrow")),
    "store": ("rounding", "the rounding of the result", ("nearest",)),
    "rounding": ("rounding", "the rounding rule", ()),
    "ties": ("ties", "the choice among ties", ("first", "last")),
    "nan": ("nonfinite", "the treatment of NaN", ("propagate", "ignore")),
    "subnormals": ("precision", "the treatment of subnormals", ("keep",)),
    "ulp": ("precision", "the accuracy of the function", ()),
    "tolerance": ("tolerance", "the error", ()),
}
"""The settings by which a profile can be stricter than the default: a kind, words, and the definite values."""
_LEAST_USED = 0.02
"""Errors under this share of a wider bound are too small to come from the arithmetic that it stands for."""
_NUDGE = 1 / 32
"""Several steps of bfloat16, and little beside the inputs themselves."""
_UNRELATED = 0.3
"""A correlation that chance stays under, from 100 elements on."""


def _with_setting(graph: Graph, setting: str, value: Any) -> Graph:
    clauses = (*graph.profile.clauses, Clause((), (), {setting: value}))
    return graph._replace(profile=replace(graph.profile, clauses=clauses, _found={}))


def _passes(failure: Observation, budget: Budget, graph: Graph, least_used: float = 0) -> bool:
    if not budget.afford(BOUND_WORK):
        return False
    try:
        stats = compare(failure.actual, failure.expecting_of(graph))
    except InputError:
        # That arithmetic would accept any value for every element.
        return False
    return bool(stats.passed and not stats.inconclusive and (stats.bound_used or 0) >= least_used)


def advice(failure: Observation, budget: Budget, setting: str, value: DType | str) -> str:
    """The profile's line for arithmetic that has been shown, if the output passes with it."""
    passes = _passes(failure, budget, _with_setting(failure.graph, setting, value))
    return f"; if that is meant, give the engine a profile with {setting}: {value}" * passes


def broken_promise(failure: Observation, budget: Budget) -> Iterator[Cause]:
    """For an output that is correct arithmetic, but not the one that its profile states."""
    graph, profile = failure.graph, failure.graph.profile
    if not profile.clauses or not _passes(failure, budget, graph._replace(profile=DEFAULT)):
        return
    for setting, (kind, words, values) in _CHOICES.items():
        stated = [clause.settings[setting] for clause in profile.clauses if setting in clause.settings]
        if not stated or not _passes(failure, budget, _with_setting(graph, setting, getattr(SOUND, setting))):
            continue
        for value in values:
            if _passes(failure, budget, _with_setting(graph, setting, value)):
                yield Cause(Rank.MATCH, kind, f"{MATCHES} {setting}: {value}, so {words} is not the profile's")
                return
        text = f"{words} is sound, but not what the profile's `{setting}` states, or not the same for every element"
        yield Cause(Rank.CONDITION, kind, text)
        return
    yield Cause(
        Rank.CONDITION, "precision", f"the output is sound, but not the arithmetic of the profile {profile.name}"
    )


def approximation(failure: Observation, budget: Budget) -> Iterator[Cause]:
    """A function with a polynomial's errors. `probe` accepts only behaviours that it can name, so it hides no fault."""
    if not failure.has(Trait.SUMS) and _passes(failure, budget, failure.graph._replace(profile=load("lenient"))):
        text = f"no error is over {failure.stats.max_abs:.2g}, as with the polynomials that some engines use"
        yield Cause(Rank.CONDITION, "precision", f"{text}; `vxcheck probe` finds out whether this one does")


def truncating_store(failure: Observation, budget: Budget) -> Iterator[Cause]:
    """The unrounded result tells a truncation from a small gain, which the rounded one does not."""
    sample, site = failure.sample, failure.sites[0]
    if not sample or not sample.dtype.is_float or site.node.outputs[0] != failure.name or not budget.afford(1):
        return
    exact, narrow = gather(site.result, sample.shape, sample.flat).astype(np.float64), sample.precision
    truncated = narrow.truncate(exact)
    differs = np.isfinite(exact) & (truncated != narrow.round(exact))
    # The kernel's own rounding errors carry a few values across a step.
    if differs.any() and np.mean(truncated == sample.got) >= 0.95 and np.mean((truncated == sample.got)[differs]) > 0.9:
        text = f"{MATCHES} its result truncated to {narrow}, not rounded to nearest"
        thin = np.unique(exact[differs]).size < 6
        yield Cause(Rank.MATCH, "rounding", text + ("" if thin else advice(failure, budget, "store", "truncate")), thin)


def _exact_on_small_integers(retests: Retests) -> bool | None:
    """Sums of a few -1s and 1s are exact in any accumulator, and a wrong term or gain still shows in them."""
    failure = retests.failure
    is_linear = failure.has(Trait.PRODUCT | Trait.CONVOLVES) and all(t.dtype.is_float for t in retests.data.values())
    if not is_linear or len(failure.sites) > 1:
        return None
    signs = {name: retests.rng.choice((-1.0, 1.0), tensor.shape) for name, tensor in retests.data.items()}
    return retests.passes(retests.replaced(signs))


def _errors_start_afresh(retests: Retests) -> bool:
    """Rounding errors decorrelate when the inputs change a little. A wrong scale's errors look random, but persist."""
    floats = {name: tensor.real() for name, tensor in retests.data.items() if tensor.dtype.is_float}
    nudged = {name: x * retests.rng.uniform(1 - _NUDGE, 1 + _NUDGE, x.shape) for name, x in floats.items()}
    if not nudged or (other := retests.run(retests.replaced(nudged))) is None:
        return False
    first, second = (
        np.nan_to_num(each.actual.real() - each.expected.value.real(), posinf=0, neginf=0).ravel()
        for each in (retests.failure, other)
    )
    return bool(abs(first @ second) < _UNRELATED * np.linalg.norm(first) * np.linalg.norm(second))


def narrow_sums(retests: Retests, budget: Budget) -> Iterator[Cause]:
    """A narrow accumulator gives a wider bound and no single value, so this is never reported as a match."""
    failure, sample = retests.failure, retests.failure.sample
    if sample is None or not sample.dtype.is_float or not failure.has(Trait.SUMS):
        return
    errors, graph, dtype = Errors(sample), failure.graph, sample.dtype
    if not errors.rms:
        return
    wider = {"partial_sums": "narrow"} if dtype.bits <= 16 else {}
    choices = [
        (_with_setting(graph, *item), f"storing partial sums in {dtype}", "{}: {}".format(*item))
        for item in wider.items()
    ]
    for narrow in (FLOAT32,) * (dtype.bits > 32) + ((FLOAT16, BFLOAT16) if dtype.bits >= 32 else (dtype,)):
        # The sums that leave a narrow accumulator are values of its type, unless something is done to them afterwards.
        if narrow is not graph.accumulator and (holds(narrow, sample.got) or not failure.has(Trait.PRODUCT)):
            choices.append((graph._replace(accumulator=narrow), f"accumulating in {narrow}", f"accumulator: {narrow}"))
    if failure.has(Trait.CONVOLVES):
        choices.insert(0, (_with_setting(graph, "winograd", True), "a Winograd convolution", "winograd: true"))
    found = next((each for each in choices if _passes(failure, budget, each[0], _LEAST_USED)), None)
    if found is None or (exact := _exact_on_small_integers(retests)) is False:
        return
    text = f"every error is within what {found[1]} may lose"
    if exact or errors.stalled or (errors.enough and errors.like_noise and _errors_start_afresh(retests)):
        proof = (
            "they vanish where sums are exact"
            if exact
            else "sums stop growing"
            if errors.stalled
            else "they are random"
        )
        yield Cause(Rank.CONDITION, "precision", f"{text}, and {proof}; if that is meant, put {found[2]} in a profile")
    else:
        yield Cause(Rank.HINT, "precision", f"{text}, but so would those of other small faults be")
