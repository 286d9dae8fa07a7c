"""A drying study as tables."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from drysim.io.tables.times import SECONDS
from drysim.kinetics.condition_fit import objection
from drysim.kinetics.constants import Constant
from drysim.kinetics.curves import Curve
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.study import Study, TreatmentResult
from drysim.kinetics.uncertainty import Estimate
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.rate_law import CONDITIONS
from drysim.report.kit.result_table import Record, ResultTable

FORMAT_VERSION = 1


def _ends(estimate: Estimate, key: str = "value", scale: float = 1.0) -> Record:
    return {key: estimate.value / scale, "low": estimate.low / scale, "high": estimate.high / scale}


def ratio_name(curve: Curve) -> str:
    if curve.is_mass_ratio:
        return "m / m0"
    return "(M - Me) / (M0 - Me)" if curve.equilibrium_ratio else "M / M0"


def _curves(study: Study) -> Iterator[Record]:
    for result in study.treatments:
        for curve in result.treatment.curves:
            means, initial = curve.mean_conditions, curve.initial_moisture_db
            yield {
                "curve": curve.name,
                "treatment": result.treatment.name,
                "product": result.treatment.product or None,
                "points": len(curve.time),
                "duration": float(curve.time[-1]) / SECONDS[result.time_unit],
                "time_unit": result.time_unit,
                **{c.key: c.shown(means[n]) if n in means else None for n, c in CONDITIONS.items()},
                "initial_moisture_db": initial,
                "equilibrium_moisture_db": curve.equilibrium_ratio * (initial or 0) or None,
                "ratio": ratio_name(curve),
                "final_ratio": float(curve.fitted_ratio[-1]),
            }


def _statistics(fit: Fit | None) -> Record:
    keys = ("rmse", "r2", "reduced_chi_square", "aicc", "bic")
    return {key: getattr(fit, key, None) for key in keys}


def _remark(fit: Fit, result: TreatmentResult) -> str:
    remarks = ["recommended"] if fit is result.recommended else []
    for fault, time in fit.faults.items():
        when = (
            f" by {float(f'{time:.3g}'):g} {result.time_unit}"
            if time > 1e-3 * fit.time_scale
            else " at first"
        )
        remarks.append(fault + (when if time else ""))
    if fit.unidentifiable:
        remarks.append(f"not identifiable: {', '.join(fit.unidentifiable)}")
    return "; ".join(remarks)


def _fits(result: TreatmentResult) -> list[Fit]:
    fits, best = list(result.ranking.fits), result.recommended
    return fits if best is None or best in fits else [*fits, best]


def _models(study: Study) -> Iterator[Record]:
    for result in study.treatments:
        where = {"treatment": result.treatment.name}
        for rank, fit in enumerate(_fits(result), 1):
            remark = _remark(fit, result)
            yield {
                **where,
                "rank": rank,
                "model": fit.model.name,
                **_statistics(fit),
                "remark": remark,
            }
        for model, reason in result.ranking.failed.items():
            yield {
                **where,
                "rank": None,
                "model": model,
                **_statistics(None),
                "remark": f"failed: {reason.removeprefix(f'{model} ').rstrip('.')}",
            }


def _parameters(fit: Fit, time_unit: str) -> Iterator[Record]:
    for name, value in fit.parameters.items():
        yield {
            "model": fit.model.name,
            "formula": fit.model.formula,
            "parameter": name,
            "unit": fit.model.unit(name, time_unit),
            "value": value,
            "standard_error": fit.standard_errors[name],
            "low": fit.intervals[name][0],
            "high": fit.intervals[name][1],
            "identifiable": name not in fit.unidentifiable,
        }


def _model_parameters(study: Study, recommended_only: bool) -> Iterator[Record]:
    for result in study.treatments:
        for fit in _fits(result):
            if fit is result.recommended or not recommended_only:
                for record in _parameters(fit, result.time_unit):
                    yield {"treatment": result.treatment.name, **record}


def _residuals(study: Study) -> Iterator[Record]:
    for result in study.treatments:
        if fit := result.shown:
            yield {
                "treatment": result.treatment.name,
                "model": fit.model.name,
                **asdict(fit.residual_checks),
                "intervals_from": fit.uncertainty.method,
            }


def _times(study: Study) -> Iterator[Record]:
    for result in study.treatments:
        if (finish := result.time_to_target) and (fit := result.recommended):
            remark = "extrapolated past the last weighing" * bool(finish.value > fit.data.time[-1])
            if math.isinf(finish.high):
                remark = "never reached" if math.isinf(finish.value) else "may never be reached"
            yield {
                "treatment": result.treatment.name,
                "model": fit.model.name,
                "fitted_ratio": result.target_ratio,
                **_ends(finish, "time"),
                "unit": result.time_unit,
                "remark": remark,
            }


def _diffusivities(study: Study) -> Iterator[Record]:
    for result in study.treatments:
        if found := result.diffusivity:
            yield {
                "treatment": result.treatment.name,
                "shape": found.fit.model.name.removeprefix("fick-"),
                **_ends(found.series, "series_m2_s"),
                "rmse": found.fit.rmse,
                "slope_m2_s": found.slope,
            }


def _energies(study: Study) -> Iterator[Record]:
    for product in study.products:
        for found in product.arrhenius:
            yield {
                "product": product.name,
                "conditions": found.conditions,
                "curves": len(found.rates),
                **_ends(found.line.energy, "activation_energy_kj_mol", 1e3),
                "prefactor": found.line.pre_exponential,
                "unit": "m²/s" if found.is_diffusivity else "1/s",
                "r2": found.line.r2,
                "intervals_from": found.line.method,
                "remark": objection("temperature", found.line.energy).partition(":")[0],
            }


def _effects(study: Study) -> Iterator[Record]:
    for product in study.products:
        if fit := product.across:
            for name, condition in CONDITIONS.items():
                yield {
                    "product": product.name,
                    "model": fit.model.name,
                    "rmse": fit.rmse,
                    "effect": condition.effect_key,
                    **_ends(fit.effect(name), scale=condition.effect_scale),
                    "basis": "fitted" if name in fit.fitted else "assumed",
                    "remark": fit.assumed.get(name) or fit.uncertainty.method,
                }


def _folds(study: Study) -> Iterator[Record]:
    for product in study.products:
        yield from ({"product": product.name, **asdict(fold)} for fold in product.folds)


def _isotherms(study: Study) -> Iterator[Record]:
    for sorption in study.sorption:
        celsius = sorption.temperature and sorption.temperature - ZERO_CELSIUS
        for fit in sorption.fits:
            for record in _parameters(fit, ""):
                used = fit.model.name == sorption.best.model
                yield {
                    "temperature_c": celsius,
                    "branch": sorption.branch,
                    **record,
                    "rmse": fit.rmse,
                    "aicc": fit.aicc,
                    "used": used,
                }


def _materials(study: Study) -> Iterator[Record]:
    for product in study.products:
        for key, part in product.material.constants() if product.material else ():
            numbers = part if isinstance(part, Constant) else None
            yield {
                "product": product.name,
                "constant": key if isinstance(part, Constant) else f"{key}: {part.model}",
                "value": numbers and numbers.value,
                "from": numbers and numbers.low,
                "to": numbers and numbers.high,
                "basis": part.basis,
                "source": part.source,
            }


def _finite(record: Record) -> Record:
    return {
        key: (float(value) if math.isfinite(value) else None) if isinstance(value, float) else value
        for key, value in record.items()
    }


def study_tables(study: Study) -> dict[str, ResultTable]:
    """The tables that have rows, by name."""
    tables = {
        "curves": ("Curves", _curves(study)),
        "models": ("Models, ranked by AICc", _models(study)),
        "recommended": ("Recommended model", _model_parameters(study, True)),
        "residuals": ("Residual checks", _residuals(study)),
        "time_to_target": (f"Time to {study.target}", _times(study)),
        "diffusivity": ("Effective diffusivity", _diffusivities(study)),
        "activation_energy": ("Activation energy of the diffusivity", _energies(study)),
        "conditions": ("One fit across conditions", _effects(study)),
        "left_out": ("Error with each condition left out", _folds(study)),
        "isotherms": ("Isotherms", _isotherms(study)),
        "material": ("Material", _materials(study)),
        "parameters": ("Parameters of every model", _model_parameters(study, False)),
    }
    built = (
        ResultTable(name, title, list(map(_finite, rows))) for name, (title, rows) in tables.items()
    )
    return {table.name: table for table in built if table.records}


def study_json(study: Study, tables: dict[str, ResultTable]) -> Record:
    return {
        "format_version": FORMAT_VERSION,
        "notes": list(study.notes),
        "target": study.target,
        **{name: table.records for name, table in tables.items()},
    }
