"""lib:PATH, a shared library that defines the function of vxcheck.h."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vxcheck.engines.base import Failed, Faulty, Outputs, Runner
from vxcheck.engines.user import c_structs, coverage, faults
from vxcheck.engines.user.c_engine import UPGRADE, CEngine
from vxcheck.engines.user.pages import POISONS, GuardedBuffer, Memory
from vxcheck.engines.user.traps import Traps
from vxcheck.engines.vary import Variation
from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.c_form import ABI, IN_PLACE, INTERMEDIATE, SUCCESS, CGraph, CTensor, c_bytes
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor


@dataclass
class _Pass:
    """What one run through the graph gave."""

    code: int = SUCCESS
    op: str = ""
    reason: str = ""
    strided: bool = False
    results: dict[str, Array] = field(default_factory=dict)
    """The bytes of each tensor that was computed."""
    page_faults: list[faults.Fault] = field(default_factory=list)
    other_faults: list[faults.Fault] = field(default_factory=list)

    def checked_faults(self) -> list[faults.Fault]:
        """Raises what a code other than success stands for."""
        found = list(dict.fromkeys([*self.other_faults, *self.page_faults]))
        if self.code and found:
            raise Faulty(found)
        faults.check_code(self.code, self.op, self.reason)
        return found


class LibraryEngine(CEngine):
    def __init__(self, argument: str = "") -> None:
        if not argument:
            raise InputError("lib: needs a path, as in -e lib:./libkernel.so")
        try:
            library = coverage.load(os.path.abspath(argument))
            self._run = library.vxcheck_run
        except OSError as error:
            raise InputError(f"cannot load: {error}; build it with cc -shared -fPIC", Where(argument)) from None
        except AttributeError:
            raise InputError("it has no vxcheck_run; include vxcheck.h and define it", Where(argument)) from None
        self._run.argtypes = [ctypes.c_void_p]
        has_abi = hasattr(library, "vxcheck_abi")
        self._abi = c_structs.Abi.in_dll(library, "vxcheck_abi") if has_abi else c_structs.Abi(1, True)
        if has_abi and self._abi.version != ABI:
            raise InputError(f"it has ABI {self._abi.version}, and vxcheck {ABI}; {UPGRADE}", Where(argument))
        self._memory = Memory()
        self._traps = Traps(self._memory.touched)
        self._harness = c_structs.Harness(c_structs.Allocate(self._allocate))
        self._names: dict[str, str] = {}
        self._refusal = ""

    def runner(self, graph: Graph, form: CGraph, variation: Variation) -> Runner:
        calls = c_structs.Calls(form, self._harness)

        def run(inputs: Mapping[str, Tensor]) -> Outputs:
            given = {name: c_bytes(tensor.data) for name, tensor in {**graph.constants, **inputs}.items()}
            self._names = {tensor.file: tensor.name for tensor in form.tensors}
            first, unwritten = self._pass(form, calls, given), {}
            if not (found := first.checked_faults()):
                second = self._second_pass(form, calls, given)
                found = second.checked_faults()
                masks = ((t.name, _unwritten(t, first, second)) for t in form.tensors if t.name in second.results)
                unwritten = {name: mask for name, mask in masks if mask.any() and not found}
            values = given | first.results
            outputs = [faults.decode(n, values[n], graph.types[n], unwritten.get(n), found) for n in graph.outputs]
            if found or unwritten:
                raise Faulty(found, outputs, unwritten=unwritten)
            if variation.views and not first.strided:
                raise Unsupported(faults.NO_STRIDES)
            return outputs

        return run

    def _second_pass(self, form: CGraph, calls: c_structs.Calls, given: Mapping[str, Array]) -> _Pass:
        """Tensors that end at a guard page are not aligned, so only the guard pages count against the kernel.

        If anything else goes wrong, it is run again on aligned tensors.
        """
        if not self._abi.always_aligned:
            tight = self._pass(form, calls, given, second=True, aligned=False)
            if tight.page_faults:
                return _Pass(page_faults=tight.page_faults)
            if not tight.code and not tight.other_faults:
                return tight
        return self._pass(form, calls, given, second=True)

    def _pass(
        self,
        form: CGraph,
        calls: c_structs.Calls,
        given: Mapping[str, Array],
        second: bool = False,
        aligned: bool = True,
    ) -> _Pass:
        self._memory.begin(second, aligned, form.over_read)
        blocks, done, position = self._lay_out(form, given), _Pass(), 0
        calls.point_at([block.address for block in blocks])
        while position < len(form.nodes) and not done.code:
            done.op = form.nodes[position].op
            self._call(calls.calls[position], done)
            nodes = form.nodes[position : position + 1 + self._harness.fused]
            position += len(nodes)
            for node in () if done.code else nodes:
                kept = (i for i in node.outputs if node is nodes[-1] or not form.tensors[i].flags & INTERMEDIATE)
                done.results |= {form.tensors[i].name: blocks[i].bytes.copy() for i in kept}
        for tensor, block in zip(form.tensors, blocks):
            was = given.get(tensor.name, done.results.get(tensor.name))
            if was is not None and not tensor.flags & IN_PLACE and not np.array_equal(was, block.bytes):
                done.other_faults.append(faults.modified(tensor.name))
        for block in self._memory.blocks:
            done.other_faults += block.overruns()
            done.page_faults += block.page_faults()
        return done

    def _lay_out(self, form: CGraph, given: Mapping[str, Array]) -> list[GuardedBuffer]:
        """The block of each tensor."""
        blocks, shared = [], None
        for tensor in form.tensors:
            block = shared if tensor.flags & IN_PLACE else None
            if block is None:
                content = given.get(tensor.name)
                block = self._memory.allocate(tensor.elements, tensor.dtype.itemsize, tensor.name, content)
            shared = block if tensor.flags & IN_PLACE else shared
            blocks.append(block)
        return blocks

    def _call(self, call: Any, done: _Pass) -> None:
        harness, address = self._harness, ctypes.addressof(call)
        kept, self._refusal = c_structs.Harness.finish.offset, ""
        ctypes.memset(ctypes.addressof(harness) + kept, 0, ctypes.sizeof(harness) - kept)
        if self._memory.aligned:
            done.code = self._traps.call(lambda: self._run(address), None)
        else:
            function = ctypes.cast(self._run, ctypes.c_void_p)
            done.code = self._traps.call(lambda: self._abi.attempt(function, address), self._abi.escape)
        if self._refusal:
            raise Failed(self._refusal)
        if not done.code and harness.finish:
            harness.finish(ctypes.addressof(harness))
        done.reason, done.strided = harness.reason.decode(errors="replace"), done.strided or bool(harness.strided)

    def _allocate(self, count: int, itemsize: int, label: bytes) -> int | None:
        name = label.decode(errors="replace")
        try:
            return self._memory.allocate(count, itemsize, self._names.get(name, name)).address
        except MemoryError:
            self._refusal = f"the kernel asked for {count * itemsize:,} bytes for {name}; is the size negative?"
            return None


def _unwritten(tensor: CTensor, first: _Pass, second: _Pass) -> Array:
    """A value that merely equals one poison cannot equal the other as well."""
    size = tensor.dtype.itemsize
    a, b = (
        np.asarray(done.results[tensor.name].view(f"u{size}") == int.from_bytes(bytes([poison]) * size))
        for done, poison in zip((first, second), POISONS)
    )
    return (a & b).reshape(tensor.shape)
