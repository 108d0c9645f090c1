"""The properties that classify ops. Code outside a declaration tests these, and never an op's name."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Flag, auto
from functools import reduce
from operator import and_, or_


class Trait(Flag):
    NONE = 0
    MOVES = auto()
    """Each result is an element of an operand, chosen by position."""
    KEEPS_ORDER = auto()
    """The result holds the first operand's elements in their order, as after a reshape."""
    KEEPS_SCALE = auto()
    """Elementwise, and whole steps of a quantised operand stay whole steps: Relu, Neg, Clip."""
    SELECTS = auto()
    """Each result is an element of an operand, chosen by value: maxima and minima."""
    CONVERTS = auto()
    """Only the dtype changes."""
    JOINS = auto()
    """Variadic, and the identity when it has one operand."""
    ORDERED = auto()
    """Not commutative: the result changes when two operands of one type are swapped."""
    DIVIDES = auto()
    """The result is a quotient, so operands can be chosen that make it a rounding tie."""
    SCALES = auto()
    """Multiplies by a factor that a runtime may fold into the weights of the op before."""
    SUMS = auto()
    """Each result adds up many elements, and so mixes their errors."""
    PRODUCT = auto()
    """A matrix product."""
    CONVOLVES = auto()
    POOLS = auto()
    SLIDES = auto()
    """A window slides over an image, with ONNX's `pads`, `strides` and `dilations`."""
    NORMALISES = auto()
    COSTLY = auto()
    """The reference loops over an axis in Python, so long ones are slow."""
    CLAMPS = auto()
    """Each element is limited to a range: Relu, Clip."""
    JUMPS = auto()
    """A float result can change by a whole step for the least change of an operand: Floor, Mod."""


_OF_EVERY_STEP = Trait.MOVES | Trait.KEEPS_ORDER
_OF_OPERANDS = Trait.JOINS | Trait.ORDERED | Trait.CONVERTS | Trait.KEEPS_SCALE | Trait.SLIDES | Trait.CLAMPS


def inherited(steps: Iterable[Trait]) -> Trait:
    """A composite's traits, from those of the steps of its lowering.

    It only moves data if every step does, and it sums if any step does. What a step says of its own operands and
    attributes is passed on only if the other steps merely move data.
    """
    steps = list(steps)
    working = [step for step in steps if Trait.MOVES not in step] or steps
    found = reduce(or_, steps, Trait.NONE) & ~(_OF_EVERY_STEP | _OF_OPERANDS)
    found |= reduce(and_, steps, _OF_EVERY_STEP)
    return found | (working[0] & _OF_OPERANDS & ~Trait.SLIDES if len(working) == 1 else Trait.NONE)
