"""Colour trajectories: how far a piece will be from its first colour, at each time to come."""
