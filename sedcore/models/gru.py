"""A bidirectional GRU that is quick on a CPU, where torch's is a loop of many small operations.

Both directions advance in one batched product. Going backward, all that does not depend on the
following step is computed for the whole sequence at once.
"""

from typing import Any

import torch
from torch import Tensor, nn


class BidirectionalGru(nn.GRU):
    def __init__(self, inputs: int, units: int, layers: int) -> None:
        super().__init__(inputs, units, layers, batch_first=True, bidirectional=True)

    def states(self, steps: Tensor) -> Tensor:
        """From (clips, time, inputs) to (clips, time, 2 × units), starting from zero."""
        if not steps.is_cpu:
            states: Tensor = self(steps)[0]
            return states
        steps = steps.transpose(0, 1)
        for layer in range(self.num_layers):
            both = zip(*self.all_weights[2 * layer : 2 * layer + 2], strict=True)
            w_input, w_hidden, b_input, b_hidden = map(torch.stack, both)
            inputs = torch.stack([steps, steps.flip(0)]).flatten(1, 2)
            gates = torch.baddbmm(b_input[:, None], inputs, w_input.mT).unflatten(
                1, steps.shape[:2]
            )
            states = _Recurrence.apply(gates.transpose(0, 1), w_hidden, b_hidden)
            steps = torch.cat([states[:, 0], states[:, 1].flip(0)], dim=2)
        return steps.transpose(0, 1)


class _Recurrence(torch.autograd.Function):
    """On (time, directions, clips, ...). The gates are reset, update and new, as in torch."""

    @staticmethod
    def forward(context: Any, of_inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        time, directions, clips, _ = of_inputs.shape
        units = weight.shape[2]
        # Each step adds the state's share to these. The reset gate scales only that of `new`.
        gates = of_inputs.contiguous() + bias[:, None]
        switches, recalled = gates.split([2 * units, units], dim=3)
        recalled.copy_(bias[:, None, 2 * units :])
        new = of_inputs[..., 2 * units :].clone(memory_format=torch.contiguous_format)
        states = gates.new_zeros(time + 1, directions, clips, units)
        reset, update = switches.chunk(2, dim=3)
        transposed = weight.mT.contiguous()
        for all_gates, both, r, z, of_state, n, before, after in zip(
            gates, switches, reset, update, recalled, new, states[:-1], states[1:], strict=True
        ):
            all_gates.baddbmm_(before, transposed)
            both.sigmoid_()
            torch.lerp(n.addcmul_(r, of_state).tanh_(), before, z, out=after)
        context.save_for_backward(weight, gates, new, states)
        return states[1:].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, gates, new, states = context.saved_tensors
        reset, update, recalled = gates.chunk(3, dim=3)
        by_new = (1 - update) * (1 - new * new)
        by_update = (states[:-1] - new) * update * (1 - update)
        by_recalled = by_new * reset
        of_gates = torch.stack(
            [by_recalled * recalled * (1 - reset), by_update, by_recalled], dim=3
        )
        of_states = torch.cat([torch.zeros_like(states[:1]), gradient])
        flat = of_gates.flatten(3)
        steps = zip(of_gates, flat, update, of_states[:-1], of_states[1:], strict=True)
        for apart, together, z, before, after in reversed(list(steps)):
            apart.mul_(after.unsqueeze(2))
            before.addcmul_(after, z).baddbmm_(together, weight)
        of_weight = torch.einsum("tdcg,tdcu->dgu", flat, states[:-1])
        of_bias = flat.sum(dim=(0, 2))
        of_gates[:, :, :, 2] = by_new * of_states[1:]
        return flat, of_weight, of_bias
