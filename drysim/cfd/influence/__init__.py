"""Influence coefficients: the effect on the air at each port of a source at every other."""
