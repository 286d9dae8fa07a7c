"""A material: all that a drying batch needs to know of a food, with its uncertainty."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.output import FileKind
from drysim.io.toml import Table, read_toml, validate
from drysim.kinetics.constants import (
    Constant,
    Formula,
    Isotherm,
    Limits,
    Lower,
    Section,
    ThinLayer,
    assumed,
)
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.moisture import dry_basis
from drysim.physics.rate_law import CONDITIONS, GAS_CONSTANT

FORMAT_VERSION = 1
_FILE = FileKind("a material", signature=rb"\A# A drysim material\.")
_BUILT_IN = Path(__file__).with_name("materials")
_EFFECTS = {name: assumed(*condition.assumed_effect) for name, condition in CONDITIONS.items()}
_GENERIC_ISOTHERM = Isotherm(
    model="oswin",
    parameters={"a": 0.13, "n": 0.6},
    covariance=((0.03**2, 0.0), (0.0, 0.08**2)),
    basis="assumed",
)


class Air(Section):
    """The air in which the curve was measured."""

    temperature_c: Annotated[Constant, Limits(-20, 300)] = assumed(60, 40, 80)
    speed_m_s: Annotated[Constant, Limits(0, 50)] = assumed(1, 0.3, 2.5)
    humidity_pct: Annotated[Constant, Limits(0, 99.5)] = assumed(10, 3, 25)


class Piece(Section):
    """A fresh piece. Its thickness is a cylinder's or a sphere's diameter."""

    shape: Annotated[Literal["slab", "cylinder", "sphere"], Lower] = "slab"
    faces: Literal[1, 2] = 2
    thickness_mm: Annotated[Constant, Limits(0.01, 500)] = assumed(5, 2, 10)
    initial_moisture_wb: Annotated[Constant, Limits(0.001, 0.995)] = assumed(0.8, 0.6, 0.9)
    density_kg_m3: Annotated[Constant, Limits(10, 3000)] = assumed(1000, 750, 1150)
    bulk_density_kg_m3: Annotated[Constant, Limits(5, 3000)] = assumed(550, 300, 750)
    dry_specific_heat_j_kg_k: Annotated[Constant, Limits(500, 4200)] = assumed(1600, 1300, 2000)
    shrinkage: Annotated[Constant, Limits(0, 1)] = assumed(0.75, 0.4, 1)
    """The volume lost for each volume of water removed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bulk_density_kg_m3.value > self.density_kg_m3.value:
            raise ValueError("bulk_density_kg_m3 cannot be above the density_kg_m3 of one piece.")
        return self


class Rate(Section):
    """How the rate of the curve scales: see `drysim.kinetics.conditions`."""

    factor: Annotated[Constant, Limits(0.01, 100)] = assumed(1, 0.8, 1.25, "From lot to lot")
    activation_energy_kj_mol: Annotated[Constant, Limits(-200, 300)] = _EFFECTS["temperature"]
    thickness_exponent: Annotated[Constant, Limits(-10, 10)] = _EFFECTS["thickness"]
    speed_exponent: Annotated[Constant, Limits(-10, 10)] = _EFFECTS["speed"]
    humidity_exponent: Annotated[Constant, Limits(-20, 20)] = _EFFECTS["humidity"]
    depth_exponent: Annotated[Constant | None, Limits(0, 3)] = None
    """In a bed of n layers the rate is n to minus this power. Without it, one layer is the most."""


class Diffusion(Section):
    """Effective diffusivity at the test temperature, with the surface taken as at equilibrium."""

    diffusivity_m2_s: Annotated[Constant, Limits(1e-16, 1e-4)] = assumed(5e-10, 1e-10, 2.5e-9)
    activation_energy_kj_mol: Annotated[Constant, Limits(-200, 300)] = _EFFECTS["temperature"]


class ValidRange(Table):
    """What the data behind the material span. A condition that is left out is not known."""

    temperature_c: tuple[float, float] | None = None
    thickness_mm: tuple[float, float] | None = None
    speed_m_s: tuple[float, float] | None = None
    humidity_pct: tuple[float, float] | None = None
    moisture_ratio: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if reversed_ := [name for name, span in self if span and span[0] > span[1]]:
            raise ValueError(f"{reversed_[0]} must be [lowest, highest].")
        return self


def _in_si(section: str, key: str, scale: float = 1.0, offset: float = 0.0) -> Any:
    def value(material: "Material") -> float | None:
        constant = getattr(getattr(material, section), key)
        return None if constant is None else constant.value * scale + offset

    return property(value, doc=f"`{section}.{key}` in SI units.")


class Material(Table):
    """The tables of a material file, and on top of them its values and laws in SI units."""

    format_version: int = FORMAT_VERSION
    name: str = Field(min_length=1)
    description: str = ""
    curve: ThinLayer
    test_air: Air = Air()
    piece: Piece = Piece()
    rate: Rate = Rate()
    diffusion: Diffusion = Diffusion()
    isotherm: Isotherm = _GENERIC_ISOTHERM
    valid_range: ValidRange = ValidRange()

    test_temperature: ClassVar[float] = _in_si("test_air", "temperature_c", offset=ZERO_CELSIUS)
    test_speed: ClassVar[float] = _in_si("test_air", "speed_m_s")
    test_humidity: ClassVar[float] = _in_si("test_air", "humidity_pct", 1e-2)
    thickness: ClassVar[float] = _in_si("piece", "thickness_mm", 1e-3)
    initial_moisture_wb: ClassVar[float] = _in_si("piece", "initial_moisture_wb")
    density: ClassVar[float] = _in_si("piece", "density_kg_m3")
    bulk_density: ClassVar[float] = _in_si("piece", "bulk_density_kg_m3")
    dry_specific_heat: ClassVar[float] = _in_si("piece", "dry_specific_heat_j_kg_k")
    shrinkage: ClassVar[float] = _in_si("piece", "shrinkage")
    activation_energy: ClassVar[float] = _in_si("rate", "activation_energy_kj_mol", 1e3)
    depth_exponent: ClassVar[float | None] = _in_si("rate", "depth_exponent")

    @model_validator(mode="after")
    def _check(self) -> Self:
        driest = self.piece.initial_moisture_wb.low
        if self.curve.equilibrium_moisture_db >= dry_basis(driest):
            raise ValueError("curve.equilibrium_moisture_db must be below the initial moisture.")
        return self

    @property
    def initial_moisture_db(self) -> float:
        return dry_basis(self.initial_moisture_wb)

    def rate_factor(self, **conditions: ArrayLike) -> Array:
        """How much faster than `curve` it dries at any of `temperature` [K], `thickness` [m],
        `speed` [m/s] and `humidity` [0..1]. The others stay as in the test."""
        log_rate = np.asarray(math.log(self.rate.factor.value))
        for name, value in conditions.items():
            condition = CONDITIONS[_condition_name(name)]
            tested = self.thickness if name == "thickness" else getattr(self, f"test_{name}")
            change = condition.change(value, tested)
            effect = getattr(self.rate, condition.effect_key).value * condition.effect_scale
            log_rate = log_rate + effect * change
        return np.exp(log_rate)

    def moisture_ratio(self, time: ArrayLike, **conditions: ArrayLike) -> Array:
        """M / M0 of a single layer after `time` [s] in plentiful, steady air."""
        floor = self.curve.equilibrium_moisture_db / self.initial_moisture_db
        return floor + (1 - floor) * self.curve.ratio(
            np.multiply(self.rate_factor(**conditions), time)
        )

    def diffusivity(self, temperature: ArrayLike) -> Array:
        """Effective diffusivity [m2/s] in air at `temperature` [K]."""
        warming = (1 / self.test_temperature - 1 / np.asarray(temperature)) / GAS_CONSTANT
        energy = 1e3 * self.diffusion.activation_energy_kj_mol.value
        return self.diffusion.diffusivity_m2_s.value * np.exp(energy * warming)

    def outside_range(self, **conditions: ArrayLike) -> list[str]:
        """A sentence for each condition (SI, as for `rate_factor`) that leaves the valid range."""
        found = []
        for name, values in conditions.items():
            condition = CONDITIONS[_condition_name(name)]
            low, high = (condition.shown(float(end(values))) for end in (np.min, np.max))
            span = getattr(self.valid_range, condition.key)
            if span and (low < span[0] - 1e-6 or high > span[1] + 1e-6):
                known = " to ".join(dict.fromkeys(f"{end:g}" for end in span))
                found.append(
                    f"{self.name} is known for {name} {known} {condition.unit}, "
                    f"and is extrapolated to {low if low < span[0] else high:.3g}."
                )
        return found

    def constants(self) -> Iterator[tuple[str, Constant | Formula]]:
        """Every constant and formula under its key in the file. Each has `basis` and `source`."""
        for name, part in self:
            if isinstance(part, Formula):
                yield name, part
            elif isinstance(part, Section):
                yield from ((f"{name}.{key}", c) for key, c in part if isinstance(c, Constant))

    def samples(self, count: int, seed: int = 0) -> list["Material"]:
        """Materials drawn from all of this one's uncertainty. A longer list extends a shorter."""
        rng = np.random.default_rng(seed)
        parts = {name: part for name, part in self if isinstance(part, Formula | Section)}
        drawn = []
        for _ in range(count):
            one: dict[str, Any] = {name: part.draw(rng) for name, part in parts.items()}
            piece = one["piece"]
            if piece.bulk_density_kg_m3.value > piece.density_kg_m3.value:
                one["piece"] = piece.model_copy(update={"bulk_density_kg_m3": piece.density_kg_m3})
            # Weighings give D / L^2, so a test piece that was thicker had a larger diffusivity.
            diffusivity = one["diffusion"].diffusivity_m2_s
            value = (
                diffusivity.value * (piece.thickness_mm.value / self.piece.thickness_mm.value) ** 2
            )
            scaled = {"diffusivity_m2_s": diffusivity.model_copy(update={"value": value})}
            one["diffusion"] = one["diffusion"].model_copy(update=scaled)
            drawn.append(self.model_copy(update=one))
        return drawn

    def save(self, path: str | Path) -> None:
        with _FILE.writing(path) as draft:
            draft.write_text(_as_toml(self), encoding="utf-8")


def _condition_name(name: str) -> str:
    if name not in CONDITIONS:
        raise InputError(f"There is no condition '{name}'. {suggest(name, CONDITIONS)}")
    return name


def _as_toml(material: Material) -> str:
    """One line for each constant, which tomli-w alone would spread over a table."""
    import tomli_w

    def inline(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(f'{k} = {inline(v)}' for k, v in value.items() if v != '')} }}"
        if isinstance(value, tuple):
            return f"[{', '.join(map(inline, value))}]"
        return tomli_w.dumps({"x": value}).removeprefix("x = ").strip()

    lines = ["# A drysim material. The keys are explained in drysim's docs/materials.md."]
    for name, part in material.model_dump(exclude_none=True).items():
        if isinstance(part, dict):
            lines += ["", f"[{name}]", *(f"{k} = {inline(v)}" for k, v in part.items() if v != "")]
        else:
            lines.append(f"{name} = {inline(part)}")
    return "\n".join(lines) + "\n"


def built_in_materials() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_material(name_or_path: "str | Path | Material") -> Material:
    """A built-in material by name, or a material file."""
    if isinstance(name_or_path, Material):
        return name_or_path
    path = Path(name_or_path)
    name = "-".join(os.fspath(name_or_path).lower().replace("_", " ").split())
    if isinstance(name_or_path, str) and name in built_in_materials():
        path = _BUILT_IN / f"{name}.toml"
    elif not path.suffix and not path.exists():
        raise InputError(
            f"There is no material '{name_or_path}'. {suggest(name, built_in_materials())} "
            "Or give the path of a material file."
        )
    advice = "If it is a material, add format_version = 1."
    content = read_toml(path, FORMAT_VERSION, unversioned=advice)
    return validate(Material, content, path)
