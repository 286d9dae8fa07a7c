"""A table of results, defined once for the terminal, JSON, CSV, Excel, LaTeX and HTML."""

from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]

_HEADINGS = {
    "temperature_c": "Air (°C)",
    "thickness_mm": "Thickness (mm)",
    "speed_m_s": "Speed (m/s)",
    "humidity_pct": "RH (%)",
    "initial_moisture_db": "M0 (kg/kg)",
    "equilibrium_moisture_db": "Me (kg/kg)",
    "rmse": "RMSE",
    "page_rmse": "RMSE, plain Page",
    "r2": "R²",
    "reduced_chi_square": "Reduced chi²",
    "aicc": "AICc",
    "bic": "BIC",
    "low": "95 % low",
    "high": "95 % high",
    "lag1": "Lag-1 correlation",
    "durbin_watson": "Durbin-Watson",
    "runs_p": "Runs test p",
    "normality_p": "Shapiro-Wilk p",
    "series_m2_s": "Full series (m²/s)",
    "slope_m2_s": "Slope method (m²/s)",
    "activation_energy_kj_mol": "Ea (kJ/mol)",
}


@dataclass(frozen=True)
class ResultTable:
    name: str
    title: str
    records: list[Record]
    """Text, numbers, and None where there is no value."""

    @property
    def keys(self) -> list[str]:
        return list(self.records[0])

    @property
    def shown_keys(self) -> list[str]:
        return [key for key in self.keys if any(r[key] not in (None, "") for r in self.records)]

    @property
    def header(self) -> list[str]:
        return [_HEADINGS.get(key, key.replace("_", " ").capitalize()) for key in self.shown_keys]

    @property
    def rows(self) -> list[list[str]]:
        keys = self.shown_keys
        return [[_shown(key, record[key]) for key in keys] for record in self.records]

    def split(self, by: list[str], keys: list[str]) -> "list[ResultTable]":
        """A narrower table for each value of `by`, which moves into its title."""
        parts: dict[str, list[Record]] = {}
        for record in self.records:
            label = "; ".join(filter(None, (_shown(key, record[key]) for key in by)))
            parts.setdefault(label, []).append({key: record[key] for key in keys})
        return [
            ResultTable(self.name, f"{self.title}: {label}".removesuffix(": "), records)
            for label, records in parts.items()
        ]


def _shown(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if key in ("r2", "aicc", "bic"):
        return f"{value:.5f}" if key == "r2" else f"{value:.1f}"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
