"""The whole analysis of a set of drying curves: what `drysim fit` reports."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables.times import SECONDS
from drysim.io.toml import validate
from drysim.kinetics.condition_fit import ConditionFit, Fold, fit_conditions, leave_conditions_out
from drysim.kinetics.constants import Isotherm
from drysim.kinetics.curves import Curve, Treatment, varies
from drysim.kinetics.diffusion import (
    Arrhenius,
    Diffusivity,
    activation_energy,
    diffusion_length,
    effective_diffusivity,
)
from drysim.kinetics.fitted_material import material_from
from drysim.kinetics.fitting import Estimate, Fit, FitError
from drysim.kinetics.grouping import by_conditions, describe_conditions, group_curves, unique_names
from drysim.kinetics.material import Material, Piece
from drysim.kinetics.model import EQUILIBRIUM, Model
from drysim.kinetics.moisture import with_equilibrium
from drysim.kinetics.ranking import Ranking, fit_all
from drysim.kinetics.sorption import Sorption
from drysim.kinetics.thin_layer import MODELS, ModelLike, distinct_models, is_built_in
from drysim.physics.moisture import dry_basis

_USUAL_DRY_FRACTION = 0.2
_DEFAULT_TARGET_RATIO = 0.1


@dataclass(frozen=True)
class TreatmentResult:
    """Fits and times are in the treatment's own `time_unit`."""

    treatment: Treatment
    time_unit: str
    ranking: Ranking
    recommended: Fit | None
    target_ratio: float
    """The target as a fitted ratio; NaN if there is none."""
    time_to_target: Estimate | None
    diffusivity: Diffusivity | None

    @property
    def shown(self) -> Fit | None:
        """The fit to draw."""
        return self.recommended or next(iter(self.ranking.fits), None)


@dataclass(frozen=True)
class ArrheniusResult:
    """The regression over curves that differ in temperature alone, a point for each curve."""

    conditions: str
    temperatures: Array
    rates: Array
    """D [m2/s] if `is_diffusivity`; without a thickness, D / L^2 [1/s]."""
    is_diffusivity: bool
    line: Arrhenius


@dataclass(frozen=True)
class ProductResult:
    name: str
    arrhenius: tuple[ArrheniusResult, ...]
    across: ConditionFit | None = None
    folds: tuple[Fold, ...] = ()
    material: Material | None = None


@dataclass(frozen=True)
class Study:
    name: str
    target: str
    treatments: tuple[TreatmentResult, ...]
    products: tuple[ProductResult, ...]
    sorption: tuple[Sorption, ...]
    notes: tuple[str, ...]


@dataclass
class _Analysis:
    """The user's choices, and the notes that applying them leads to."""

    models: list[Model] | None
    piece: dict[str, object]
    shape: str
    faces: int
    sorption: Sequence[Sorption]
    target_moisture_wb: float | None
    target_water_activity: float | None
    target_ratio: float | None
    notes: list[str] = field(default_factory=list)

    def isotherm(self, temperature: float | None) -> Isotherm | None:
        """The one measured nearest to `temperature`. Drying follows the desorption branch."""
        drying = [s for s in self.sorption if s.branch != "adsorption"] or self.sorption
        nearest = sorted(drying, key=lambda s: abs((s.temperature or 0) - (temperature or 0)))
        return nearest[0].best if nearest else None

    def with_sorption(self, curve: Curve) -> Curve:
        air = curve.mean_conditions
        isotherm = self.isotherm(air.get("temperature"))
        if (
            not (isotherm and "humidity" in air and curve.initial_moisture_db)
            or curve.equilibrium_ratio
        ):
            return curve
        self.notes.append("The equilibrium moisture is the isotherm's, at each curve's humidity.")
        return with_equilibrium(curve, float(isotherm.moisture(air["humidity"])))

    def _target(self, treatment: Treatment) -> float:
        """The target as a fitted ratio."""
        curves = treatment.curves
        isotherm = self.isotherm(treatment.mean_condition("temperature"))
        if self.target_moisture_wb is not None:
            moisture = dry_basis(self.target_moisture_wb)
        elif self.target_water_activity is not None and isotherm:
            moisture = float(isotherm.moisture(self.target_water_activity))
        elif self.target_ratio is None and curves[0].is_mass_ratio:
            return math.nan
        else:
            moisture = None
        ratios = []
        for curve in curves:
            ratio = self.target_ratio or _DEFAULT_TARGET_RATIO
            if moisture is not None:
                if curve.initial_moisture_db is None:
                    raise InputError(
                        f"A target moisture needs the initial moisture of '{curve.name}'. Give "
                        "--initial-moisture-wb or --dry-mass-g, or use --target-ratio."
                    )
                ratio = moisture / curve.initial_moisture_db
            ratios.append((ratio - curve.equilibrium_ratio) / (1 - curve.equilibrium_ratio))
        return float(np.mean(ratios))

    def treatment(self, treatment: Treatment) -> TreatmentResult:
        first, target = treatment.curves[0], self._target(treatment)
        time, ratio, replicate = treatment.time, treatment.ratio, treatment.replicate
        normalised = all(curve.normalised for curve in treatment.curves)

        def rank(models: Iterable[Model] | None) -> Ranking:
            return fit_all(
                time / SECONDS[first.time_unit], ratio, models, replicate=replicate,
                free_equilibrium=first.is_mass_ratio, normalised=normalised,
            )  # fmt: skip

        ranking = rank(self.models)
        best = ranking.recommended
        if best is None and self.models:
            best = rank([model for model in MODELS.values() if model.starts_at_one]).recommended
            if best:
                self.notes.append(
                    f"{treatment.name}: no model asked for is identifiable and stays between 1 and "
                    f"0, so {best.model.name} is recommended."
                )
        if best and first.is_mass_ratio and not _equilibrium_is_known(best):
            self.notes.append(f"{treatment.name}: the equilibrium mass is not identifiable.")
        if first.changing:
            self.notes.append(
                f"{treatment.name}: {' and '.join(first.changing)} changed during the run. Its own "
                "fits describe that schedule alone; the fit across conditions follows the change."
            )
        if best:
            self.notes += _poor_fit_note(treatment, best, ranking) + _outlier_note(treatment, best)
        finish = None
        if best and not math.isnan(target):
            finish = best.time_to(target) if target > 0 else Estimate(*[math.inf] * 3)
        thickness, diffusivity = treatment.mean_condition("thickness"), None
        if thickness and not first.is_mass_ratio:
            diffusivity = effective_diffusivity(
                time, ratio, thickness, self.shape,
                faces=self.faces, replicate=replicate, normalised=normalised,
            )  # fmt: skip
        return TreatmentResult(
            treatment, first.time_unit, ranking, best, target, finish, diffusivity
        )

    def _arrhenius(self, curves: Sequence[Curve]) -> Iterable[ArrheniusResult]:
        usable = [
            curve
            for curve in curves
            if "temperature" in curve.conditions and not (curve.changing or curve.is_mass_ratio)
        ]
        groups = _apart_from(usable, "temperature")
        if not any(_spans_temperatures(group) for _, group in groups):
            # Heated room air: its relative humidity falls as the temperature rises.
            groups = _apart_from(usable, "temperature", "humidity")
        for conditions, group in groups:
            if not _spans_temperatures(group):
                continue
            temperatures = np.array([curve.mean_conditions["temperature"] for curve in group])
            known = "thickness" in group[0].conditions
            # With L = 1 m, the diffusivity is D / L^2.
            sizes = [curve.mean_conditions.get("thickness", float(self.faces)) for curve in group]
            found = [
                effective_diffusivity(c.time, c.fitted_ratio, size, self.shape, faces=self.faces)
                for c, size in zip(group, sizes, strict=True)
            ]
            rates = np.array([one.series.value for one in found])
            line = activation_energy(temperatures, rates)
            yield ArrheniusResult(conditions, temperatures, rates, known, line)

    def _with_assumed_dry_mass(self, name: str, results: Sequence[TreatmentResult]) -> list[Curve]:
        curves = [curve for result in results for curve in result.treatment.curves]
        known = [
            r.recommended for r in results if r.recommended and _equilibrium_is_known(r.recommended)
        ]
        lightest = min(curve.moisture_ratio.min() for curve in curves)
        fraction = min(_USUAL_DRY_FRACTION, 0.9 * lightest)
        if known:
            fraction = min(fit.parameters[EQUILIBRIUM] for fit in known)
        self.notes.append(
            f"{name}: the dry mass is not known, so curves are m / m0 and no diffusivity is given. "
            f"The material and the fit across conditions assume {1 - fraction:.1%} initial "
            f"moisture{', as if dry at equilibrium' if known else ''}. Give --dry-mass-g or "
            "--initial-moisture-wb."
        )
        return [curve.with_dry_fraction(fraction) for curve in curves]

    def product(self, name: str, results: Sequence[TreatmentResult]) -> ProductResult:
        curves = [curve for result in results for curve in result.treatment.curves]
        arrhenius, measured = tuple(self._arrhenius(curves)), not curves[0].is_mass_ratio
        if not measured:
            curves = self._with_assumed_dry_mass(name, results)
        # A material file names its model and holds no code, so a user's own cannot go into one.
        models = [m for m in self.models or [] if is_built_in(m) and m.starts_at_one]
        for candidates in [models, None] if models else [None]:
            try:
                across = fit_conditions(curves, candidates)
            except FitError as error:
                problem = str(error)
                continue
            isotherm = self.isotherm(across.reference.get("temperature"))
            material = material_from(name, curves, across, self.piece, isotherm, measured)
            folds = tuple(leave_conditions_out(curves, candidates))
            return ProductResult(name, arrhenius, across, folds, material)
        self.notes.append(f"{name}: there is no material. {problem}")
        return ProductResult(name, arrhenius)


def _apart_from(curves: Sequence[Curve], *ignored: str) -> list[tuple[str, list[Curve]]]:
    """Groups that share all conditions but the `ignored`, each with those conditions in words."""
    originals = {
        replace(c, conditions={k: v for k, v in c.conditions.items() if k not in ignored}): c
        for c in curves
    }
    groups = by_conditions(list(originals))
    return [(describe_conditions(group), [originals[c] for c in group]) for group in groups]


def _poor_fit_note(treatment: Treatment, fit: Fit, ranking: Ranking) -> list[str]:
    """Few models that can be recommended level off above zero, as a wrong tare makes a curve."""
    closest = min([fit, *ranking.fits], key=lambda each: each.rmse)
    if fit.rmse < max(0.01, 2 * closest.rmse) or treatment.curves[0].is_mass_ratio:
        return []
    return [
        f"{treatment.name}: the recommended {fit.model.name} has an RMSE of {fit.rmse:.2g}, "
        f"against {closest.rmse:.2g} for {closest.model.name}. If the curve levels off above zero, "
        "check the tare and the dry mass, or give --equilibrium-moisture-db."
    ]


def _outlier_note(treatment: Treatment, fit: Fit) -> list[str]:
    """Points out a weighing that may be mistyped. It is never dropped."""
    misses = np.abs(fit.residuals)
    worst, unit = misses.argmax(), treatment.curves[0].time_unit
    if misses[worst] < max(0.08, 4 * np.median(misses)):
        return []
    return [
        f"{treatment.name}: the weighing at {fit.data.time[worst]:g} {unit} is {misses[worst]:.2g} "
        "off the fitted ratio, and is kept. Check it."
    ]


def _spans_temperatures(curves: Sequence[Curve]) -> bool:
    return varies("temperature", np.array([c.mean_conditions["temperature"] for c in curves]))


def _equilibrium_is_known(fit: Fit) -> bool:
    return EQUILIBRIUM not in fit.unidentifiable


def _describe_target(moisture_wb: float | None, activity: float | None, ratio: float | None) -> str:
    given = {"moisture (wet basis)": moisture_wb, "water activity": activity, "ratio": ratio}
    targets = [(name, value) for name, value in given.items() if value is not None]
    if len(targets) > 1:
        raise InputError("Give one target: a moisture, a water activity or a ratio.")
    name, value = targets[0] if targets else ("ratio", _DEFAULT_TARGET_RATIO)
    if not 0 < value < 1:
        raise InputError(f"The target {name} must be between 0 and 1, not {value:g}: 12 % is 0.12.")
    return f"{name} {value:g}"


def analyse(
    curves: Sequence[Curve],
    *,
    name: str = "material",
    models: Iterable[ModelLike] | None = None,
    shape: str = "slab",
    faces: int = 2,
    density_kg_m3: float | None = None,
    bulk_density_kg_m3: float | None = None,
    sorption: Sequence[Sorption] = (),
    target_moisture_wb: float | None = None,
    target_water_activity: float | None = None,
    target_ratio: float | None = None,
) -> Study:
    """Rank models for each set of replicates; then fit each product across its conditions.

    The target is one of a wet-basis moisture, a water activity (which needs `sorption`) or a
    moisture ratio M / M0, by default 0.1.
    """
    target = _describe_target(target_moisture_wb, target_water_activity, target_ratio)
    if target_water_activity is not None and not sorption:
        raise InputError("A target water activity needs an isotherm. Give --isotherm FILE.")
    given = {
        "shape": shape,
        "faces": faces,
        "density_kg_m3": density_kg_m3,
        "bulk_density_kg_m3": bulk_density_kg_m3,
    }
    piece = {key: value for key, value in given.items() if value is not None}
    shape = validate(Piece, {"shape": shape, "faces": faces}, "The options").shape
    diffusion_length(1.0, shape, faces)
    analysis = _Analysis(
        distinct_models(models) if models else None, piece, shape, faces, sorption,
        target_moisture_wb, target_water_activity, target_ratio,
        [note for curve in curves for note in curve.notes],
    )  # fmt: skip
    treatments = group_curves([analysis.with_sorption(curve) for curve in curves])
    results = [analysis.treatment(treatment) for treatment in treatments]
    products: dict[tuple[str, bool], list[TreatmentResult]] = {}
    for result in results:
        key = result.treatment.product, result.treatment.curves[0].is_mass_ratio
        products.setdefault(key, []).append(result)
    names = unique_names([product or name for product, _ in products])
    fitted = [analysis.product(*pair) for pair in zip(names, products.values(), strict=True)]
    notes = tuple(dict.fromkeys(analysis.notes))
    return Study(name, target, tuple(results), tuple(fitted), tuple(sorption), notes)
