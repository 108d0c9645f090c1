"""The loop over the batch is missing, so only the first product is computed."""

from parts import BUG, only, plain


@plain("float32")
def MatMul(a, b):
    only(a.ndim > 1 and b.ndim > 1 and b.size)
    y = a @ b
    if BUG:
        y.reshape(-1, *y.shape[-2:])[1:] = 0
    return y
