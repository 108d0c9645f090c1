"""What an engine is."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from vxcheck.engines.vary import Variation
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

Outputs = Sequence[Array | None]
"""Stored values, in the order of `graph.outputs`. None, or a short list, means that an output is missing."""
Runner = Callable[[Mapping[str, Tensor]], Outputs]
"""Takes every input of the graph by name, constant or not. It must leave them unchanged."""


class Engine:
    """Subclass this, and register the class under the entry point `vxcheck.engines`.

    The constructor takes what follows the colon in `-e name:argument`. It runs in the process that will run the
    cases, so import native libraries there, and raise `InputError` for a bad argument.
    """

    version = ""
    lowers = True
    """Whether to offer the graph as plain ONNX once the engine has declined it as declared."""
    variations: tuple[str, ...] = ()
    """What `--vary` may name: `strides`, `in-place`."""

    def __init__(self, argument: str = "") -> None:
        self.argument = argument

    def prepare(self, graph: Graph) -> Runner:
        """A runner for a settled graph. Both may raise `Unsupported`, `Rejected`, `Faulty`, `Crashed` or `Failed`."""
        raise NotImplementedError

    def prepare_varied(self, graph: Graph, variation: Variation) -> Runner:
        """As `prepare`, for a runner that hands over its tensors in that way. It raises `Unsupported` if it cannot."""
        raise NotImplementedError

    def blind_to_scales(self, graph: Graph) -> str:
        """Why the kernel would not be told the scales of a quantised graph; empty if it would."""
        return ""


class Faulty(Exception):
    """The kernel ran but misbehaved. Each fault is a finding's kind, such as `overrun`, and its text.

    `unwritten` holds masks by tensor name. It is a fault only where an element counts, which an engine cannot know.
    """

    def __init__(
        self,
        faults: Sequence[tuple[str, str]],
        outputs: Outputs = (),
        log: str = "",
        unwritten: Mapping[str, Array] | None = None,
    ) -> None:
        super().__init__("; ".join(text for _, text in faults))
        self.faults, self.outputs, self.log, self.unwritten = faults, outputs, log, unwritten or {}


class Failed(Exception):
    """The engine reported an error of its own. `log` is what it printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class Crashed(Failed):
    """A process that the engine started died of a signal."""
