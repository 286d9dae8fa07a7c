"""A material from a fit across conditions: fitted where the data speak, assumed elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from drysim.io.toml import validate
from drysim.kinetics.condition_fit import ConditionFit, fit_conditions
from drysim.kinetics.constants import Constant, Isotherm, Section, assumed
from drysim.kinetics.curves import Curve
from drysim.kinetics.diffusion import diffusion_length, log_interval, series_model
from drysim.kinetics.fitting import Estimate, FitError
from drysim.kinetics.material import Diffusion, Material, Piece, Rate
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.moisture import wet_basis
from drysim.physics.rate_law import CONDITIONS


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _constant(
    section: type[Section], key: str, estimate: Estimate, basis: str, scale: float = 1.0
) -> dict[str, Any]:
    limits = section.limits(key)
    ends = np.array([estimate.value, estimate.low, estimate.high]) / scale
    value, low, high = map(_rounded, np.clip(ends, limits.least, limits.most))
    return {"value": value, "low": low, "high": high, "basis": basis}


def _effect(fit: ConditionFit, name: str) -> dict[str, Any]:
    condition, basis = CONDITIONS[name], "fitted" if name in fit.fitted else "assumed"
    return _constant(Rate, condition.effect_key, fit.effect(name), basis, condition.effect_scale)


def _heated_room_air(temperature: float) -> Constant:
    # Heating air at a fixed water content about halves its relative humidity every 14 K.
    percent = min(float(f"{50 * 0.5 ** ((temperature - ZERO_CELSIUS - 20) / 14):.2g}"), 60)
    return assumed(percent, _rounded(percent / 2), _rounded(1.6 * percent), "Heated room air")


def _initial_moisture(curves: Sequence[Curve], measured: bool) -> dict[str, Any] | None:
    known = [curve.initial_moisture_db for curve in curves if curve.initial_moisture_db]
    if not known:
        return None
    dry = np.array([np.mean(known), min(known), max(known)])
    if not measured:
        dry *= [1, 0.5, 2]
    wet = Estimate(*wet_basis(dry))
    return _constant(Piece, "initial_moisture_wb", wet, "given" if measured else "assumed")


def _diffusion(curves: Sequence[Curve], piece: Piece) -> dict[str, Any]:
    try:
        fit = fit_conditions(curves, [series_model(piece.shape)])
    except FitError:
        return {}
    rate = log_interval(fit.scaled[0], fit.uncertainty.covariance[0, 0])
    area = diffusion_length(1e-3 * piece.thickness_mm.value, piece.shape, piece.faces) ** 2
    diffusivity = _constant(Diffusion, "diffusivity_m2_s", rate, "fitted", fit.time_scale / area)
    if piece.thickness_mm.basis == "assumed":
        diffusivity["source"] = "For the assumed thickness; it goes as the thickness squared"
    return {
        "diffusivity_m2_s": diffusivity,
        "activation_energy_kj_mol": _effect(fit, "temperature"),
    }


def material_from(
    name: str,
    curves: Sequence[Curve],
    fit: ConditionFit,
    piece: Mapping[str, Any],
    isotherm: Isotherm | None = None,
    moisture_measured: bool = True,
) -> Material:
    """`piece` holds keys of a material's [piece] table that the user gave."""
    tested = {
        CONDITIONS[name].key: _rounded(CONDITIONS[name].shown(value))
        for name, value in fit.reference.items()
    }
    piece = dict(piece)
    if "thickness_mm" in tested:
        piece["thickness_mm"] = tested.pop("thickness_mm")
    if moisture := _initial_moisture(curves, moisture_measured):
        piece["initial_moisture_wb"] = moisture
    if "density_kg_m3" in piece and "bulk_density_kg_m3" not in piece:
        piece["bulk_density_kg_m3"] = assumed(
            *(piece["density_kg_m3"] * x for x in (0.55, 0.3, 0.75))
        )
    air: dict[str, Any] = dict(tested)
    if "temperature" in fit.reference:
        air.setdefault("humidity_pct", _heated_room_air(fit.reference["temperature"]))

    valid = {"moisture_ratio": (_rounded(min(c.moisture_ratio.min() for c in curves)), 1.0)}
    for key in fit.reference:
        condition = CONDITIONS[key]
        values = np.concatenate([curve.condition(key) for curve in curves])
        valid[condition.key] = (
            _rounded(condition.shown(values.min())),
            _rounded(condition.shown(values.max())),
        )

    size = len(fit.scaled)
    covariance = fit.uncertainty.covariance[:size, :size]
    equilibria = [c.equilibrium_ratio * (c.initial_moisture_db or 0) for c in curves]
    checked_piece = validate(Piece, piece, "The options")
    content = {
        "name": name,
        "description": f"Fitted to {len(curves)} curve(s); RMSE {fit.rmse:.3g} in moisture ratio.",
        "curve": {
            "model": fit.model.name,
            "parameters": dict(zip(fit.model.parameters, fit.scaled.tolist(), strict=True)),
            "covariance": [[_rounded(x) for x in row] for row in (covariance + covariance.T) / 2],
            "basis": "fitted",
            "time_scale_s": fit.time_scale,
            "equilibrium_moisture_db": _rounded(float(np.mean(equilibria))),
        },
        "test_air": air,
        "piece": checked_piece,
        "rate": {condition.effect_key: _effect(fit, key) for key, condition in CONDITIONS.items()},
        "diffusion": _diffusion(curves, checked_piece),
        "valid_range": valid,
        **({"isotherm": isotherm} if isotherm else {}),
    }
    return validate(Material, content, f"The material '{name}'")
