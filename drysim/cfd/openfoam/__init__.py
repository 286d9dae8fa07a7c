"""From a meshed chamber to an OpenFOAM case to arrays. No other code knows OpenFOAM.

`installation`, `solver` and `foreign_case` are the ways in. `solver` has `case` write the files
(`polymesh`, `boundaries`, `numerics` and `templates/`), runs `programs`, and reads `solver_output`.
"""
