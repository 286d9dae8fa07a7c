"""Tables 1 and 2 of the colour paper on the simulated labs, and colour on the real avocados.

python -m ml.colour [cookie apple peel coverage avocados avocado-groups speed]
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from drysim import ml
from drysim.ml.colour.observations import LAB, Colours
from drysim.ml.colour.task import FIRST
from ml.study import avocados, lab, run_parts

TABLE = ("lstm", "tabular", "tabular-similar", "fused", "paper")
"""The rows of the paper's tables, in their order."""
OURS = ("default", "mean", "nearest", "prior")
FRUIT_FOLDS = 6


def scored(experiment: ml.Experiment, models: Sequence[str], **split: Any) -> dict[str, Any]:
    result = ml.evaluate("colour", experiment, models=models, workers=1, **{"seeds": 3} | split)
    scores = result.scores[["rmse", "rmse_sd", "mae", "coverage", "width"]]
    seconds = result.fits.groupby(["model", "seed"])["seconds"].sum().groupby("model").mean()
    return {
        "simulated": result.simulated,
        "folds": len(result.left_out),
        "trials": {trial: scores.loc[trial].to_dict("index") for trial in result.trials},
        "default_rmse_over": {m: rmse_ratio(result, m) for m in models if m != "default"},
        "processor_s_for_all_folds": seconds.to_dict(),
    }


def rmse_ratio(result: ml.Evaluation, other: str) -> list[float]:
    """The default's RMSE from the first photo over another's; then 95 % from resampling batches."""
    rows = result.rows[result.rows["trial"] == FIRST]
    squares = (rows["predicted"] - rows["truth"]) ** 2
    sums = squares.groupby([rows["model"], rows["batch"]], observed=True).sum()
    ours, theirs = sums["default"].to_numpy(), sums[other].to_numpy()
    drawn = np.random.default_rng(0).integers(len(ours), size=(4000, len(ours)))
    ends = np.percentile(ours[drawn].sum(axis=1) / theirs[drawn].sum(axis=1), [2.5, 97.5])
    return np.sqrt([ours.sum() / theirs.sum(), *ends]).tolist()


def scatter(experiment: ml.Experiment) -> float:
    """An estimate of the least RMSE from the first photo: how far pieces of one condition differ at
    each frame, less what a line in their first colour and area explains."""
    colours = Colours.of(experiment)
    conditions = pd.get_dummies(experiment["condition"]).to_numpy(float)
    known = np.hstack([conditions, np.log(colours.at_first(["area_px"])), colours.at_first(LAB)])
    variances, counts = [], []
    for frame in experiment["delta_e"].T[1:]:
        rows = np.isfinite(frame)
        slopes, _, rank, _ = np.linalg.lstsq(known[rows], frame[rows])
        if rows.sum() > 2 * rank:
            variances.append(
                np.sum((frame[rows] - known[rows] @ slopes) ** 2) / (rows.sum() - rank)
            )
            counts.append(rows.sum())
    return float(np.sqrt(np.average(variances, weights=counts)))


def conditions_left_out(name: str, models: Sequence[str]) -> dict[str, Any]:
    experiment = lab(name)
    return scored(experiment, models, split="condition") | {"scatter": scatter(experiment)}


def coverage() -> dict[str, Any]:
    """Of the default's 90 % bands on 30 fresh batches, by trial and output."""
    found = {}
    for name in ("cookie", "apple", "peel"):
        known, fresh, shares = lab(name), lab(f"fresh-{name}"), []
        for seed in range(3):
            model = ml.train("colour", known, seed=seed)
            for trial, samples in model.task.trials(fresh).items():
                answers = model.answer(fresh, samples.queries)
                truths = samples.truth.reshape(len(answers), -1).T
                for output, truth in zip(model.task.outputs, truths, strict=False):
                    low, high = (answers[output.name + end] for end in ("_low", "_high"))
                    shares.append((trial, output.name, ((low <= truth) & (truth <= high)).mean()))
        means = pd.DataFrame(shares).groupby([0, 1], sort=False)[2].mean()
        found[name] = {trial: means[trial].to_dict() for trial in means.index.unique(0)}
    return found


def cubic_by_group(experiment: ml.Experiment) -> float:
    """The RMSE of a cubic in time for each group, with one fruit left out, over every photo."""
    days, change, errors = experiment["frame_time"] / 86400, experiment["delta_e"], []
    for fruit, group in enumerate(experiment["condition"]):
        others = (experiment["condition"] == group) & (np.arange(len(experiment)) != fruit)
        known = np.isfinite(days) & others[:, None]
        errors.append(np.polyval(np.polyfit(days[known], change[known], 3), days[fruit]))
    return float(np.sqrt(np.nanmean((errors - change) ** 2)))


def by_fruit() -> dict[str, Any]:
    """Every group is in training, so the choice of similar conditions changes nothing."""
    models = (*OURS, "default:looks=false", "lstm", "tabular", "paper")
    fruits = avocados()
    return scored(fruits, models, folds=FRUIT_FOLDS) | {"cubic_by_group": cubic_by_group(fruits)}


def processor_ms(job: Callable[[], object], repeats: int) -> float:
    job()
    started = time.process_time()
    for _ in range(repeats):
        job()
    return 1000 * (time.process_time() - started) / repeats


def speed() -> dict[str, float]:
    """Processor time of the default, with the photos already measured."""
    cookies, peel = lab("cookie"), lab("peel")
    model, three = ml.train("colour", cookies), cookies.take([0, 1, 2])
    long = ml.Experiment(three.data.isel(frame=np.arange(5000) * 73 // 5000))
    return {
        "train_72_pieces_ms": processor_ms(partial(ml.train, "colour", cookies), 2),
        "train_864_pieces_ms": processor_ms(partial(ml.train, "colour", peel), 1),
        "outlook_3_pieces_73_frames_ms": processor_ms(partial(model.outlook, three), 30),
        "outlook_3_pieces_5000_frames_ms": processor_ms(partial(model.outlook, long), 30),
    }


if __name__ == "__main__":
    compared = (*TABLE, "paper:area=true", *OURS)
    run_parts(
        "colour",
        {
            "cookie": partial(conditions_left_out, "cookie", compared),
            "apple": partial(conditions_left_out, "apple", compared),
            "peel": lambda: scored(lab("peel"), (*OURS, "default:cfd=false"), split="condition"),
            "coverage": coverage,
            "avocados": by_fruit,
            "avocado-groups": lambda: scored(avocados(), (*OURS, *TABLE), split="condition"),
            "speed": speed,
        },
    )
