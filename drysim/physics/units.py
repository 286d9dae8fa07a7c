"""Units that files and reports use, each as its size in SI units."""

HOUR = 3600.0
"""[s]"""
KWH = 3.6e6
"""[J]"""
