"""Solved flows: judging, sampling and opening them. None of it needs OpenFOAM."""
