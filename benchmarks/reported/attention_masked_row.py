"""A query whose keys are all masked gives NaN, not zero."""

from parts import BUG, attention, only, plain


@plain("float32")
def Attention(q, k, v, mask=None, *, output_dtypes, scale=None):
    only(len(output_dtypes) == 1)
    return attention(q, k, v, mask, scale, lambda head, heads, kv_heads: head // (heads // kv_heads), guard=not BUG)
