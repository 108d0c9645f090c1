"""A query head is divided by the number of key heads, not by the size of a group."""

from parts import BUG, attention, only, plain


def head_of(head, heads, kv_heads):
    return head // kv_heads % kv_heads if BUG else head // (heads // kv_heads)


@plain("float32")
def Attention(q, k, v, mask=None, *, output_dtypes, scale=None):
    only(len(output_dtypes) == 1)
    return attention(q, k, v, mask, scale, head_of)
