"""TGAN's generator: an LSTM with attention that writes a row one field after another."""

from typing import Any

import torch
from torch import Tensor

from duosynth.engines.gan.encoding import Encoding
from duosynth.engines.gan.settings import RecurrentSettings
from duosynth.engines.gan.weights import Dice, Network, Part, Weights, matrix

_GAIN = 3**0.5  # keeps the variance of a signal from layer to layer


class RecurrentGenerator:
    """A number takes two steps, its offset and then its mode. A category takes one."""

    def __init__(self, encoding: Encoding, settings: RecurrentSettings, *, hard: bool) -> None:
        self._settings, self._hard = settings, hard
        self._offsets = len(encoding.numbers)
        self._widths = [1] * self._offsets + list(encoding.choices.widths)
        owners = encoding.numbers * 2 + encoding.categories
        self._order = sorted(range(len(owners)), key=owners.__getitem__)
        steps, lstm, features = len(owners), settings.lstm_size, settings.feature_size
        self.network = Network(
            {
                "first": Part((features, 1), reach=0.1),
                "noise": matrix(4 * lstm, settings.noise_size),
                "gates": matrix(4 * lstm, features + 2 * lstm, gain=_GAIN),
                "gate_bias": Part((4 * lstm, 1)),
                "attention": Part((steps, steps)),
                "layer": matrix(steps, features, lstm, gain=_GAIN),
                "layer_bias": Part((steps, features, 1)),
                "head": matrix(encoding.width, features, gain=_GAIN),
                "head_bias": Part((encoding.width, 1), centre=encoding.base_logits()),
                "embedding": Part((encoding.width, features), reach=0.5),
            }
        )

    def __call__(self, weights: Weights, rows: int, dice: Dice) -> Tensor:
        settings = self._settings
        # Every step reads the same noise, so its share of the gates is worked out once.
        noise = dice.normal(settings.noise_size, rows)
        from_noise = torch.addmm(weights["gate_bias"], weights["noise"], noise)
        layers, layer_biases = weights["layer"].unbind(), weights["layer_bias"].unbind()
        heads, embeddings = (weights[name].split(self._widths) for name in ("head", "embedding"))
        head_biases = self._head_biases(weights["head_bias"], rows, dice)
        hidden = cell = context = noise.new_zeros(settings.lstm_size, rows)
        attention = _Attention(weights["attention"], hidden)
        previous = weights["first"].expand(-1, rows)
        outputs = {}
        for step, slot in enumerate(self._order):
            if step:
                context = attention.after(step - 1, hidden)
            gates = weights["gates"] @ torch.cat([previous, context, hidden])
            hidden, cell = _lstm_cell(from_noise, gates, cell)
            features = torch.addmm(layer_biases[slot], layers[slot], hidden).tanh_()
            if slot < self._offsets:
                outputs[slot] = torch.addmm(head_biases[slot], heads[slot], features).tanh_()
                previous = features
            else:
                outputs[slot] = self._choose(head_biases[slot], heads[slot], features)
                previous = embeddings[slot].T @ outputs[slot]
        return torch.cat([outputs[slot] for slot in range(len(outputs))])

    def _head_biases(self, bias: Tensor, rows: int, dice: Dice) -> tuple[Tensor, ...]:
        """Gumbel noise enters with the bias, for all steps at once."""
        if not self._settings.plain:
            noise = dice.gumbel(len(bias), rows)
            noise[: self._offsets] = 0
            bias = bias + noise
        return bias.split(self._widths)

    def _choose(self, bias: Tensor, head: Tensor, features: Tensor) -> Tensor:
        if self._settings.plain:
            return torch.addmm(bias, head, features).softmax(dim=0)
        sharpness = 1 / self._settings.temperature
        soft = torch.addmm(bias, head, features, beta=sharpness, alpha=sharpness).softmax(dim=0)
        if not self._hard:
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

    def __init__(self, scores: Tensor, like: Tensor) -> None:
        later = torch.ones_like(scores, dtype=torch.bool).triu(1)
        shares = scores.masked_fill(later, -torch.inf).softmax(dim=1)[:-1]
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
