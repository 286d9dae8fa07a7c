"""Moisture ratio from photos, position and a kinetic prior, with no weighing."""
