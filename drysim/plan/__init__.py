"""What-if comparisons of batches, and optimisers on top of them."""

from drysim.plan.comparison import compare
from drysim.plan.goals import Goal, Limit
from drysim.plan.planner import Plan, optimise

__all__ = ["Goal", "Limit", "Plan", "compare", "optimise"]
