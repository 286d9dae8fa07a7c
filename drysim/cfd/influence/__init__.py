"""Influence coefficients: how the air at each port responds to heat and vapour at every other."""
