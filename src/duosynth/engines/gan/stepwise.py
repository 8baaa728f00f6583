"""The LSTM generator's pass in PyTorch's own operations, which a GPU replays as one graph."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from duosynth.engines.gan.unrolled import Plan
from duosynth.engines.gan.weights import Weights


def write(plan: Plan, terms: Weights) -> Tensor:
    """`terms` has a tensor for each of `Terms`' fields."""
    widths = np.diff(plan.starts).tolist()
    layers, layer_biases = terms["layer"].unbind(), terms["layer_bias"].unbind()
    heads, head_biases, embeddings = (
        terms[name].split(widths) for name in ("head", "head_bias", "embedding")
    )
    previous = terms["first"]
    hidden = cell = context = previous.new_zeros(layers[0].shape[1], previous.shape[1])
    attention = _Attention(terms["shares"], hidden)
    outputs = {}
    for step, slot in enumerate(plan.order.tolist()):
        if step:
            context = attention.after(step - 1, hidden)
        gates = terms["gates"] @ torch.cat([previous, context, hidden])
        hidden, cell = _lstm_cell(terms["from_noise"], gates, cell)
        features = torch.addmm(layer_biases[slot], layers[slot], hidden).tanh_()
        if slot < plan.offsets:
            outputs[slot] = torch.addmm(head_biases[slot], heads[slot], features).tanh_()
            previous = features
        else:
            outputs[slot] = _choose(plan, head_biases[slot], heads[slot], features)
            previous = embeddings[slot].T @ outputs[slot]
    return torch.cat([outputs[slot] for slot in range(len(outputs))])


def _choose(plan: Plan, bias: Tensor, head: Tensor, features: Tensor) -> Tensor:
    sharpness = float(plan.sharpness)
    soft = torch.addmm(bias, head, features, beta=sharpness, alpha=sharpness).softmax(dim=0)
    if not plan.hard:
        return soft
    # One-hot like a real row, with the gradient of the soft choice.
    fixed = soft.detach()
    return soft + ((fixed == fixed.amax(dim=0)).float() - fixed)


def _lstm_cell(from_noise: Tensor, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    if cell.is_cuda:
        # The kernel behind nn.LSTMCell. It works entry by entry, so the batch can pose as one row.
        flat = (tensor.view(1, -1) for tensor in (from_noise, gates, cell))
        hidden, new_cell, _ = torch.ops.aten._thnn_fused_lstm_cell(*flat)
        return hidden.view_as(cell), new_cell.view_as(cell)
    admit, keep, candidate, reveal = (from_noise + gates).chunk(4)
    cell = torch.addcmul(keep.sigmoid() * cell, admit.sigmoid(), candidate.tanh())
    return reveal.sigmoid() * cell.tanh(), cell


class _Attention:
    """Learned averages of the hidden states so far, over one pass of the generator."""

    def __init__(self, shares: Tensor, like: Tensor) -> None:
        shares = shares[:-1]
        self._shares = shares.unbind()
        states, gradients = like.new_zeros(2, len(shares), like.numel())
        self._buffers = (states, gradients, shares.detach().T.contiguous())

    def after(self, step: int, hidden: Tensor) -> Tensor:
        return _Attend.apply(self._shares[step], hidden, step, self._buffers)


class _Attend(torch.autograd.Function):
    """Stacking the states anew at each step would have autograd track steps² tensors.

    Here they go into one buffer, and so do the gradients of the averages. Those arrive last step
    first, so a state's whole gradient is known by the time that its own step is reached.
    """

    @staticmethod
    def forward(
        ctx: Any, shares: Tensor, hidden: Tensor, step: int, buffers: tuple[Tensor, ...]
    ) -> Tensor:
        ctx.step, ctx.buffers = step, buffers
        states = buffers[0]
        states[step] = hidden.flatten()
        return (shares[: step + 1] @ states[: step + 1]).view_as(hidden)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        step, (states, gradients, shares_by_state) = ctx.step, ctx.buffers
        gradients[step] = gradient.flatten()
        of_shares = gradient.new_zeros(len(shares_by_state))
        torch.mv(states[: step + 1], gradients[step], out=of_shares[: step + 1])
        of_hidden = shares_by_state[step, step:] @ gradients[step:]
        return of_shares, of_hidden.view_as(gradient), None, None
