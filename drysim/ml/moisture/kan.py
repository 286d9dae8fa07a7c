"""A Kolmogorov-Arnold layer: a learned B-spline on every edge from an input to a unit.

References
----------
.. [1] Liu, Z. et al. (2024). KAN: Kolmogorov-Arnold Networks. arXiv:2404.19756. Second hand, from
   pykan's README.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def _polynomials(order: int) -> Tensor:
    """Within one interval of a uniform grid, the `order` + 1 B-splines that are not zero there, as
    columns of coefficients of the powers of the position in it."""
    size = order + 1
    coefficients = [
        [
            math.comb(order, power)
            * sum(
                (-1) ** (term - spline)
                * math.comb(size, term - spline)
                * (order - term) ** (order - power)
                for term in range(spline, size)
            )
            / math.factorial(order)
            for spline in range(size)
        ]
        for power in range(size)
    ]
    return torch.tensor(coefficients, dtype=torch.float64)


class KanLayer(nn.Module):
    """Each edge is w silu(x) plus a spline of degree `order` on `intervals` from -`reach` to
    `reach`. Past that the spline holds its last value, and silu carries the trend on."""

    def __init__(
        self, inputs: int, units: int, order: int = 3, intervals: int = 5, reach: float = 3.0
    ) -> None:
        super().__init__()
        self.order, self.intervals, self.reach = order, intervals, reach
        self.base = nn.Linear(inputs, units)
        spread = 0.5 / math.sqrt(inputs)
        self.splines = nn.Parameter(spread * torch.randn(units, inputs, intervals + order))
        self.polynomials = _polynomials(order)  # No buffer: some GPUs have no float64.

    def basis(self, x: Tensor) -> Tensor:
        """Every B-spline at `x`, along a new last axis. Only those that are not zero are worked
        out, where the Cox-de Boor recursion would go through all of them at each degree."""
        position = ((x + self.reach) * (self.intervals / (2 * self.reach))).clamp(0, self.intervals)
        interval = position.detach().floor().clamp(max=self.intervals - 1)
        within = position - interval
        powers = [torch.ones_like(within), within]
        for _ in range(self.order - 1):
            powers.append(powers[-1] * within)
        local = torch.stack(powers).flatten(1).T @ self.polynomials.to(x.dtype).to(x.device)
        first = interval.long().reshape(-1, 1)
        every = local.new_zeros(len(local), self.intervals + self.order)
        every.scatter_(1, first + torch.arange(self.order + 1, device=x.device), local)
        return every.view(*x.shape, -1)

    def forward(self, x: Tensor) -> Tensor:
        splines = functional.linear(self.basis(x).flatten(-2), self.splines.flatten(1))
        return self.base(functional.silu(x)) + splines
