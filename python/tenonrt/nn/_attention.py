"""Attention."""

from __future__ import annotations

import math

from tenonrt import ops
from tenonrt._device import DeviceLike
from tenonrt._dtype import DType, DTypeLike
from tenonrt._tensor import Tensor, as_tensor, tensor
from tenonrt.errors import InvalidArgumentError
from tenonrt.nn._layers import Linear, linear
from tenonrt.nn._module import Initializer, Module


def _additive(mask: Tensor, dtype: DType) -> Tensor:
    if mask.dtype is DType.bool:
        return ops.where(mask, tensor(-math.inf, dtype), tensor(0.0, dtype))
    return mask if mask.dtype is dtype else mask.astype(dtype)


def _append_zeros(x: Tensor, axis: int, count: int) -> Tensor:
    return ops.pad(x, [0, count], None, [axis]) if count else x


class MultiheadAttention(Module):
    """Projects queries, keys and values, attends in each head, and projects the result."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if embed_dim <= 0 or num_heads <= 0 or embed_dim % num_heads:
            raise InvalidArgumentError(f"MultiheadAttention: {embed_dim} does not divide into {num_heads} heads")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = embed_dim if kdim is None else kdim, embed_dim if vdim is None else vdim
        self.add_zero_attn, self.batch_first = add_zero_attn, batch_first
        new, is_packed = Initializer(device, dtype), self.kdim == self.vdim == embed_dim
        self.in_proj_weight = new.uniform(embed_dim, 3 * embed_dim, embed_dim) if is_packed else None
        for name, width in zip("qkv", (embed_dim, self.kdim, self.vdim), strict=True):
            self.register_parameter(f"{name}_proj_weight", None if is_packed else new.uniform(width, embed_dim, width))
        self.in_proj_bias = new.full(0, 3 * embed_dim) if bias else None
        self.bias_k = new.uniform(embed_dim, 1, 1, embed_dim) if add_bias_kv else None
        self.bias_v = new.uniform(embed_dim, 1, 1, embed_dim) if add_bias_kv else None
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Gives the result, and the attention weights or None. A mask is added to the scores, or hides where True.

        `is_causal` makes the causal mask if there is no `attn_mask`. A graph drops the weights if nothing reads them.
        """
        rank = query.ndim
        if rank not in (2, 3) or not rank == key.ndim == value.ndim:
            raise InvalidArgumentError("MultiheadAttention: query, key and value must all have rank 2 or all rank 3")
        q, k, v = (self._project(self._batch_first(x), part) for part, x in enumerate((query, key, value)))
        if is_causal and attn_mask is None:
            attn_mask = ops.range(0, k.shape[1], 1) > ops.unsqueeze(ops.range(0, q.shape[1], 1), [1])
        mask = self._mask(q, k, attn_mask, key_padding_mask)
        k, v = self._extend(k, self.bias_k), self._extend(v, self.bias_v)
        mixed = ops.attention(q, k, v, mask, q_num_heads=self.num_heads, kv_num_heads=self.num_heads)
        result = self.out_proj(mixed)
        weights = self._weights(q, k, mask, average_attn_weights) if need_weights else None
        if rank == 2:
            return ops.squeeze(result, [0]), None if weights is None else ops.squeeze(weights, [0])
        return result if self.batch_first else result.swapaxes(0, 1), weights

    def _batch_first(self, x: Tensor) -> Tensor:
        if x.ndim == 2:
            return ops.unsqueeze(x, [0])
        return x if self.batch_first else ops.transpose(x, perm=[1, 0, 2])

    def _project(self, x: Tensor, part: int) -> Tensor:
        rows = slice(part * self.embed_dim, (part + 1) * self.embed_dim)
        packed = self.in_proj_weight
        weight = getattr(self, f"{'qkv'[part]}_proj_weight") if packed is None else packed[rows]
        return linear(x, weight, None if self.in_proj_bias is None else self.in_proj_bias[rows])

    def _extend(self, x: Tensor, learned: Tensor | None) -> Tensor:
        """Appends the positions that `add_bias_kv` and `add_zero_attn` ask for."""
        if learned is not None:
            x = ops.concat(x, ops.expand(learned, [x.shape[0], 1, 1]), axis=1)
        return _append_zeros(x, 1, int(self.add_zero_attn))

    def _mask(self, q: Tensor, k: Tensor, attn_mask: Tensor | None, padding: Tensor | None) -> Tensor | None:
        """What to add to the scores, [batch, heads, queries, keys]. Reshaping refuses a mask of another size."""
        batch, queries, keys = q.shape[0], q.shape[1], k.shape[1]
        mask = None
        if attn_mask is not None:
            leading = (1, 1) if attn_mask.ndim == 2 else (batch, self.num_heads)
            mask = _additive(_reshaped("attn_mask", attn_mask, *leading, queries, keys), q.dtype)
        if padding is not None:
            hidden = _additive(_reshaped("key_padding_mask", padding, batch, 1, 1, keys), q.dtype)
            mask = hidden if mask is None else mask + hidden
        return None if mask is None else _append_zeros(mask, 3, (self.bias_k is not None) + int(self.add_zero_attn))

    def _weights(self, q: Tensor, k: Tensor, mask: Tensor | None, average: bool) -> Tensor:
        q, k = (ops.reshape(x, [0, 0, self.num_heads, self.head_dim]) for x in (q, k))
        scores = q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1) * self.head_dim**-0.5
        weights = ops.softmax(scores if mask is None else scores + mask)
        return ops.reduce_mean(weights, [1], keepdims=0) if average else weights


def _reshaped(name: str, mask: Tensor, *shape: int) -> Tensor:
    given, keys = mask.shape[-1], shape[-1]
    if isinstance(given, int) and isinstance(keys, int) and given != keys:
        raise InvalidArgumentError(f"MultiheadAttention: {name} has the shape {mask.shape}, but there are {keys} keys")
    return as_tensor(mask).reshape(shape)
