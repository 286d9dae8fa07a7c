"""Integrating the air and the product together over time."""
