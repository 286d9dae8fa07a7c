"""Other programs' results: reading them as points, and laying those over a chamber."""
