"""A float16 global average keeps its running sum in float16."""

from parts import BUG, only, plain


@plain("float16")
def GlobalAveragePool(x):
    only(x.ndim > 2)
    planes = x.reshape(*x.shape[:2], -1)
    total = planes.cumsum(-1, "f2" if BUG else "f8")[..., -1].astype("f8")
    return (total / planes.shape[-1]).astype(x.dtype).reshape(x.shape[:2] + (1,) * (x.ndim - 2))
