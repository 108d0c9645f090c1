"""`vxcheck.check`: calls a kernel in the ways that show its faults, and judges what it gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from vxcheck.ir.profile import Profile
from vxcheck.torch_check import memory
from vxcheck.torch_check.calls import UPSTREAM, CheckArguments, Function, NoGradient
from vxcheck.torch_check.expectation import Expectation, OutputsComparison, own_random_state
from vxcheck.torch_check.memory import POISON, Allocations, Guarded, bits
from vxcheck.verdict.result import Finding, Stats


@torch.inference_mode(False)
def expect(reference: Function, args: Sequence[Any], profile: Profile) -> Expectation:
    return _expectation(CheckArguments(reference, args, grad=False), profile, changed=False)


def _expectation(call: CheckArguments, profile: Profile, changed: bool = True) -> Expectation:
    """`changed`: whether inputs that the reference changes count as outputs even beside returned ones."""
    return Expectation(lambda: call.of_reference(changed), call.inputs | call.parameters, profile)


class _KernelResult(NamedTuple):
    outputs: list[Tensor]
    faults: list[Finding]


class Check:
    """The reference is done with once this is made. `watch` is entered for each call of the kernel."""

    @torch.inference_mode(False)
    def __init__(self, reference: Function, args: Sequence[Any], grad: bool, profile: Profile) -> None:
        self.call, self.profile = CheckArguments(reference, args, grad), profile
        self.expected = _expectation(self.call, profile)

    @torch.inference_mode(False)
    def run(
        self, kernel: Function, strided: bool = True, watch: AbstractContextManager[Any] | None = None
    ) -> OutputsComparison:
        self.kernel, self.watch = kernel, watch or nullcontext()
        with own_random_state(list(self.call.inputs.values())):
            try:
                return self._verdict(strided)
            except NoGradient as error:
                return OutputsComparison(
                    [Stats("output", False, "no backward pass")], [Finding("gradient", str(error))]
                )

    def _verdict(self, strided: bool) -> OutputsComparison:
        inputs = self.call.inputs
        # Other values come first, in the same memory, so that whatever the kernel keeps is wrong for the real call.
        decoys = _decoys(inputs)
        placed = self._placed(decoys)
        earlier = self._attempt(placed)
        for name, guarded in placed.items():
            guarded.take(inputs[name])
        run = self._run(placed)
        del placed
        faults = run.faults or (earlier.faults if earlier else [])
        stale = bool(earlier and _same(earlier.outputs, run.outputs)) and not _same(decoys.values(), inputs.values())
        comparison = self.expected.judged(run.outputs, explained=False)
        if comparison.status == "fail":
            faults = faults or list(self._memory_faults(run, stale))
            comparison = self.expected.judged(run.outputs, explained=not faults)
        elif stale and not self._fits(decoys, run):
            faults = [_STALE]
        comparison.findings = faults or comparison.findings
        misread = self._misread_views(run) if strided and comparison.status != "fail" else None
        return comparison if misread is None else misread

    def _placed(self, inputs: Mapping[str, Tensor], band: int = POISON, **layouts: Any) -> dict[str, Guarded]:
        placed = {}
        for name, x in inputs.items():
            # An integer that is misread may be used as an index, so it should be a harmless one.
            fill = band if x.is_floating_point() else 0
            placed[name] = Guarded(x, layouts.get(name, x.stride()), fill, band)
            placed[name].take(x)
            placed[name].tensor.requires_grad_(self.call.inputs[name].requires_grad)
        return placed

    def _run(
        self, placed: Mapping[str, Guarded], empty: int = POISON, upstream_layout: int | None = None
    ) -> _KernelResult:
        def upstream(gradient: Tensor) -> Tensor:
            layouts = [] if upstream_layout is None else list(memory.other_layouts(gradient).values())
            strides = layouts[min(upstream_layout or 0, len(layouts) - 1)] if layouts else gradient.stride()
            guarded = Guarded(gradient, strides, POISON, POISON)
            guarded.take(gradient)
            return guarded.tensor

        before = {name: each.inside.clone() for name, each in placed.items() if name not in self.call.written}
        inputs = {name: each.tensor for name, each in placed.items()}
        with _buffers_kept(self.kernel, self.call.reference), self.watch:
            with memory.no_eager_fallback(), Allocations(empty) as allocations:
                outputs = self.call.of_kernel(self.kernel, inputs, upstream)
            for device in {x.device for x in inputs.values() if x.is_cuda}:
                torch.cuda.synchronize(device)
            kept = [y.detach().clone() for y in outputs.values()]
        allocations.check()
        overruns = [f"{where} of {name}" for name, each in placed.items() if (where := each.overrun())]
        faults = [Finding("overrun", f"the kernel wrote {where}") for where in overruns + allocations.overruns]
        for name in (name for name, old in before.items() if not old.equal(placed[name].inside)):
            faults.append(Finding("input_modified", f"the kernel changed its input {name}, and the reference does not"))
        return _KernelResult(kept, faults[:3])

    def _attempt(self, placed: Mapping[str, Guarded], **options: Any) -> _KernelResult | None:
        """None if the kernel refuses. A fault that has broken the device shows at the next step."""
        try:
            return self._run(placed, **options)
        except Exception:
            for device in {each.tensor.device for each in placed.values() if each.tensor.is_cuda}:
                torch.cuda.synchronize(device)
            return None

    def _fits(self, inputs: dict[str, Tensor], run: _KernelResult) -> bool:
        """Whether the outputs are also right for other inputs."""
        real = self.call.inputs
        self.call.inputs = {name: x.requires_grad_(real[name].requires_grad) for name, x in inputs.items()}
        try:
            return _expectation(self.call, self.profile).judged(run.outputs, explained=False).status != "fail"
        except RuntimeError:
            return True
        finally:
            self.call.inputs = real

    def _memory_faults(self, run: _KernelResult, stale: bool) -> Iterator[Finding]:
        """For a wrong result: what else it depends on than the inputs."""
        inputs = self.call.inputs
        if not (again := self._attempt(self._placed(inputs))):
            return
        steady = _same(again.outputs, run.outputs)

        def depends(other: _KernelResult | None) -> bool:
            if other is None or _same(other.outputs, again.outputs):
                return False
            return steady or _count_nans(other.outputs) < _count_nans(again.outputs)

        if depends(self._attempt(self._placed(inputs), empty=0)):
            yield Finding("unwritten", "memory from torch.empty reaches the output without having been written")
        elif depends(self._attempt(self._placed(inputs, band=0))):
            outside = (name for name in inputs if depends(self._attempt(self._with_zeros_around(name))))
            yield Finding("overrun", f"the output depends on memory outside {next(outside, 'the inputs')}")
        elif stale and any(len(y.double().unique()) > 1 for y in run.outputs):
            yield _STALE
        elif not steady and self.expected.judged(again.outputs, explained=False):
            yield Finding(
                "earlier_calls", "another call with the same inputs passes: state is kept, or there is a race"
            )

    def _with_zeros_around(self, name: str) -> dict[str, Guarded]:
        return self._placed(self.call.inputs) | self._placed({name: self.call.inputs[name]}, band=0)

    def _misread_views(self, usual: _KernelResult) -> OutputsComparison | None:
        """One input at a time, so that a kernel cannot hide its misreading of one by refusing another."""
        inputs = self.call.inputs
        trials: list[tuple[str, str, dict[str, Any], int | None]] = [
            (name, words, {name: strides}, None)
            for name, x in inputs.items()
            for words, strides in memory.other_layouts(x).items()
        ]
        trials += [(UPSTREAM, "a strided view", {}, layout) for layout in range(2 * self.call.grad)]
        for name, words, layouts, upstream_layout in trials:
            run = self._attempt(self._placed(inputs, **layouts), upstream_layout=upstream_layout)
            if run is None or (not run.faults and _same(run.outputs, usual.outputs)):
                continue
            comparison = self.expected.judged(run.outputs, explained=False)
            if comparison.status == "fail" or run.faults:
                remedy = "use its strides, call contiguous() or refuse it; strided=False skips this"
                comparison.findings = [Finding("strides", f"wrong only when {name} is {words}: {remedy}")]
                return comparison
        return None


_STALE = Finding("stale", "the output is the same as in an earlier call with other inputs")


def _decoys(inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Other values of the same range. Beside floats, integers are likely indices or lengths, and stay."""
    floats = any(x.is_floating_point() for x in inputs.values())
    decoys = {}
    for name, x in inputs.items():
        decoy = decoys[name] = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)
        size = memory.span(x.shape, x.stride())
        source, target = (each.detach().as_strided((size,), (1,)) for each in (x, decoy))
        target.view(torch.uint8).copy_(bits(source).roll(x.itemsize if x.is_floating_point() or not floats else 0))
        if x.is_floating_point() and x.itemsize > 1:
            target.mul_(0.5)
    return decoys


def _same(some: Any, others: Any) -> bool:
    some, others = list(some), list(others)
    return len(some) == len(others) and all(a.shape == b.shape and bits(a).equal(bits(b)) for a, b in zip(some, others))


def _count_nans(outputs: Sequence[Tensor]) -> int:
    return sum(int(y.isnan().count_nonzero()) for y in outputs)


@contextmanager
def _buffers_kept(*functions: Function) -> Iterator[None]:
    """So that running statistics and caches are the same for each call, and as the user left them."""
    buffers = [x for each in functions if isinstance(each, nn.Module) for x in each.buffers()]
    before = [x.clone() for x in buffers]
    try:
        yield
    finally:
        with torch.no_grad():
            for x, old in zip(buffers, before):
                if not _same([x], [old]):
                    x.copy_(old)
