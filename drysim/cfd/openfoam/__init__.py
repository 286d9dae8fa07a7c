"""From a chamber to an OpenFOAM case to arrays. No other code knows OpenFOAM."""
