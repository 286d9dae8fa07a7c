"""Solved flows: judging, sampling, storing and opening them. None of it needs OpenFOAM."""
