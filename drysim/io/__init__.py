"""Users' tables and TOML files in; results and caches out."""
