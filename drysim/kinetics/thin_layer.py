"""The thin-layer drying models. Each gives the moisture ratio at time t.

Each names its original paper, where one is known. All are cited at second hand, and say from where.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy import exp, sqrt

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.kinetics.model import Model

Value = float | Array
ModelLike = str | Model | Callable[..., Any]

_SEEDWATER = "the R package seedwater"
_ORANGE = "Table 3 of doi 10.1038/s41598-025-29436-x"
_BASIL = "Table 1 of doi 10.1038/s41598-024-74751-4"
_RHIZOME = "Table 1 of doi 10.1038/s41598-025-13497-z"
_DRYFIT = "Dryfit (GitHub, mazi-kunle/DRYFIT-V1.0.0)"
_PEER = "the R package dryingkineticmodels (the name only)"
_ORIGINALS = {
    "newton": "Lewis (1921), The rate of drying of solid materials, Ind. Eng. Chem. 13(5):427-432",
    "page": "Page (1949), Factors influencing the maximum rates of air drying shelled corn in thin "
    "layers, M.S. thesis, Purdue University",
    "henderson_pabis": "Henderson and Pabis (1961), Grain drying theory I: Temperature effect on "
    "drying coefficient, J. Agric. Eng. Res. 6:169-174",
    "verma": "Verma, Bucklin, Endan and Wratten (1985), Effects of drying air parameters on rice "
    "drying models, doi 10.13031/2013.32245",
    "midilli": "Midilli, Kucuk and Yapar (2002), A new model for single-layer drying, Drying "
    "Technology 20(7):1503-1513",
    "thompson": "Thompson, Peart and Foster (1968), Mathematical simulation of corn drying: a new "
    "model, Trans. ASAE 11(4):582-586",
    "peleg": "Peleg (1988), An empirical model for the description of moisture sorption curves, "
    "J. Food Sci. 53(4):1216-1219",
}
# No reference list that was opened holds these, so they have no volume or page.
_CREDITED = {
    "logarithmic": "Yagcioglu et al. (1999)",
    "two_term": "Henderson (1974)",
    "two_term_exponential": "Sharaf-Eldeen et al. (1980)",
    "modified_henderson_pabis": "Karathanos (1999)",
    "modified_midilli": "Ghazanfari et al. (2006)",
    "wang_singh": "Wang and Singh (1978)",
    "aghbashlo": "Aghbashlo et al. (2009)",
    "logistic": "Chandra and Singh (1995)",
    "jena_das": "Jena and Das (2007)",
    "hii": "Hii et al. (2009)",
    "silva": "da Silva et al. (2013)",
    "modified_page": "Overhults et al. (1973)",
    "weibullian": "Weibull (1951)",
    "diffusion_approach": "Kassem (1998)",
    "demir": "Demir et al. (2007)",
}

_EXPONENTS = (0.3, 0.6, 1.0, 1.5, 2.5)
_EITHER_SIGN = {"n": (-0.5, *_EXPONENTS)}
_SIGNED = (-3.0, -1.0, -0.3, -0.05, 0.05, 0.3, 1.0, 3.0)
_CATALOGUE: dict[str, Model] = {}


def _model(formula: str, read_in: str, **options: Any) -> Callable[[Callable[..., Array]], Model]:
    def enter(function: Callable[..., Array]) -> Model:
        name, origin = function.__name__, "No original paper is known"
        if name in _CREDITED:
            origin = f"Usually credited to {_CREDITED[name]}, which was not checked"
        source = f"{_ORIGINALS.get(name, origin)}. Second hand, from {read_in}."
        model = Model(function, formula=formula, source=source, **options)
        _CATALOGUE[model.name] = model
        return model

    return enter


@_model("exp(-k t)", _SEEDWATER)
def newton(t: Array, k: Value) -> Array:
    return exp(-k * t)


@_model("exp(-k t^n)", _SEEDWATER)
def page(t: Array, k: Value, n: Value) -> Array:
    return exp(-k * t**n)


@_model("a exp(-k t)", _SEEDWATER)
def henderson_pabis(t: Array, a: Value, k: Value) -> Array:
    return a * exp(-k * t)


@_model("a exp(-k t) + c", _SEEDWATER)
def logarithmic(t: Array, a: Value, k: Value, c: Value) -> Array:
    return a * exp(-k * t) + c


@_model("a exp(-k t) + b exp(-g t)", _SEEDWATER, interchangeable=("k", "g"))
def two_term(t: Array, a: Value, k: Value, b: Value, g: Value) -> Array:
    return a * exp(-k * t) + b * exp(-g * t)


@_model(
    "a exp(-k t) + (1 - a) exp(-k a t)",
    _SEEDWATER,
    starts={"a": (0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.6, 1.2, 1.5, 1.8, 2.3, 3.0)},
)
def two_term_exponential(t: Array, a: Value, k: Value) -> Array:
    return a * exp(-k * t) + (1 - a) * exp(-k * a * t)


@_model("a exp(-k t) + (1 - a) exp(-g t)", _SEEDWATER, interchangeable=("k", "g"))
def verma(t: Array, a: Value, k: Value, g: Value) -> Array:
    return a * exp(-k * t) + (1 - a) * exp(-g * t)


@_model("a exp(-k t) + b exp(-g t) + c exp(-h t)", _BASIL, interchangeable=("k", "g", "h"))
def modified_henderson_pabis(
    t: Array, a: Value, k: Value, b: Value, g: Value, c: Value, h: Value
) -> Array:
    return a * exp(-k * t) + b * exp(-g * t) + c * exp(-h * t)


@_model("a exp(-k t^n) + b t", _SEEDWATER)
def midilli(t: Array, a: Value, k: Value, n: Value, b: Value) -> Array:
    return a * exp(-k * t**n) + b * t


@_model("exp(-k t^n) + b t", _ORANGE)
def modified_midilli(t: Array, k: Value, n: Value, b: Value) -> Array:
    return exp(-k * t**n) + b * t


@_model("a - b exp(-k t^n)", f"{_ORANGE} (as modified Midilli II)", starts=_EITHER_SIGN)
def weibull(t: Array, a: Value, b: Value, k: Value, n: Value) -> Array:
    return a - b * exp(-k * t**n)


@_model("a exp(-k t^n)", f"{_BASIL} (as modified Page III)")
def scaled_page(t: Array, a: Value, k: Value, n: Value) -> Array:
    return a * exp(-k * t**n)


@_model("1 + a t + b t^2", _SEEDWATER)
def wang_singh(t: Array, a: Value, b: Value) -> Array:
    return 1 + a * t + b * t**2


@_model("a + b t + c t^2", _BASIL)
def parabolic(t: Array, a: Value, b: Value, c: Value) -> Array:
    return a + b * t + c * t**2


@_model("a t^3 + b t^2 + c t + d", _RHIZOME)
def cubic(t: Array, a: Value, b: Value, c: Value, d: Value) -> Array:
    return a * t**3 + b * t**2 + c * t + d


@_model(
    "exp((-a - sqrt(a^2 + 4 b t)) / (2 b))",
    _SEEDWATER,
    starts={"a": (-30, -10, -4, -2, -1.4, -1, -0.6, -0.2), "b": (-0.1, 0.01, 0.3, 1, 4, 20, 100)},
)
def thompson(t: Array, a: Value, b: Value) -> Array:
    root = sqrt(a * a + 4 * b * t)
    # The first form is the second without its cancellation as b nears zero.
    return exp(np.where(a < 0, 2 * t / (a - root), -(a + root) / (2 * b)))


@_model("exp(-k t / (1 + g t))", _ORANGE, starts={"g": (-0.2, -0.05, 0.01, 0.3, 1.0, 3.0)})
def aghbashlo(t: Array, k: Value, g: Value) -> Array:
    return exp(-k * t / (1 + g * t))


@_model(
    "b / (1 + a exp(k t))",
    _BASIL,
    starts={"a": (-10.0, -2.0, -1.2, -1.02, -0.97, -0.8, 0.03, 0.3, 1.0, 10.0)},
)
def logistic(t: Array, a: Value, k: Value, b: Value) -> Array:
    return b / (1 + a * exp(k * t))


@_model("a exp(-k t + b sqrt(t)) + c", _PEER, starts={"b": _SIGNED})
def jena_das(t: Array, a: Value, k: Value, b: Value, c: Value) -> Array:
    return a * exp(-k * t + b * sqrt(t)) + c


@_model(
    "a exp(-k t^n) + b exp(-g t^n)",
    f"{_BASIL} (as combined two-term and Page)",
    interchangeable=("k", "g"),
)
def hii(t: Array, a: Value, k: Value, b: Value, g: Value, n: Value) -> Array:
    power = t**n
    return a * exp(-k * power) + b * exp(-g * power)


@_model("1 - t / (a + b t)", _DRYFIT, starts={"b": (0.0, 0.4, 0.8, 1.2, 2.0, 5.0)})
def peleg(t: Array, a: Value, b: Value) -> Array:
    return 1 - t / (a + b * t)


@_model("exp(-a t - b sqrt(t))", _DRYFIT, starts={"b": (-0.5, 0.02, 0.3, 1.0)})
def silva(t: Array, a: Value, b: Value) -> Array:
    return exp(-a * t - b * sqrt(t))


@_model("exp(-(k t)^n)", _ORANGE, same_as="page", starts={"n": _EXPONENTS})
def modified_page(t: Array, k: Value, n: Value) -> Array:
    return exp(-((k * t) ** n))


@_model("exp(-(t / alpha)^beta)", _ORANGE, same_as="page", starts={"beta": _EXPONENTS})
def weibullian(t: Array, alpha: Value, beta: Value) -> Array:
    return exp(-((t / alpha) ** beta))


@_model("a exp(-k t) + (1 - a) exp(-k b t)", _SEEDWATER, same_as="verma")
def diffusion_approach(t: Array, a: Value, k: Value, b: Value) -> Array:
    return a * exp(-k * t) + (1 - a) * exp(-k * b * t)


@_model("a exp(-(k t)^n) + b", _PEER, same_as="weibull", starts=_EITHER_SIGN)
def demir(t: Array, a: Value, k: Value, n: Value, b: Value) -> Array:
    return a * exp(-((k * t) ** n)) + b


_CATALOGUE |= {"lewis": newton, "midilli-kucuk": midilli}

MODELS = {model.name: model for model in _CATALOGUE.values() if not model.same_as}
"""The distinct models, by name. Other spellings of them are fitted only when asked for."""


def get_model(model: ModelLike) -> Model:
    """A model from its name, in any letter case, or from a function of time and parameters."""
    if not isinstance(model, str):
        return model if isinstance(model, Model) else Model(model)
    words = model.lower().replace("_", " ").replace("-", " ").split()
    name = "-".join(word for word in words if word not in ("and", "&"))
    if name not in _CATALOGUE:
        raise InputError(f"There is no model '{model}'. {suggest(name, _CATALOGUE)}")
    return _CATALOGUE[name]


def distinct_models(models: Iterable[ModelLike] | None) -> list[Model]:
    """The models asked for (default: all), keeping the first of any two spellings of one."""
    families: dict[object, Model] = {}
    for model in map(
        get_model, [models] if isinstance(models, str) or callable(models) else models or MODELS
    ):
        families.setdefault(_CATALOGUE.get(model.same_as, model), model)
    return list(families.values())


def is_built_in(model: Model) -> bool:
    return _CATALOGUE.get(model.name) is model
