"""The default colour model: how a piece departs from the prior, told by its photos."""

import numpy as np

from drysim.arrays import Array, Index
from drysim.ml.colour.mixed_effects import (
    Frames,
    Population,
    curves,
    fit_population,
    likely_departures,
)
from drysim.ml.colour.observations import LAB, Colours, distinct_views
from drysim.ml.colour.prior import MOST_FRAMES, ColourPrior, PriorOptions, as_terms
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.scaling import fit_scaling, scaled

LOOKS = (*LAB, "L_std", "a_std", "b_std", "area_px", "circularity", "glcm_contrast", "glcm_entropy")
"""What is read of the first photo."""
_FURTHEST = 4.0
"""In standard deviations. Slopes are not followed past this, as for another camera's photo."""


class DefaultOptions(PriorOptions):
    looks: bool = True
    """Whether the look of the first photo is read, besides the changes of colour since."""


class CorrectedPrior(Forecaster):
    """A few dozen pieces are too few for a network to correct the prior, so the correction is
    Bayesian and nearly linear; see `mixed_effects`."""

    Options = DefaultOptions
    corrects = True
    prior: ColourPrior

    def make_prior(self) -> Forecaster:
        return ColourPrior(PriorOptions(cfd=self.options.cfd))

    @property
    def counts_from_first_photo(self) -> bool:
        return bool(self.inputs)

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        colours, pieces = self.prior.colours(train), np.arange(len(train))
        always, reads = np.full(len(train), np.inf), self.options.looks and colours.in_lab
        self.learned = {
            "inputs": [name for name in LOOKS if reads and train.has(name)],
            "conditions": list(train.conditions.index),
        }
        terms = self._terms(colours, pieces, always)
        self.learned["scaling"] = fit_scaling(terms)
        frames = self._frames(colours, pieces, always)
        kinds = np.minimum(np.arange(frames.predictors.shape[1]), 1 + terms.shape[1])
        self.learned["population"] = vars(fit_population(self.prior.trajectory, frames, kinds))

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        colours, trajectory = self.prior.colours(experiment), self.prior.trajectory
        piece, until, view = distinct_views(queries)
        frames = self._frames(colours, piece, until)
        departures = likely_departures(trajectory, Population(**self.learned["population"]), frames)
        time = (queries.time * self.prior.multiplier(experiment)[queries.piece])[:, None]
        origin = frames.origin[view]
        change = np.mean([curves(trajectory, own[view], time, origin)[0] for own in departures], 0)
        change = change[:, 0] * (time > origin[:, None])
        return colours.outputs(queries, change, self.prior.learned["usual_first"])

    def _terms(self, colours: Colours, piece: Index, until: Array) -> Array:
        looks = as_terms(self.inputs, colours.at_first(self.inputs))[piece]
        looks[~colours.has_started(piece, until)] = np.nan
        return np.hstack([self.prior.terms(colours.experiment)[piece], looks])

    def _frames(self, colours: Colours, piece: Index, until: Array) -> Frames:
        experiment = colours.experiment
        terms = scaled(self._terms(colours, piece, until), self.learned["scaling"])
        terms = terms.clip(-_FURTHEST, _FURTHEST)
        # A condition's name stands for what its settings leave unsaid, such as a pretreatment.
        named = experiment["condition"][piece, None] == np.array(self.learned["conditions"], str)
        rate = self.prior.multiplier(experiment)[piece]
        time, change = colours.recent(piece, until, MOST_FRAMES)
        predictors = np.column_stack([np.ones(len(piece)), terms, named])
        return Frames(predictors, colours.origin(piece, until) * rate, time * rate[:, None], change)
