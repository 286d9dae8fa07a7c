"""The whole analysis of a set of drying curves: what `drysim fit` reports."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from drysim.checks import check_number, check_type
from drysim.errors import InputError
from drysim.io.tables.times import SECONDS
from drysim.io.toml import validate
from drysim.kinetics.arrhenius import ArrheniusResult, arrhenius_plots
from drysim.kinetics.condition_fit import ConditionFit, Fold, fit_conditions, leave_conditions_out
from drysim.kinetics.constants import Isotherm
from drysim.kinetics.curves import Curve, Treatment, with_dry_fraction, with_starts
from drysim.kinetics.data import Data
from drysim.kinetics.design import check_curves
from drysim.kinetics.diffusion import Diffusivity, diffusion_length, fit_diffusivity
from drysim.kinetics.fitted_material import material_from
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.fitting import FitError, Ranking, rank
from drysim.kinetics.grouping import group_curves, unique_names
from drysim.kinetics.material import Material
from drysim.kinetics.model import EQUILIBRIUM, Model
from drysim.kinetics.moisture import with_equilibrium
from drysim.kinetics.notes import product_notes, treatment_notes
from drysim.kinetics.sections import Piece
from drysim.kinetics.sorption import Sorption
from drysim.kinetics.thin_layer import MODELS, ModelLike, distinct_models, is_built_in
from drysim.kinetics.uncertainty import Estimate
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
class ProductResult:
    name: str
    arrhenius: tuple[ArrheniusResult, ...]
    across: ConditionFit | None = None
    folds: tuple[Fold, ...] = ()
    material: Material | None = None


@dataclass(frozen=True)
class Study:
    """All that `analyse` found.

    Attributes
    ----------
    name : str
        The study's name.
    target : str
        The target, in words.
    treatments : tuple of TreatmentResult
        For each set of replicates: `treatment`, `ranking`, `recommended`, `time_to_target` (in its
        `time_unit`) and `diffusivity`.
    products : tuple of ProductResult
        For each product: `arrhenius`, the fit `across` conditions, its `folds` and the `material`.
    sorption : tuple of Sorption
        The isotherms that were passed in.
    notes : tuple of str
        How the input was understood, and what was assumed.
    """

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

    def _target(self, treatment: Treatment, start: float = 1.0) -> float:
        """The target as a fitted ratio, if each free start were `start` times as large."""
        late = [index for index, curve in enumerate(treatment.curves) if curve.free_start]
        curves = with_starts(treatment.curves, dict.fromkeys(late, start))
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

    def _ranked(self, treatment: Treatment) -> tuple[Ranking, Fit | None]:
        first = treatment.curves[0]
        data = Data.of_curves(treatment.curves, SECONDS[first.time_unit])
        ranking = rank(data, self.models, first.is_mass_ratio)
        if ranking.recommended or not self.models:
            return ranking, ranking.recommended
        others = [model for model in MODELS.values() if model.starts_at_one]
        return ranking, rank(data, others, first.is_mass_ratio).recommended

    def treatment(self, treatment: Treatment) -> TreatmentResult:
        ranking, best = self._ranked(treatment)
        if best and best.start:  # Tables and figures show ratios to the recommended model's start.
            treatment = replace(treatment, curves=with_starts(treatment.curves, best._starts))
            ranking, best = self._ranked(treatment)
        first, target, finish = treatment.curves[0], self._target(treatment), None
        self.notes += treatment_notes(treatment, ranking, best)
        if best and target > 0:
            by_start = (self._target(treatment, 1.001) - target) / 0.001
            finish = best.time_to(min(target, 1), by_start=by_start)
        elif best and target <= 0:
            finish = Estimate(*[math.inf] * 3)
        thickness, diffusivity = treatment.mean_condition("thickness"), None
        if thickness and not first.is_mass_ratio:
            length = diffusion_length(thickness, self.shape, self.faces)
            diffusivity = fit_diffusivity(Data.of_curves(treatment.curves), length, self.shape)
        return TreatmentResult(
            treatment, first.time_unit, ranking, best, target, finish, diffusivity
        )

    def _with_assumed_dry_mass(self, name: str, results: Sequence[TreatmentResult]) -> list[Curve]:
        curves = [curve for result in results for curve in result.treatment.curves]
        fits = [result.recommended for result in results if result.recommended]
        known = [fit for fit in fits if EQUILIBRIUM not in fit.unidentifiable]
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
        return [with_dry_fraction(curve, fraction) for curve in curves]

    def product(self, name: str, results: Sequence[TreatmentResult]) -> ProductResult:
        curves = [curve for result in results for curve in result.treatment.curves]
        arrhenius = tuple(arrhenius_plots(curves, self.shape, self.faces))
        measured = not curves[0].is_mass_ratio
        starts = [r.recommended.start for r in results if r.recommended and r.recommended.start]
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
            material = material_from(name, curves, across, self.piece, isotherm, measured, starts)
            self.notes += product_notes(name, across)
            folds = tuple(leave_conditions_out(curves, candidates))
            return ProductResult(name, arrhenius, across, folds, material)
        self.notes.append(f"{name}: there is no material. {problem}")
        return ProductResult(name, arrhenius)


def _describe_target(moisture_wb: float | None, activity: float | None, ratio: float | None) -> str:
    given = {"moisture (wet basis)": moisture_wb, "water activity": activity, "ratio": ratio}
    targets = [(name, value) for name, value in given.items() if value is not None]
    if len(targets) > 1:
        raise InputError("Give one target: a moisture, a water activity or a ratio.")
    name, value = targets[0] if targets else ("ratio", _DEFAULT_TARGET_RATIO)
    if not 0 < check_number(f"The target {name}", value) < 1:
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
    """Do all that `drysim fit` does: rank models for each treatment, and make a material.

    Parameters
    ----------
    curves : list of Curve
        From `read_curves`.
    name : str, optional
        Of the study, and of the material unless the curves name their product.
    models : iterable of str, Model or callable, optional
        By default, all of `MODELS`.
    shape : {"slab", "cylinder", "sphere"}, optional
        Of a piece.
    faces : {1, 2}, optional
        How many of a slab's faces dry.
    density_kg_m3, bulk_density_kg_m3 : float, optional
        Of a fresh piece and of a fresh bed [kg/m3]. Assumed by default.
    sorption : list of Sorption, optional
        From `fit_isotherm` or `read_isotherms`.
    target_moisture_wb, target_water_activity, target_ratio : float, optional
        At most one target, from 0 to 1 [-]: a wet-basis moisture, a water activity (which needs
        `sorption`) or M / M0. The default is a ratio of 0.1.

    Returns
    -------
    Study
        `drysim.report.kinetics.write_study` writes its tables, figures and materials.

    Examples
    --------
    >>> from drysim.kinetics import Curve
    >>> time, ratio = [0, 1800, 3600, 7200, 10800, 14400], [1, 0.77, 0.55, 0.25, 0.11, 0.04]
    >>> study = analyse([Curve("pear", time, ratio, {"temperature": 333.15})], models=["page"])
    >>> round(study.treatments[0].time_to_target.value / 3600, 1)
    3.1
    """
    check_curves(curves)
    for each in sorption:
        check_type("Each of sorption", each, Sorption)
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
        [note for curve in curves for note in curve.notes] + [n for s in sorption for n in s.notes],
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
