"""What the kernels in this folder share. Each has its bug unless the environment has FIXED=1."""

import functools
import inspect
import os

import numpy as np

from vxcheck import Rejected

BUG = os.environ.get("FIXED") != "1"
np.seterr(all="ignore")


def only(condition):
    if not condition:
        raise NotImplementedError("this kernel does not handle the case")


def plain(*dtypes):
    """A kernel for tensors that are not quantised or empty, the first of them of one of `dtypes`."""

    def wrap(kernel):
        @functools.wraps(kernel)
        def checked(*tensors, input_quant, output_quant, **attrs):
            only(tensors[0].dtype.name in dtypes and tensors[0].size and not any([*input_quant, *output_quant]))
            try:
                return kernel(*tensors, **attrs)
            except (ValueError, IndexError) as error:
                raise Rejected(str(error)) from None

        own = inspect.signature(kernel)
        asked = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in ("input_quant", "output_quant")]
        checked.__signature__ = own.replace(parameters=[*own.parameters.values(), *asked])
        return checked

    return wrap


def reduced_axes(x, axes):
    return tuple(range(x.ndim)) if axes is None or not len(axes) else tuple(int(axis) for axis in axes)


def trailing_axes(x, axis):
    only(-x.ndim <= axis < x.ndim)
    return tuple(range(axis % x.ndim, x.ndim))


def attention(q, k, v, mask, scale, head_of, guard=True):
    """Rank 4, in float64. `head_of` gives the key and value head of each query head."""
    only(q.ndim == 4 and k.size and v.size and q.shape[1] % k.shape[1] == 0)
    heads = head_of(np.arange(q.shape[1]), q.shape[1], k.shape[1])
    scores = q.astype("f8") @ k[:, heads].swapaxes(2, 3) * (scale if scale is not None else q.shape[3] ** -0.5)
    if mask is not None:
        only(mask.ndim and mask.shape[-1] == k.shape[2])
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    terms = np.exp(scores - scores.max(-1, keepdims=True))
    weights = terms / terms.sum(-1, keepdims=True)
    if guard:
        weights[np.isneginf(scores).all(-1)] = 0
    return (weights @ v[:, heads]).astype(q.dtype)


def dump(actual, golden):
    np.save("actual.npy", actual if BUG else golden)
    np.save("golden.npy", golden)
    print("actual.npy golden.npy")
