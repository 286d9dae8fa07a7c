"""Normalised conformal intervals, from the errors made on batches that were left out.

References
----------
.. [1] Lei, J., G'Sell, M., Rinaldo, A., Tibshirani, R. J. and Wasserman, L. (2018).
   Distribution-free predictive inference for regression. JASA 113(523), 1094-1111. Second hand,
   from TorchCP and other code that cites it.
.. [2] Vovk, V. (2015). Cross-conformal predictors. Annals of Mathematics and Artificial
   Intelligence 74, 9-28. Second hand, from reference lists on GitHub.
"""

import numpy as np

from drysim.arrays import Array
from drysim.ml.scaling import fit_scaling, scaled

LEVELS = np.arange(50, 100) / 100
_RIDGE = 10.0


def _terms(features: Array, calibration: dict[str, Array]) -> Array:
    """A quadratic in the features, which are held to the range that was seen."""
    plain = scaled(features.clip(*calibration["range"]), calibration["scaling"]).astype(float)
    first, second = np.triu_indices(plain.shape[1])
    return np.hstack([np.ones((len(plain), 1)), plain, plain[:, first] * plain[:, second]])


def calibrate(errors: Array, features: Array) -> dict[str, Array]:
    """Regress the conformal scale on `features`, and rank the errors over that scale.

    Both are by query; `errors` has a column for each output.
    """
    from sklearn.linear_model import PoissonRegressor

    found = {
        "range": np.quantile(features, [0.002, 0.998], axis=0),
        "scaling": fit_scaling(features),
    }
    terms, slopes, quantiles = _terms(features, found), [], []
    for error in np.abs(errors).T:
        known = np.isfinite(error)
        typical = error[known].mean() + 1e-12
        # A little is added, so that errors of nothing do not ask for a scale of nothing.
        sizes = error[known] / typical + 0.02
        fit = PoissonRegressor(alpha=_RIDGE / known.sum(), max_iter=1000)
        fit.fit(terms[known, 1:], sizes)
        slopes.append(np.r_[fit.intercept_ + np.log(typical), fit.coef_])
        scores = np.sort(error[known] / np.exp(terms[known] @ slopes[-1]))
        ranks = np.ceil((len(scores) + 1) * LEVELS - 1e-9).astype(int)
        quantiles.append(scores[np.minimum(ranks, len(scores)) - 1])
    return found | {"slopes": np.transpose(slopes), "quantiles": np.array(quantiles)}


def half_width(calibration: dict[str, Array], features: Array, level: float) -> Array:
    """By query and output."""
    reach = [np.interp(level, LEVELS, quantiles) for quantiles in calibration["quantiles"]]
    return np.exp(_terms(features, calibration) @ calibration["slopes"]) * reach
