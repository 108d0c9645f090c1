"""The arithmetic that an engine promises, by op and dtype. docs/profiles.md explains each setting."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal, NamedTuple

from vxcheck.tensor.dtypes import DType

Store = Literal["nearest", "truncate", "either"]
BIT_EXACT = "bit_exact"
"""As a `rounding`: the integer kernel that the op's own library defines."""


class Arithmetic(NamedTuple):
    """What one op may do in one dtype. The defaults are what every correct kernel needs."""

    operands: DType | None = None
    """The type that a product's operands may be narrowed to."""
    accumulator: DType | None = None
    intermediates: Literal["either", "narrow", "wide"] = "either"
    """Whether the values between the steps of a narrow op are stored in its narrow type."""
    partial_sums: Literal["wide", "narrow"] = "wide"
    """Whether a long product may be split, and its parts stored in the output's type."""
    store: Store = "nearest"
    """How a float result is rounded to its type."""
    subnormals: Literal["flush_results", "keep", "flush"] = "flush_results"
    winograd: bool = False
    folds: bool = False
    """Whether a scale that follows a layer may be folded into its narrow weights, which rounds them again."""
    ulp: float | None = None
    abs: float | None = None
    """The accuracy of a function: it may be off by `ulp` ULP of its result's type, or by `abs`."""
    rounding: str | None = None
    """The one rule by which quantised results are rounded."""
    ties: Literal["either", "first", "last"] = "either"
    nan: Literal["either", "propagate", "ignore", "any"] = "either"
    tolerance: Any = None
    """A spec's `Tolerance`, which takes the place of `auto`."""

    @property
    def states_accuracy(self) -> bool:
        return self.ulp is not None or self.abs is not None

    @property
    def chooses(self) -> bool:
        """Whether it picks one of several correct results, which need not be the reference's usual one."""
        return self.intermediates == "narrow" or self.ties != "either" or self.nan in ("propagate", "ignore")


SOUND = Arithmetic()


class Clause(NamedTuple):
    ops: tuple[str, ...]
    """Names or patterns; empty for every op."""
    dtypes: tuple[DType, ...]
    """The stored dtypes of the first operand; empty for every dtype."""
    settings: Mapping[str, Any]

    def covers(self, ops: tuple[str, ...], dtype: DType | None) -> bool:
        named = not self.ops or any(fnmatchcase(op, pattern) for op in ops for pattern in self.ops)
        return named and (not self.dtypes or dtype in self.dtypes)


@dataclass(frozen=True)
class Profile:
    name: str = "default"
    """As `--profile` takes it: a shipped profile's name, or a path."""
    clauses: tuple[Clause, ...] = ()
    """Where several cover an op, the later one wins, setting by setting."""
    over_read: int = 0
    """How many bytes a kernel may read past the end of a tensor."""
    _found: dict[Any, Arithmetic] = field(default_factory=dict, compare=False, repr=False)

    def __hash__(self) -> int:
        return hash(self.name)

    @cached_property
    def chooses(self) -> bool:
        return any(Arithmetic(**clause.settings).chooses for clause in self.clauses)

    def arithmetic(self, dtype: DType | None, *ops: str) -> Arithmetic:
        """For a step of a lowering, `ops` names the step and the op that it belongs to."""
        if not self.clauses:
            return SOUND
        if (key := (dtype, ops)) not in self._found:
            settings = (item for each in self.clauses if each.covers(ops, dtype) for item in each.settings.items())
            self._found[key] = Arithmetic(**dict(settings))
        return self._found[key]


DEFAULT = Profile()
