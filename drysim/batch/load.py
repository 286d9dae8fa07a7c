"""What lies on the trays."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table, validate
from drysim.kinetics.constants import Lower
from drysim.kinetics.material import Material, load_material
from drysim.physics.moisture import dry_basis

if TYPE_CHECKING:
    from drysim.batch.dryer import Dryer

EMPTY = -1
_LAYER_FILL = {"slab": 0.85, "cylinder": 0.85 * math.pi / 4, "sphere": 0.85 * math.pi / 6}
"""The share of one layer's volume that pieces fill, if they cover 85 % of a tray. Assumed."""

Fraction = Annotated[float, Field(gt=0, lt=1)]


class Target(Table):
    """When a product counts as dry."""

    target_moisture_wb: Fraction | None = None
    target_water_activity: Fraction | None = None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.target_moisture_wb and self.target_water_activity:
            raise ValueError("give either target_moisture_wb or target_water_activity, not both.")
        return self

    def moisture_db(self, material: Material) -> float | None:
        if self.target_moisture_wb:
            return dry_basis(self.target_moisture_wb)
        if self.target_water_activity:
            return float(material.isotherm.moisture(self.target_water_activity))
        return None


class Preparation(Target):
    """How a material is cut and modelled. What is left out is as in the material."""

    name: str | None = None
    thickness_mm: Annotated[float, Field(ge=0.05, le=200)] | None = None
    initial_moisture_wb: Annotated[float, Field(ge=0.01, le=0.99)] | None = None
    initial_temperature_c: Annotated[float, Field(ge=0, le=95)] | None = None
    model: Annotated[Literal["thin-layer", "diffusion"], Lower] = "thin-layer"
    transfer_factor: Annotated[float, Field(ge=0.01, le=1e4)] | None = None
    diffusivity_m2_s: Annotated[float, Field(ge=1e-14, le=1e-5)] | None = None
    diffusivity_fall: Annotated[float, Field(ge=0, le=20)] | None = None
    """The diffusivity is times exp(-fall (1 - M / M0))."""
    activation_energy_kj_mol: Annotated[float, Field(ge=0, le=200)] | None = None

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        constants = (self.diffusivity_m2_s, self.diffusivity_fall, self.activation_energy_kj_mol)
        if self.model != "diffusion" and any(value is not None for value in constants):
            raise ValueError('the constants of a diffusivity need model = "diffusion".')
        return self


class Product(Preparation):
    material: Material

    @property
    def label(self) -> str:
        cut = f", {self.thickness_mm:g} mm" if self.thickness_mm else ""
        return self.name or self.material.name + cut

    @property
    def thickness(self) -> float:
        return self.thickness_mm / 1000 if self.thickness_mm else self.material.thickness

    @property
    def initial_moisture_db(self) -> float:
        wet = self.initial_moisture_wb or self.material.initial_moisture_wb
        return dry_basis(wet)

    @property
    def layer_kg_m2(self) -> float:
        """The most that lies on a tray in one layer."""
        return self.material.density * self.thickness * _LAYER_FILL[self.material.piece.shape]


@dataclass(frozen=True, eq=False)
class Load:
    """`mass` [kg, fresh] and `kind`, an index into `products` or EMPTY, are by tray and zone."""

    products: tuple[Product, ...]
    kind: NDArray[np.int_]
    mass: Array
    zone_area: Array
    zone_region: NDArray[np.int_]

    @classmethod
    def empty(cls, dryer: "Dryer") -> "Load":
        shape = dryer.zone_area.shape
        return cls((), np.full(shape, EMPTY), np.zeros(shape), dryer.zone_area, dryer.zone_region)

    @classmethod
    def uniform(
        cls,
        dryer: "Dryer",
        material: "str | Path | Material | Product",
        mass_kg: float,
        **options: Any,
    ) -> "Load":
        """`mass_kg` in all, spread evenly over every tray. `options` are those of `add`."""
        return cls.empty(dryer).add(material, mass_kg, **options)

    def add(
        self,
        material: str | Path | Material | Product,
        mass_kg: float,
        *,
        trays: Iterable[int] | None = None,
        zones: Iterable[int] | None = None,
        regions: Iterable[int] | None = None,
        **preparation: Any,
    ) -> "Load":
        """With `mass_kg` more, spread evenly over the places that match all of `trays`, `zones` and
        `regions`, or over every free place. `preparation` holds the keys of `Preparation`."""
        given = (
            dict(material)
            if isinstance(material, Product)
            else {"material": load_material(material)}
        )
        product = validate(Product, given | preparation, "load")
        if not 0 < mass_kg < math.inf:
            raise InputError(f"{product.label}: mass_kg must be above 0, not {mass_kg}.")
        indices: Any = np.indices(self.kind.shape) + 1
        tray, zone = indices
        filters = {
            "tray": (trays, tray),
            "zone": (zones, zone),
            "region": (regions, self.zone_region),
        }
        chosen = (
            self.kind == EMPTY
            if trays is zones is regions is None
            else np.ones_like(tray, dtype=bool)
        )
        for word, (wanted, numbers) in filters.items():
            if wanted is not None:
                listed = np.array(list(wanted) if isinstance(wanted, Iterable) else [wanted])
                if missing := sorted(set(listed.tolist()) - set(numbers.ravel().tolist()), key=str):
                    known = ", ".join(map(str, np.unique(numbers)))
                    raise InputError(
                        f"{product.label}: no place has {word} {missing[0]}. Choose from {known}."
                    )
                chosen &= np.isin(numbers, listed)
        if not chosen.any():
            raise InputError(
                f"{product.label}: no free place matches its trays, zones and regions."
            )
        if (taken := chosen & (self.kind != EMPTY)).any():
            raise InputError(
                f"{product.label}: tray {tray[taken][0]}, zone {zone[taken][0]} already holds "
                f"{self.products[self.kind[taken][0]].label}. Choose other places."
            )
        products = self.products if product in self.products else (*self.products, product)
        mass = np.where(chosen, mass_kg * self.zone_area / self.zone_area[chosen].sum(), self.mass)
        load = replace(
            self,
            products=products,
            kind=np.where(chosen, products.index(product), self.kind),
            mass=mass,
        )
        if (over := load.overfull()).any():
            raise InputError(
                f"{product.label}: {mass_kg:g} kg is {load.layers[over].max():.2f} layers "
                "deep; those "
                f"places hold {product.layer_kg_m2 * self.zone_area[chosen].sum():.3g} kg in one. "
                "Load less or cut thicker, or give the material a rate.depth_exponent."
            )
        return load

    @property
    def layers(self) -> Array:
        """How many single layers lie on each place."""
        capacity = np.array([*(product.layer_kg_m2 for product in self.products), np.inf])
        return self.mass / (capacity[self.kind] * self.zone_area)

    def overfull(self) -> NDArray[np.bool_]:
        """The places past one layer whose material says nothing of deeper beds."""
        is_thin = np.array([*(p.material.depth_exponent is None for p in self.products), False])
        return is_thin[self.kind] & (self.layers > 1 + 1e-9)

    def totals(self) -> list[float]:
        """The mass of each product [kg]."""
        return [float(self.mass[self.kind == index].sum()) for index in range(len(self.products))]

    def evenly(self) -> "Load":
        """Each product spread evenly over the places that it has."""
        mass = self.mass.copy()
        for index, total in enumerate(self.totals()):
            places = self.kind == index
            mass[places] = total * self.zone_area[places] / self.zone_area[places].sum()
        return replace(self, mass=mass)
