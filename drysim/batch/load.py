"""What lies on the trays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.batch.apparatus import Apparatus
from drysim.batch.product.description import Preparation, Product
from drysim.checks import check_number, check_type, checks_keywords
from drysim.errors import InputError
from drysim.io.toml import keys_of, validate
from drysim.kinetics.material import Material

EMPTY = -1
Numbers = int | Iterable[int] | None


@dataclass(frozen=True, eq=False)
class Load:
    """The products on a dryer's trays. Make one with `uniform`, or with `empty` and `add`.

    A place is one zone of one tray. Each array is by tray and zone.

    Attributes
    ----------
    products : tuple of Product
        Those that it holds.
    kind : ndarray
        Each place's index into `products`, or -1 if it is empty [-].
    mass : ndarray
        Of the fresh product [kg].
    zone_area : ndarray
        The dryer's [m2].
    zone_region : ndarray
        The dryer's region numbers [-].
    """

    products: tuple[Product, ...]
    kind: NDArray[np.int_]
    mass: Array
    zone_area: Array
    zone_region: NDArray[np.int_]

    @classmethod
    def empty(cls, dryer: Apparatus) -> "Load":
        """A load with nothing on its trays.

        Parameters
        ----------
        dryer : Dryer
            Whose trays they are.

        Returns
        -------
        Load
            To `add` to.
        """
        if not isinstance(dryer, Apparatus):
            raise InputError(f"A load needs a Dryer first, not {dryer!r:.60}.")
        shape = dryer.zone_area.shape
        return cls((), np.full(shape, EMPTY), np.zeros(shape), dryer.zone_area, dryer.zone_region)

    @classmethod
    @checks_keywords
    def uniform(
        cls,
        dryer: Apparatus,
        material: str | Path | Material | Product,
        mass_kg: float,
        *,
        trays: Numbers = None,
        zones: Numbers = None,
        regions: Numbers = None,
        name: str | None = None,
        thickness_mm: float | None = None,
        initial_moisture_wb: float | None = None,
        initial_temperature_c: float | None = None,
        target_moisture_wb: float | None = None,
        target_water_activity: float | None = None,
        model: str | None = None,
        transfer_factor: float | None = None,
        diffusivity_m2_s: float | None = None,
        diffusivity_fall: float | None = None,
        activation_energy_kj_mol: float | None = None,
    ) -> "Load":
        """A load of one product, spread evenly. It is `Load.empty(dryer).add(...)`.

        Parameters
        ----------
        dryer : Dryer
            Whose trays it lies on.
        material : str, path, Material or Product
            A name is that of a built-in material. What is left out below is as it has it.
        mass_kg : float
            Of the fresh product, in all [kg].
        trays, zones, regions : int or iterable of int, optional
            Use the places that match all of these, which count from 1. By default, every free one.
        name : str, optional
            For reports.
        thickness_mm : float, optional
            Of a slab, or the diameter of a cylinder or sphere [mm].
        initial_moisture_wb : float, optional
            Water over total mass, from 0.01 to 0.99 [kg/kg].
        initial_temperature_c : float, optional
            By default the room's [C].
        target_moisture_wb, target_water_activity : float, optional
            Either says when it is dry, from 0 to 1 [-]. By default the batch's target does.
        model : {"thin-layer", "diffusion"}, optional
            By default the first. See `drysim.batch.Product`, also for the keys below.
        transfer_factor : float, optional
            A multiplier on the assumed heat transfer coefficient [-].
        diffusivity_m2_s, diffusivity_fall, activation_energy_kj_mol : float, optional
            The diffusion model's constants [m2/s], [-], [kJ/mol].

        Returns
        -------
        Load
            More can be added, where places are free.

        Examples
        --------
        >>> from drysim import Dryer, Load
        >>> dryer = Dryer.well_mixed(
        ...     trays=4, tray_width_mm=500, tray_depth_mm=400, speed_m_s=1, fresh_air_m3_h=40
        ... )
        >>> Load.uniform(dryer, "apple", mass_kg=2, thickness_mm=5).mass.ravel()
        array([0.5, 0.5, 0.5, 0.5])
        """
        keys = keys_of(Preparation, locals())
        empty = cls.empty(dryer)
        return empty.add(material, mass_kg, trays=trays, zones=zones, regions=regions, **keys)

    @checks_keywords
    def add(
        self,
        material: str | Path | Material | Product,
        mass_kg: float,
        *,
        trays: Numbers = None,
        zones: Numbers = None,
        regions: Numbers = None,
        name: str | None = None,
        thickness_mm: float | None = None,
        initial_moisture_wb: float | None = None,
        initial_temperature_c: float | None = None,
        target_moisture_wb: float | None = None,
        target_water_activity: float | None = None,
        model: str | None = None,
        transfer_factor: float | None = None,
        diffusivity_m2_s: float | None = None,
        diffusivity_fall: float | None = None,
        activation_energy_kj_mol: float | None = None,
    ) -> "Load":
        """The load with one more product, spread evenly over some places.

        Parameters
        ----------
        material : str, path, Material or Product
            A name is that of a built-in material. What is left out below is as it has it.
        mass_kg : float
            Of the fresh product, in all [kg].
        trays, zones, regions : int or iterable of int, optional
            Use the places that match all of these, which count from 1. By default, every free one.
        name : str, optional
            For reports.
        thickness_mm : float, optional
            Of a slab, or the diameter of a cylinder or sphere [mm].
        initial_moisture_wb : float, optional
            Water over total mass, from 0.01 to 0.99 [kg/kg].
        initial_temperature_c : float, optional
            By default the room's [C].
        target_moisture_wb, target_water_activity : float, optional
            Either says when it is dry, from 0 to 1 [-]. By default the batch's target does.
        model : {"thin-layer", "diffusion"}, optional
            By default the first. See `drysim.batch.Product`, also for the keys below.
        transfer_factor : float, optional
            A multiplier on the assumed heat transfer coefficient [-].
        diffusivity_m2_s, diffusivity_fall, activation_energy_kj_mol : float, optional
            The diffusion model's constants [m2/s], [-], [kJ/mol].

        Returns
        -------
        Load
            A new one; this one stays as it is.

        Raises
        ------
        InputError
            If a place is taken, or would hold more than one layer of a material that has no
            `rate.depth_exponent`.

        Examples
        --------
        >>> from drysim import Dryer, Load
        >>> dryer = Dryer.well_mixed(
        ...     trays=3, tray_width_mm=500, tray_depth_mm=400, speed_m_s=1, fresh_air_m3_h=40
        ... )
        >>> Load.empty(dryer).add("apple", 0.5, trays=[1]).add("mango", 0.6).mass.ravel()
        array([0.5, 0.3, 0.3])
        """
        check_type("material", material, str | Path | Material | Product)
        given = dict(material) if isinstance(material, Product) else {"material": material}
        product = validate(Product, given | keys_of(Preparation, locals()), "load")
        mass_kg = check_number(f"{product.label}: mass_kg", mass_kg, 0, above=True)
        chosen = self._places(product.label, trays, zones, regions)
        area = self.zone_area[chosen].sum()
        layers = mass_kg / (product.layer_kg_m2 * area)
        if layers > 1 + 1e-9 and product.material.depth_exponent is None:
            raise InputError(
                f"{product.label}: {mass_kg:g} kg is {layers:.2f} layers deep; those places hold "
                f"{product.layer_kg_m2 * area:.3g} kg in one. Load less or cut thicker, or give "
                "the material a rate.depth_exponent."
            )
        products = self.products if product in self.products else (*self.products, product)
        kind = np.where(chosen, products.index(product), self.kind)
        mass = np.where(chosen, mass_kg * self.zone_area / area, self.mass)
        return replace(self, products=products, kind=kind, mass=mass)

    def _places(self, label: str, *wanted: Numbers) -> NDArray[np.bool_]:
        """Those that match all of the `wanted` trays, zones and regions, or else the free ones."""
        indices: Any = np.indices(self.kind.shape) + 1
        numbering = {"tray": indices[0], "zone": indices[1], "region": self.zone_region}
        chosen = (self.kind == EMPTY) | any(each is not None for each in wanted)
        for (word, numbers), given in zip(numbering.items(), wanted, strict=True):
            if given is None:
                continue
            # Arrays and their elements, xarray's too, give plain numbers.
            numbered: Any = np.asarray(given).tolist() if hasattr(given, "shape") else given
            listed = list(numbered) if isinstance(numbered, Iterable) else [numbered]
            known = np.unique(numbers).tolist()
            if missing := [n for n in listed if not np.isscalar(n) or n not in known]:
                choices = f"Choose from {', '.join(map(str, known))}."
                raise InputError(f"{label}: no place has {word} {missing[0]}. {choices}")
            chosen &= np.isin(numbers, listed)
        if not chosen.any():
            raise InputError(f"{label}: no free place matches its trays, zones and regions.")
        if (taken := chosen & (self.kind != EMPTY)).any():
            tray, zone = np.argwhere(taken)[0] + 1
            raise InputError(
                f"{label}: tray {tray}, zone {zone} already holds "
                f"{self.products[self.kind[taken][0]].label}. Choose other places."
            )
        return chosen

    @property
    def layers(self) -> Array:
        """How many single layers lie on each place, by tray and zone [-]."""
        capacity = np.array([*(product.layer_kg_m2 for product in self.products), np.inf])
        return self.mass / (capacity[self.kind] * self.zone_area)

    def evenly(self) -> "Load":
        """The load with each product spread evenly over the places that it has.

        Returns
        -------
        Load
            With the same mass of each.
        """
        mass = self.mass.copy()
        for index in range(len(self.products)):
            places = self.kind == index
            area = self.zone_area[places]
            mass[places] = mass[places].sum() * area / area.sum()
        return replace(self, mass=mass)
