"""A calibration: what measurements changed in a dryer and its materials, and the file of that."""

import json
import math
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import Field, model_validator

from drysim.batch.load import Product, Target
from drysim.batch.product.records import Prepared, prepare_product
from drysim.batch.product.steady_air import half_time
from drysim.batch.schedule import HOUR
from drysim.errors import InputError
from drysim.io.output import FileKind
from drysim.io.toml import Table, read_toml, validate
from drysim.kinetics.constants import Lower
from drysim.kinetics.material import Material
from drysim.physics.air import ZERO_CELSIUS

FORMAT_VERSION = 1
FILE_NAME = "calibration.toml"
DEVIATIONS = 1.645
"""From the middle of a 90 % interval to its end."""
_FILE = FileKind("a calibration", signature=rb"\A# A drysim calibration\.")
_SAME_MATERIAL = 0.02
_PREAMBLE = "# A drysim calibration. Intervals are 90 %. See drysim's docs/calibration.md.\n"

Positive = Annotated[float, Field(gt=0, le=1e7)]


class Estimate(Table):
    """A value with its 90 % interval. A plain number is taken as exact."""

    value: Positive
    low: Positive
    high: Positive

    @model_validator(mode="before")
    @classmethod
    def _exact(cls, given: Any) -> Any:
        is_plain = isinstance(given, int | float)
        return dict.fromkeys(("value", "low", "high"), given) if is_plain else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.low <= self.value <= self.high:
            raise ValueError("its value must lie between low and high.")
        return self

    def off_by(self, deviations: float) -> float:
        """As a factor on the value."""
        end = self.high / self.value if deviations > 0 else self.value / self.low
        return end ** (deviations / DEVIATIONS)

    def times(self, factor: float) -> "Estimate":
        return self.model_copy(update={name: value * factor for name, value in self})


class Tested(Table):
    """The typical air and the cut in which a rate was found."""

    temperature_c: Annotated[float, Field(ge=0, le=200)]
    speed_m_s: Annotated[float, Field(ge=0, le=100)]
    humidity_percent: Annotated[float, Field(ge=0, le=100)]
    thickness_mm: Annotated[float, Field(ge=0.01, le=500)]
    uncalibrated_half_time_h: Positive | None = None
    """What the material file gave there, by which a changed file is noticed."""

    def half_time(self, prepared: Prepared) -> float:
        air = (self.temperature_c + ZERO_CELSIUS, self.speed_m_s, self.humidity_percent / 100)
        return half_time(prepared, *air)

    def material_hours(self, material: Material) -> float:
        product = Product.model_construct(material=material, thickness_mm=self.thickness_mm)
        return self.half_time(prepare_product(product, Target(), 298.15)) / HOUR


class MaterialRate(Table):
    """A factor on the pace of a material's curve or, in the diffusion model, on its diffusivity."""

    name: Annotated[str, Field(min_length=1)]
    model: Annotated[Literal["thin-layer", "diffusion"], Lower] = "thin-layer"
    rate: Estimate
    tested: Tested | None = None


class Calibration(Table):
    """What is left out stays as the dryer and the materials describe it."""

    format_version: int = FORMAT_VERSION
    dryer: str | None = None
    undetermined: tuple[str, ...] = ()
    lot_to_lot: Annotated[float, Field(ge=0, le=1)] = 0.09
    """The deviation of the next lot's rate from that of the measured one, as a share. Assumed."""
    correlation: tuple[tuple[float, ...], ...] = ()
    """Between the logarithms of `estimates`."""
    wall_loss_w_k: Estimate | None = None
    transfer_factor: Estimate | None = None
    material: Annotated[tuple[MaterialRate, ...], Field(max_length=1200)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.correlation:
            count = len(self.estimates)
            if [len(row) for row in self.correlation] != [count] * count:
                raise ValueError(f"correlation must have {count} rows of {count}, or be left out.")
            matrix = np.array(self.correlation)
            is_sound = np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)
            if not is_sound or np.linalg.eigvalsh(matrix)[0] < -1e-3:
                raise ValueError("correlation is no matrix of correlations. Leave it out.")
        return self

    @property
    def estimates(self) -> list[Estimate]:
        shared = filter(None, (self.wall_loss_w_k, self.transfer_factor))
        return [*shared, *(entry.rate for entry in self.material)]

    @classmethod
    def read(cls, file: str | PathLike[str]) -> "Calibration":
        """From a file, or from the folder that `drysim calibrate` wrote."""
        path = Path(file).expanduser()
        path = path / FILE_NAME if path.is_dir() else path
        content = read_toml(path, FORMAT_VERSION, unversioned="Make it with 'drysim calibrate'.")
        return validate(cls, content, path)

    def save(self, file: str | PathLike[str]) -> None:
        with _FILE.writing(file) as draft:
            content = tomli_w.dumps(self.model_dump(exclude_none=True, exclude={"correlation"}))
            # On one line, which tomli-w would spread over one for each number.
            correlation = f"correlation = {json.dumps(self.correlation)}\n"
            draft.write_text(_PREAMBLE + correlation + content, encoding="utf-8")

    def rate_of(self, product: Product) -> MaterialRate | None:
        key = (product.material.name.casefold(), product.model)
        return next((m for m in self.material if (m.name.casefold(), m.model) == key), None)

    def transfer_of(self, product: Product) -> Estimate | None:
        """A load's own `transfer_factor` stands."""
        return None if product.transfer_factor else self.transfer_factor

    def corrected(self, product: Product, prepared: Prepared) -> Prepared:
        entry, transfer = self.rate_of(product), self.transfer_of(product)
        if entry and entry.tested and (then := entry.tested.uncalibrated_half_time_h):
            now = entry.tested.material_hours(product.material)
            if abs(math.log(now / then)) > _SAME_MATERIAL:
                raise InputError(
                    f"The material '{entry.name}' has changed since it was calibrated: it lost "
                    f"half its water in {then:.3g} h, and now takes {now:.3g} h. Calibrate again."
                )
        return scaled(prepared, entry.rate.value if entry else 1, transfer.value if transfer else 1)

    def draw(self, rng: np.random.Generator) -> "Draw":
        count = len(self.estimates)
        matrix = np.array(self.correlation) if self.correlation else np.eye(count)
        normal = (
            rng.multivariate_normal(np.zeros(count), matrix, check_valid="ignore")
            if count
            else np.empty(0)
        )
        factors = iter([each.off_by(z) for each, z in zip(self.estimates, normal, strict=True)])
        walls, transfer = (
            next(factors) if e else 1.0 for e in (self.wall_loss_w_k, self.transfer_factor)
        )
        rates = {m: next(factors) * rng.lognormal(0, self.lot_to_lot) for m in self.material}
        return Draw(self, walls, transfer, rates)


@dataclass(frozen=True)
class Draw:
    """One draw from a calibration's uncertainty, as factors on its values."""

    calibration: Calibration
    walls: float
    transfer: float
    rates: dict[MaterialRate, float]

    def pinned(
        self, product: Product, nominal: Prepared, material: Material, drawn: Prepared
    ) -> Prepared:
        """`drawn`, made of a draw of the `material`, brought back to what was measured.

        A material's assumed thickness, test air and so on all bear on its pace, but the weighings
        fixed their joint effect in the tested air. They are left to act only in other air.
        """
        entry = self.calibration.rate_of(product)
        rate, transfer = self.rates[entry] if entry else 1.0, 1.0
        if self.calibration.transfer_of(product):
            transfer = self.transfer
            wanted, found = (p.record["transfer"] * p.record["area"] for p in (nominal, drawn))
            drawn = scaled(drawn, 1, transfer * wanted / found)
        if not entry:
            return drawn
        if not entry.tested:
            return scaled(drawn, entry.rate.value * rate, 1)
        cuts = np.array([product.thickness, entry.tested.thickness_mm / 1000])
        (now, then), (usual_now, usual_then) = (
            each.rate_factor(thickness=cuts) for each in (material, product.material)
        )
        rate *= (now / then) / (usual_now / usual_then)
        goal = entry.tested.half_time(scaled(nominal, rate, transfer))
        for _ in range(4 if product.model == "diffusion" else 1):
            drawn = scaled(drawn, np.clip(entry.tested.half_time(drawn) / goal, 0.02, 50), 1)
        return drawn


def scaled(prepared: Prepared, rate: float, transfer: float) -> Prepared:
    record = prepared.record.copy()
    record["rate"] *= rate
    record["transfer"] *= transfer
    return replace(prepared, record=record)
