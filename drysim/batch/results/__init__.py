"""A simulated batch: its dataset, its mass and energy balances, and its summary."""
