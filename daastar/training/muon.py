"""Muon (Jordan et al. 2024), with the step size of Liu et al. 2025, so that it shares AdamW's learning rate.

torch's own takes neither convolutions nor biases, and is slow on a CPU without bfloat16.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
QUINTIC = 3.4445, -4.775, 2.0315  # Five rounds of this polynomial bring every singular value near 1.


class Muon(torch.optim.AdamW):
    """Steps each convolution along its orthogonalised momentum, and leaves all else to AdamW."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            alike = defaultdict(list)
            for parameter in group["params"]:
                if parameter.ndim == 4 and parameter.grad is not None:
                    alike[parameter.shape].append(parameter)
            for kernels in alike.values():
                self._step_kernels(kernels, group["lr"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _step_kernels(self, kernels: list[Any], lr: float, weight_decay: float) -> None:
        directions = []
        for kernel in kernels:
            state = self.state[kernel]
            if not state:  # AdamW wants a step in each state that it loads.
                state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(kernel)}
            state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM)
            directions.append(_rows(kernel.grad.lerp(state["momentum"], MOMENTUM)).flatten(1))
            kernel.grad = None  # So AdamW skips it.
        for kernel, direction in zip(kernels, orthogonalised(torch.stack(directions)), strict=True):
            rows = _rows(kernel).mul_(1 - lr * weight_decay)
            rows.sub_(direction.reshape(rows.shape), alpha=lr * 0.2 * max(direction.shape) ** 0.5)


@contextmanager
def _full_float32() -> Iterator[None]:
    """Suspend `torch.set_float32_matmul_precision`, which may let products round to 8 or 11 bits."""
    backends = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    chosen = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        for backend, precision in zip(backends, chosen, strict=True):
            backend.fp32_precision = precision


@_full_float32()
def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of (N, rows, cols) matrices near 1, by the Newton-Schulz iteration.

    It runs on their small Gram matrices. That is quicker, but squares the condition number, so it needs
    all the bits of float32.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    gram = matrices @ matrices.mT
    total = torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device)
    for _ in range(5):
        factor = torch.baddbmm(gram, gram, gram, beta=QUINTIC[1], alpha=QUINTIC[2])
        factor.diagonal(dim1=1, dim2=2).add_(QUINTIC[0])
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrices


def _rows(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1)  # Kernels are stored channels last, so this flattens with no copy.
