"""Drying curves from a lab's tables of weighings."""
