"""Colour as a task: its samples, its models, and what is to come for each piece."""

from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.ml.colour.baselines import MeanCurve
from drysim.ml.colour.default import CorrectedPrior
from drysim.ml.colour.observations import Colours
from drysim.ml.colour.paper import BasisEncoder
from drysim.ml.colour.prior import ColourPrior, prior_among
from drysim.ml.colour.rollout import RollOut
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments, Samples
from drysim.ml.task import ENDS, Fitted, Output, Recipe, Targets, Task, first_reaching

FIRST = "from the first photo"
SMOOTHED = "from the first photo, against the smoothed curve"
REST = "the last two thirds, from the first photo"
THIRD = "the last two thirds, from the photos before"
LATE = "the last third, from the photos before"
_NO_PHOTO = -1.0
"""An `until` before any frame."""
_STEPS = 48
_CALIBRATED_FRAMES = 40


class Colour(Task):
    name = "colour"
    label = "Colour change, delta E"
    outputs = (Output("delta_e", "1", 0.0), Output("L", "1", 0.0, 100.0), Output("a"), Output("b"))
    needs = "piece with a colour at two times or more"
    recipes = {  # noqa: RUF012
        "default": Recipe(CorrectedPrior, "The prior, corrected by the photos so far"),
        "paper": Recipe(BasisEncoder, "The paper's best: settings and photo, similar conditions"),
        "fused": Recipe(BasisEncoder, "Settings and photo, all conditions", {"similar": False}),
        "tabular": Recipe(
            BasisEncoder, "Settings alone, all conditions", {"photo": False, "similar": False}
        ),
        "tabular-similar": Recipe(
            BasisEncoder, "Settings alone, similar conditions", {"photo": False}
        ),
        "lstm": Recipe(RollOut, "The paper's baseline: an LSTM rolled out from five values"),
        "mean": Recipe(MeanCurve, "The mean curve of the condition or, if it is unseen, of all"),
        "nearest": Recipe(
            MeanCurve,
            "The mean curve of the nearest conditions, through the latest frame",
            {"unseen": "nearest", "shifted": True},
        ),
        "prior": Recipe(ColourPrior, "The prior alone"),
    }
    baselines = ("mean", "nearest", "prior")
    stage_label = "Share of the piece's time"
    targets = ("end_min", "max_delta_e")

    def has_photos(self, experiment: Experiment) -> bool:
        return set(experiment["series"]) <= experiment.sources.keys()

    def trials(self, experiment: Experiment) -> dict[str, Samples]:
        colours = Colours.of(experiment)
        first = _samples(colours, colours.later, colours.start)
        curves = [colours.curve(piece, smooth=True)[1][1:] for piece in range(len(experiment))]
        third, two_thirds = (_when_in(colours, share) for share in (1 / 3, 2 / 3))
        rest, late = (
            np.where(colours.later > until[:, None], colours.later, np.nan)
            for until in (third, two_thirds)
        )
        return {
            FIRST: first,
            SMOOTHED: Samples(first.queries, np.concatenate(curves)),
            REST: _samples(colours, rest, colours.start),
            THIRD: _samples(colours, rest, third),
            LATE: _samples(colours, late, two_thirds),
        }

    def calibration(self, experiment: Experiment) -> Samples:
        """Whole curves from the first photo; and, more thinly, from none and from more."""
        colours = Colours.of(experiment)
        counts = np.isfinite(colours.later).sum(axis=1, keepdims=True)
        # From the end, so that the latest time of all is asked about.
        turn = counts - np.isfinite(colours.later).cumsum(axis=1)
        stride = np.maximum(counts // _CALIBRATED_FRAMES, 1)
        shares = (np.arange(5)[:, None] + np.random.default_rng(0).random(len(experiment))) / 4.5
        untils = [np.full(len(experiment), _NO_PHOTO), *(_when_in(colours, s) for s in shares)]
        parts = [_samples(colours, np.where(turn % stride, np.nan, colours.later), colours.start)]
        for index, until in enumerate(untils):
            skipped = (turn + index * stride) % (2 * stride) > 0
            parts.append(_samples(colours, np.where(skipped, np.nan, colours.later), until))
        return Samples.joined(*parts)

    def stage(self, samples: Samples) -> Array:
        time = pd.Series(samples.queries.time)
        return (time / time.groupby(samples.queries.piece).transform("max")).to_numpy()

    def scale_features(self, experiment: Experiment, queries: Moments, predicted: Array) -> Array:
        colours = Colours.of(experiment)
        seen_at, seen = colours.latest(queries.piece, queries.until)
        unseen = (1 - seen_at / np.maximum(queries.time, 1e-9)).clip(0, 1)
        to_come = np.abs(predicted - seen) * (unseen > 0)
        no_photo = ~colours.has_started(queries.piece, queries.until)
        # Twice, to let the errors peak sharply where browning is fastest.
        level = np.sqrt(predicted), np.log(predicted + 0.5)
        return np.column_stack([*level, np.sqrt(to_come), np.sqrt(unseen), seen > 0, no_photo])

    def prediction_queries(self, model: Fitted, experiment: Experiment) -> Moments:
        """Each frame so far, and then the rest of the curve; all from all of those frames."""
        colours = Colours.of(experiment)
        steps = np.linspace(0, _usual_end(model, experiment), _STEPS + 1).T
        waiting = np.isnan(colours.time).all(axis=1, keepdims=True)
        ahead = np.where((steps > colours.last[:, None] + 1e-3) | waiting, steps, np.nan)
        return Moments.of(np.sort(np.hstack([colours.time, ahead])), colours.last[:, None])

    def outlook(self, model: Fitted, experiment: Experiment, targets: Targets) -> pd.DataFrame:
        colours, count = Colours.of(experiment), len(experiment)
        usual = _usual_end(model, experiment)
        end = np.full(count, 60 * targets.end_min) if targets.end_min else usual
        end = np.maximum(end, colours.last)
        time = np.linspace(0, end, _STEPS + 1).T if targets.max_delta_e else end[:, None]
        answers = model.answer(experiment, Moments.of(time, colours.last[:, None]))
        final = answers[time.shape[1] - 1 :: time.shape[1]]
        now = colours.latest(np.arange(count), colours.last)[1]
        columns = {"time_s": colours.last, "delta_e": now, "end_s": end}
        columns |= {f"delta_e_at_end{end}": final[f"delta_e{end}"].to_numpy() for end in ENDS}
        columns |= {f"{name}_at_end": final[name].to_numpy() for name in "Lab" if name in final}
        if targets.max_delta_e:
            limit = np.full(count, -targets.max_delta_e)
            # The upper end of the band gets there first.
            for suffix, band in zip(ENDS, ("", "_high", "_low"), strict=True):
                curve = answers[f"delta_e{band}"].to_numpy().reshape(time.shape)
                columns[f"limit_time_s{suffix}"] = first_reaching(time, -curve, limit)
        flags = [
            ", ".join(filter(None, [names, "time" * bool(past and "time" not in names)]))
            for names, past in zip(final["outside"], end > 1.1 * usual, strict=True)
        ]
        return pd.DataFrame(columns | {"outside": flags})


def _samples(colours: Colours, time: Array, until: Array) -> Samples:
    """About the frames that have a `time`, knowing each piece's frames up to its `until`."""
    piece, frame = np.nonzero(np.isfinite(time))
    queries = Moments.of(time, until[:, None])
    seen = Moments(piece, queries.time, queries.time)
    return Samples(queries, colours.outputs(seen, colours.change(piece, frame), np.zeros(3)))


def _when_in(colours: Colours, share: Any) -> Array:
    """By piece, when this share of the photos is in.

    It is of the usual count in its condition, since its own would tell how fast the piece dries.
    """
    time = np.sort(colours.time)
    counts = pd.Series(np.isfinite(time).sum(axis=1))
    usual = counts.groupby(colours.experiment["condition"]).transform("median")
    frame = (np.minimum(np.ceil(share * usual), counts) - 1).clip(lower=0).to_numpy(int)
    return time[np.arange(len(time)), frame]


def _usual_end(model: Fitted, experiment: Experiment) -> Array:
    """The longest time in training, or sooner where the prior's reduced time runs out."""
    end, prior = np.full(len(experiment), model.horizon), prior_among(model.forecasters)
    return np.minimum(end, prior.reach(experiment)) if prior else end


TASK = Colour()
