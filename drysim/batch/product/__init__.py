"""The product: its description, and how it dries in given air."""
