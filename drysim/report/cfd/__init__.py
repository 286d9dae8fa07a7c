"""The reports of runs, imports, regions, mesh studies and probe comparisons."""
