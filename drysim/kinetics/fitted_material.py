"""A material from a fit across conditions: fitted where the data speak, assumed elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drysim.io.toml import validate
from drysim.kinetics.condition_fit import ConditionFit, objection, refit
from drysim.kinetics.constants import Constant, Isotherm, Section, assumed
from drysim.kinetics.curves import Curve, with_starts
from drysim.kinetics.diffusion import diffusion_length, series_model
from drysim.kinetics.fitting import FitError
from drysim.kinetics.material import Material
from drysim.kinetics.sections import Diffusion, Piece, Rate
from drysim.kinetics.uncertainty import Z95, Estimate, log_interval, spanning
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


def _effect(fit: ConditionFit, name: str, estimate: Estimate | None = None) -> dict[str, Any]:
    condition, estimate = CONDITIONS[name], estimate or fit.effect(name)
    if reason := fit.assumed.get(name) or objection(name, estimate):
        return dict(assumed(*condition.assumed_effect, reason))
    estimate = replace(estimate, low=max(estimate.low, 0))
    effect = _constant(Rate, condition.effect_key, estimate, "fitted", condition.effect_scale)
    return effect | {"source": _source(fit)}


def _source(fit: ConditionFit) -> str:
    return f"interval from {fit.uncertainty.method}"


def _heated_room_air(temperature: float) -> Constant:
    # Heating air at a fixed water content about halves its relative humidity every 14 K.
    percent = min(float(f"{50 * 0.5 ** ((temperature - ZERO_CELSIUS - 20) / 14):.2g}"), 60)
    return assumed(percent, _rounded(percent / 2), _rounded(1.6 * percent), "Heated room air")


def _initial_moisture(
    curves: Sequence[Curve], measured: bool, starts: Sequence[Estimate]
) -> dict[str, Any] | None:
    known = [curve.initial_moisture_db for curve in curves if curve.initial_moisture_db]
    if not known:
        return None
    dry, basis = np.array([np.mean(known), min(known), max(known)]), "given"
    if not measured:
        dry, basis = dry * [1, 0.5, 2], "assumed"
    elif any(curve.free_start and not curve.dry_mass_from_start for curve in curves):
        ends = [end / start.value for start in starts for end in (start.low, start.high)]
        dry, basis = dry * [1, min(ends, default=1), max(ends, default=1)], "fitted"
    return _constant(Piece, "initial_moisture_wb", Estimate(*wet_basis(dry)), basis)


def _diffusion(
    across: ConditionFit, curves: Sequence[Curve], piece: Piece, starts: Sequence[Estimate]
) -> dict[str, Any]:
    def with_known_starts(factor: float) -> ConditionFit:
        late = {index: factor for index, curve in enumerate(curves) if curve.free_start}
        known = [replace(curve, free_start=False) for curve in with_starts(curves, late)]
        return refit(across, known, series_model(piece.shape))

    try:  # The starts are those of the material's curve, and pass their error on.
        fit = with_known_starts(1.0)
        moved = with_known_starts(max(s.high / s.value for s in starts)) if starts else fit
    except FitError:
        return {}
    shift = np.log(moved.scaled[0] / moved.time_scale * fit.time_scale / fit.scaled[0])
    variance = fit.uncertainty.covariance[0, 0] / fit.scaled[0] ** 2 + (shift / Z95) ** 2
    rate = log_interval(fit.scaled[0], variance)
    area = diffusion_length(1e-3 * piece.thickness_mm.value, piece.shape, piece.faces) ** 2
    diffusivity = _constant(Diffusion, "diffusivity_m2_s", rate, "fitted", fit.time_scale / area)
    diffusivity["source"] = _source(fit)
    if piece.thickness_mm.basis == "assumed":
        diffusivity["source"] += "; for the assumed thickness, as whose square it goes"
    energy = _effect(fit, "temperature")
    if not fit.uncertainty.replicates:
        both = spanning(fit.effects["temperature"], across.effect("temperature"))
        energy = _effect(across, "temperature", both)
    return {"diffusivity_m2_s": diffusivity, "activation_energy_kj_mol": energy}


def material_from(
    name: str,
    curves: Sequence[Curve],
    fit: ConditionFit,
    piece: Mapping[str, Any],
    isotherm: Isotherm | None = None,
    moisture_measured: bool = True,
    starts: Sequence[Estimate] = (),
) -> Material:
    """`piece` holds what the user gave of [piece], and `starts` the treatments' fitted starts."""
    curves = with_starts(curves, fit._starts)
    tested = {
        CONDITIONS[name].key: _rounded(CONDITIONS[name].shown(value))
        for name, value in fit.reference.items()
    }
    piece = dict(piece)
    if "thickness_mm" in tested:
        piece["thickness_mm"] = tested.pop("thickness_mm")
    if moisture := _initial_moisture(curves, moisture_measured, starts):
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
            "source": _source(fit),
            "time_scale_s": fit.time_scale,
            "equilibrium_moisture_db": _rounded(float(np.mean(equilibria))),
        },
        "test_air": air,
        "piece": checked_piece,
        "rate": {condition.effect_key: _effect(fit, key) for key, condition in CONDITIONS.items()},
        "diffusion": _diffusion(fit, curves, checked_piece, starts),
        "valid_range": valid,
        **({"isotherm": isotherm} if isotherm else {}),
    }
    return validate(Material, content, f"The material '{name}'")
