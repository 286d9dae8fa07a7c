"""Fitting a dryer's constants to a measured batch, and the file that keeps them."""
