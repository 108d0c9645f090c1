"""Runs a reference, and writes down each ATen op that it calls."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any, Protocol

import torch
from torch import Tensor
from torch._decomp import decomposition_table
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from vxcheck.errors import InputError, Where
from vxcheck.torch_check import aten
from vxcheck.torch_check.aten import Kind
from vxcheck.torch_check.expansions import EXPANSIONS
from vxcheck.torch_check.tape import Buffer, Step, Tape, View, mapped, narrows, tensors

_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")
_LIBRARIES = tuple(os.path.dirname(path) + os.sep for path in (torch.__file__, __file__))
_UNKNOWN = "its rounding errors are not known; write that step with simpler ops"
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class Follower(Protocol):
    """Computes each step again as it is recorded. The reference goes on with the follower's values."""

    def execute(self, step: Step) -> Any: ...

    def read(self, view: View) -> Tensor: ...


def record(
    function: Callable[[], Mapping[str, Tensor]], names: Mapping[str, Tensor], follower: Follower | None = None
) -> Tape:
    """The tape of `function`, which leaves its inputs and parameters as they were. `names` are for messages."""
    recorder = _DispatchRecorder(follower)
    try:
        with _plain_kernels(), _FunctionRecorder(recorder), recorder:
            outputs = function()
        recorder.tape.outputs = {name: recorder.view(tensor) for name, tensor in outputs.items()}
    finally:
        for buffer, flat in recorder.borrowed.items():
            if buffer.maker:
                flat.copy_(buffer.initial)
    for name, tensor in names.items():
        if StorageWeakRef(tensor.untyped_storage()) in recorder.buffers:
            recorder.tape.inputs[name] = recorder.view(tensor)
    _refuse_unseen_writes(recorder.tape)
    recorder.tape.analyse()
    return recorder.tape


def _refuse_unseen_writes(tape: Tape) -> None:
    """A Triton kernel or an extension fills its output without PyTorch's knowledge."""
    used = [view for step in tape.steps if step.name not in aten.SHAPE_ONLY for view in step.reads]
    for view in (*used, *tape.outputs.values()):
        if (maker := view.buffer.maker) and maker.kind is Kind.EMPTY and all(view.shape):
            raise _unbounded(
                f"the memory from {maker.op}", "no PyTorch op wrote it; write the reference with PyTorch's own ops"
            )


@contextmanager
def _plain_kernels() -> Iterator[None]:
    """PyTorch spells out attention and recurrences only where it has no vendor's kernel for them."""
    backends = torch.backends.cudnn, torch.backends.mkldnn
    before = [backend.enabled for backend in backends]
    try:
        for backend in backends:
            backend.enabled = False
        with sdpa_kernel(SDPBackend.MATH), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for backend, enabled in zip(backends, before):
            backend.enabled = enabled


def _is_composite(op: Any) -> bool:
    """Whether PyTorch itself runs the op as other ops."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), _COMPOSITE))


def _rounds_inside(name: str, args: Any) -> torch.dtype | None:
    x = next(tensors(args), None)
    if x is None or not x.is_floating_point() or x.itemsize != 2:
        return None
    across = name == "_softmax" and x.ndim and args[1] % x.ndim < x.ndim - 1
    return x.dtype if across or name in aten.ROUND_INSIDE else None


def _caller() -> Where | None:
    """The innermost line of the user's code."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code is not record.__code__:
        if not frame.f_code.co_filename.startswith(_LIBRARIES):
            return Where(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return None


def _line() -> str:
    return f"{os.path.basename(where.file)}:{where.line}" if (where := _caller()) else ""


def _unbounded(what: str, why: str) -> InputError:
    return InputError(f"cannot bound {what} in the reference: {why}", _caller())


class _FunctionRecorder(TorchFunctionMode):
    """Sees what never reaches the dispatcher as one op."""

    def __init__(self, recorder: _DispatchRecorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, recorder = getattr(function, "__name__", ""), self.recorder
        if name in ("tolist", "numpy", "__array__"):
            known = recorder.buffers.get(StorageWeakRef(args[0].untyped_storage()))
            recorder.tape.dynamic |= bool(known and known.computed)
            if name != "tolist" and aten.is_real(args[0].dtype):
                raise _unbounded("Tensor.numpy", "what NumPy computes is out of sight; use torch functions")
        if name == "scaled_dot_product_attention":
            with sdpa_kernel(SDPBackend.MATH), recorder.inside(name):
                return function(*args, **kwargs or {})
        if name in _RECURRENT:
            recorder.recurrent = name
            with recorder.inside(name):
                return function(*args, **kwargs or {})
        return function(*args, **kwargs or {})


class _DispatchRecorder(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, follower: Follower | None) -> None:
        super().__init__()
        self.tape, self.follower = Tape(), follower
        # A weak reference also keeps a freed storage's address from being used again.
        self.buffers: dict[StorageWeakRef, Buffer] = {}
        self.borrowed: dict[Buffer, Tensor] = {}
        self.before_relu: dict[Buffer, Tensor] = {}
        self.scope = self.recurrent = ""
        self.within: list[tuple[Any, torch.dtype | None]] = []
        """The ops that are being decomposed, each with the type that it rounds to inside."""

    @contextmanager
    def inside(self, name: str) -> Iterator[None]:
        outer, self.scope = self.scope, self.scope or name
        try:
            yield
        finally:
            self.scope = outer

    def view(self, tensor: Tensor, made: bool = False) -> View:
        if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
            raise _unbounded("a sparse, nested or quantised tensor", "use dense tensors of plain dtypes")
        storage = tensor.untyped_storage()
        buffer = self.buffers.get(key := StorageWeakRef(storage))
        if buffer is None:
            buffer = self.buffers[key] = Buffer(tensor.dtype, tensor.device, 0)
            _note_type(buffer)
            if not made:
                flat = torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(storage)
                self.borrowed[buffer], buffer.initial = flat, flat.clone()
        buffer.size = storage.nbytes() // buffer.dtype.itemsize
        if tensor.dtype is not buffer.dtype:
            if aten.is_real(buffer.dtype) and buffer.computed and not (tensor.is_complex() or buffer.dtype.is_complex):
                raise _unbounded(f"view({tensor.dtype})", "the bits of a rounded value may be any; use arithmetic")
            _note_type(buffer, tensor.dtype)
        shape = tuple(tensor.shape)
        return View(buffer, tensor.dtype, shape, tensor.stride(), tensor.storage_offset(), tensor.is_conj())

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not hasattr(op, "overloadpacket"):
            raise _unbounded(str(op), _UNKNOWN)
        kwargs = kwargs or {}
        name = aten.base_name(op)
        if op.namespace == "prims":
            with self:
                return op.impl_aten(*args, **kwargs)
        if op.namespace != "aten":
            return op(*args, **kwargs) if op.namespace in ("profiler", "prim") else self._decomposed(op, args, kwargs)
        if _is_composite(op):
            return self._decomposed(op, args, kwargs)
        if op.is_view or name in aten.VIEWS or torch.Tag.inplace_view in op.tags:
            return op(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded in op.tags:
            return self._drawn(op, name, args, kwargs)
        if (result := self._rewritten(op, name, args, kwargs)) is not NotImplemented:
            return result
        kind = aten.kind_of(op, args, kwargs)
        dtypes = [x.dtype for x in tensors((args, kwargs))]
        # Any op on integers alone is exact.
        if kind is None and (any(map(aten.is_real, dtypes)) or (not dtypes and op in decomposition_table)):
            return self._decomposed(op, args, kwargs)
        return self._step(op, kind, args, kwargs)

    def _drawn(self, op: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor:
        error = _unbounded(str(op), "it is random; call eval() on the module, or pass the random values as an input")
        in_place = op.overloadpacket.__name__ != name
        if name not in aten.DRAWS or len(list(tensors((args, kwargs)))) > (in_place or name.endswith("_like")):
            raise error
        values = op(args[0].clone(), *args[1:], **kwargs) if in_place else op(*args, **kwargs)
        self.tape.draws.append((values.clone(), error))
        with self:
            return args[0].copy_(values) if in_place else values

    def _rewritten(self, op: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """The op as others, if it has an expansion or computes in place. Only moves then write to old buffers."""
        outs = [each.name for each in op._schema.arguments if each.is_out]
        in_place = op.overloadpacket.__name__ == f"{name}_" and name != "copy"
        moves = aten.kind_of(op, args, kwargs) is Kind.MOVE
        with self:
            if outs:
                results = op.overloadpacket(*args, **{key: x for key, x in kwargs.items() if key not in outs})
                filled = [kwargs[key].resize_(x.shape).copy_(x) for key, x in zip(outs, tensors(results))]
                return filled[0] if len(filled) == 1 else tuple(filled)
            if name == "_index_put_impl":
                return torch.ops.aten.index_put_(*args[:4])
            if in_place and not moves and hasattr(torch.ops.aten, name):
                return args[0].copy_(getattr(torch.ops.aten, name)(*args, **kwargs))
            if name in EXPANSIONS:
                with self.inside(name):
                    return EXPANSIONS[name](*args, **kwargs)
        return NotImplemented

    def _decomposed(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = aten.base_name(op)
        if name == "threshold_backward":
            # ReLU's gradient tests its result, whose zeros do not show how near to the edge they were.
            args = (args[0], self.before_relu.get(self.view(args[1]).buffer, args[1]), *args[2:])
        # Some decompositions lead back to the op itself.
        if not (_is_composite(op) or op in decomposition_table) or [each for each, _ in self.within].count(op) > 2:
            raise _unbounded(str(op), _UNKNOWN)
        self.within.append((op, _rounds_inside(name, args)))
        try:
            with self, self.inside(name):
                spelled = partial(op._op_dk, _COMPOSITE) if _is_composite(op) else decomposition_table[op]
                return spelled(*args, **kwargs)
        finally:
            self.within.pop()

    def _step(self, op: Any, kind: Kind | None, args: Any, kwargs: dict[str, Any]) -> Any:
        name, before = aten.base_name(op), None
        if name == "relu" and args[0].requires_grad:
            with self:
                before = args[0].clone()
        reads: list[View] = []

        def described(x: Any) -> Any:
            if not isinstance(x, Tensor):
                return x
            reads.append(self.view(x))
            return reads[-1]

        operands, options = mapped(described, (tuple(args), kwargs))
        result = op(*args, **kwargs)
        made = list(result) if isinstance(result, tuple | list) else [result]
        views = [self.view(x, made=True) if isinstance(x, Tensor) else None for x in made]
        if not any(aten.is_real(view.dtype) for view in (*reads, *views) if view):
            kind = kind if kind in (Kind.SELECTION, Kind.EMPTY) else Kind.MOVE
        if kind is None:
            raise _unbounded(str(op), _UNKNOWN)
        backward = torch._C._current_graph_task_id() != -1
        scope = (backward and self.recurrent) or self.scope
        inside = next((dtype for _, dtype in self.within if dtype), None) or _rounds_inside(name, args)
        line = "" if backward else _line()
        step = Step(len(self.tape.steps), op, kind, operands, options, reads, views, scope, backward, line, inside)
        self.tape.steps.append(step)
        _trace_origins(step)
        if before is not None and result.shape == before.shape:
            self.before_relu[step.writes[0]] = before
        masks = name in ("index", "index_put") and any(view.dtype is torch.bool for view in reads[1:])
        if name in aten.DYNAMIC or masks:
            self.tape.dynamic |= any(view.buffer.computed for view in reads)
        if self.follower:
            value = self.follower.execute(step)
            for view, tensor in zip(views, made):
                if view:
                    tensor.detach().copy_(self.follower.read(view))
            return result if any(views) else value
        return result


def _note_type(buffer: Buffer, dtype: torch.dtype | None = None) -> None:
    dtype = dtype or buffer.dtype
    if dtype.is_floating_point and dtype.itemsize == 2:
        buffer.narrow = dtype
    elif dtype.is_floating_point and dtype.itemsize == 1:
        buffer.eight = dtype


def _trace_origins(step: Step) -> None:
    sources = [] if step.name in aten.SHAPE_ONLY else step.reads
    reals = [view for view in sources if aten.is_real(view.dtype)]
    copies = step.kind in (Kind.MOVE, Kind.EMPTY) or (step.kind is Kind.CAST and not narrows(step))
    held = {view.buffer.holds or view.dtype for view in reals}
    narrow = {view.buffer.narrow for view in reals} - {None}
    eight = next((view.buffer.eight for view in reals if view.buffer.eight), None)
    for buffer in step.writes:
        buffer.maker = step
        buffer.from_eight |= any(view.buffer.eight or view.buffer.from_eight for view in reals)
        buffer.computed |= not copies or any(view.buffer.computed for view in sources)
        buffer.holds = next(iter(held)) if step.name in ("_to_copy", "clone") and copies and held else None
        if aten.is_real(buffer.dtype):
            buffer.narrow = buffer.narrow or (torch.bfloat16 if torch.bfloat16 in narrow else next(iter(narrow), None))
            buffer.eight = buffer.eight or (eight if copies or step.name in ("mul", "div", "_to_copy") else None)
