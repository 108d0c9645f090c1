"""The minimum is -max(-x), and the least int32 has no negative."""

from parts import BUG, plain, reduced_axes


@plain("int32")
def ReduceMin(x, axes=None, *, keepdims=1):
    where = {"axis": reduced_axes(x, axes), "keepdims": bool(keepdims)}
    return -(-x).max(**where) if BUG else x.min(**where)
