"""The cookie paper's Tables 2 to 4 and its encoders, and the default against them.

python -m ml.readiness [PART...]

The labs are simulated and the avocados real. Errors are in seconds, and for the avocados in days.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import truncnorm

from drysim import ml
from drysim.ml.readiness.samples import PAPER_WINDOW_S, before_ready, in_window
from drysim.ml.readiness.task import AFTER, CUT, WHOLE_RUN, WINDOW
from drysim.ml.splits import outer_folds
from ml.study import avocados, lab, lab_folder, run_parts

TRIALS = {WHOLE_RUN: "whole", WINDOW: "window", AFTER: "after", CUT: "cut"}
PLAIN = ("clock", "linear", "prior")
PUBLISHED = "paper:window=last"
VIDEO = "video:window=last"
UNKNOWN = "default:start=unknown"
PAPER_UNKNOWN = "paper:start=unknown"
DAY = 86400
PAPER_CANDIDATES = (
    "",
    "learning_rate=0.001",
    "dropout=0.5",
    "learning_rate=0.01,dropout=0.3,weight_decay=1",
    "learning_rate=0.0003,dropout=0.2",
    "epochs=48,patience=16",
    "layers=2,batch_size=64,epoch_samples=1024",
    "common_scale=true",
    "common_scale=true,epochs=48,patience=16,dropout=0.3",
    "epochs=100,patience=100,learning_rate=0.0001,weight_decay=0",
)
AVOCADO_CANDIDATES = ("default", "default:components=0", "prior")


def evaluated(experiment, models, split="condition", **options):
    options = {"seeds": 3, "workers": 1} | options
    return ml.evaluate("readiness", experiment, models=models, split=split, **options)


def scores(result, trials=TRIALS, unit=1, against=()):
    """By trial and model; and with `against`, one model's MAE less another's in a trial."""
    table = result.scores[["mae", "mae_sd", "coverage", "width"]] / [unit, unit, 1, unit]
    found = {TRIALS[t]: table.loc[t].fillna(0).to_dict("index") for t in trials}
    for model, other, trial in against:
        gap = result.paired(model, other, trial)
        found[f"{model} less {other}, {TRIALS[trial]}"] = {k: v / unit for k, v in gap.items()}
    return found | {"cpu_s_a_fit": result.fits.groupby("model")["seconds"].mean().to_dict()}


def tuning():
    """The paper's model on another lab. The last candidate is the paper's own schedule."""
    models = [f"paper:window={w},{each}" for w in ("whole", "last") for each in PAPER_CANDIDATES]
    del models[len(PAPER_CANDIDATES) - 1]  # It is only for the window.
    return scores(evaluated(lab("dev-cookie"), models, folds=4, seeds=1), (WHOLE_RUN, WINDOW))


def _told_the_window(result):
    """The default's MAE if, like the published model, it knew that 0 to 120 s are left."""
    rows = result.rows.query("model == 'default' and trial == @WINDOW")
    middle, spread = rows["predicted"], (rows["high"] - rows["predicted"]) / 1.645
    ends = -middle / spread, (PAPER_WINDOW_S - middle) / spread
    return np.abs(truncnorm.median(*ends, middle, spread) - rows["truth"]).mean()


def table_2():
    result = evaluated(lab("cookie"), ["paper", PUBLISHED, VIDEO, "linear"])
    return scores(result, (WHOLE_RUN, WINDOW, AFTER))


def default():
    """On the folds of `table_2`. The time is for cached features and embeddings."""
    cookie, start = lab("cookie"), time.perf_counter()
    result = evaluated(cookie, ["default", *PLAIN])
    against = [("default", other, WHOLE_RUN) for other in PLAIN]
    return scores(result, (WHOLE_RUN, WINDOW, AFTER), against=against) | {
        "wall_s": time.perf_counter() - start,
        "window, default told of it": _told_the_window(result),
        "window, always its middle": np.abs(in_window(cookie).truth - PAPER_WINDOW_S / 2).mean(),
    }


def start_unknown():
    result = evaluated(lab("cookie"), [UNKNOWN, PAPER_UNKNOWN, "prior:start=unknown", "clock"])
    return scores(result, [CUT], against=[(UNKNOWN, PAPER_UNKNOWN, CUT)])


def table_3():
    """Seven frames are in `table_2`."""
    models = [f"{model},frames={frames}" for frames in (5, 3, 1) for model in (VIDEO, PUBLISHED)]
    return scores(evaluated(lab("cookie"), models), [WINDOW])


def table_4():
    """By the number of training groups. Seven are in `table_2`."""
    cookie, models = lab("cookie"), (VIDEO, PUBLISHED, "default", "clock")
    return {
        8 - out: scores(evaluated(cookie, models, groups_out=out), (WHOLE_RUN, WINDOW))
        for out in (2, 3, 4)
    }


def encoders():
    """ResNet-18 with a GRU is in `table_2`."""
    return scores(evaluated(lab("cookie"), ["resnet:window=last", "cnn:window=last"]), [WINDOW])


def fresh_batches():
    models = ["default", UNKNOWN, "clock"]
    return scores(evaluated(lab("cookie"), models, test=lab("fresh-cookie")))


def announcing():
    """On fresh batches: when `ready` first comes, less the true moment, and whether it stays."""
    cookie, fresh, found = lab("cookie"), lab("fresh-cookie"), {}
    for spec in ("default", UNKNOWN, "clock"):
        rows = ml.train("readiness", cookie, spec).predict(fresh).table
        ready = (rows["time_to_ready_s"] <= 0).to_numpy().reshape(fresh["frame_time"].shape)
        said = ready.any(axis=1)
        late = (fresh["frame_time"][0, ready.argmax(axis=1)] - fresh["ready_time"])[said]
        found[spec] = {
            "announced": said.mean(),
            "median_late": np.median(late) if said.any() else None,
            "mae": np.abs(late).mean() if said.any() else None,
            "taken_back": (np.diff(ready.astype(int)) < 0).any(axis=1).mean(),
        }
    return found


def never_ready():
    """Training batches are stopped when two thirds of the cookies are ready; the rest are blank."""
    cookie = lab("cookie")
    stop = np.quantile(cookie["ready_time"], 2 / 3)
    stopped = cookie.blind().until(stop)
    stopped = stopped.assign({"ready_time": cookie.data["ready_time"].where(lambda t: t <= stop)})
    models = ["default", "default:blank=unknown", "clock"]
    rows = evaluated(stopped, models, test=lab("fresh-cookie")).rows.query("trial == @WHOLE_RUN")
    error = (rows["predicted"] - rows["truth"]).groupby(rows["model"], observed=True)
    return error.agg(bias="mean", mae=lambda each: each.abs().mean()).to_dict("index")


def noise_floor():
    """Whole-run MAE of a regression that is told the lab's hidden draws, each batch left out."""
    cookie = lab("cookie")
    hidden = pd.read_csv(lab_folder("cookie") / "hidden.csv").set_index(["batch", "piece"])
    hidden = hidden.loc[list(zip(cookie["batch"], cookie["name"], strict=True))]
    hidden = hidden.apply(lambda values: np.log(values) if "factor" in values.name else values)
    visible = ["thickness_factor", "speed_factor", "temperature_offset_k"]
    inside = ["diffusivity_factor", "batch_diffusivity_factor", "moisture_offset_wb"]
    settings = [np.ones(len(cookie)), cookie["temperature"], cookie["fan_rpm"]]
    asked, found = before_ready(cookie), {}
    for name, columns in {"thickness and air": visible, "all": visible + inside}.items():
        terms, ready = np.column_stack([*settings, hidden[columns]]), np.empty(len(cookie))
        for batch in set(cookie["batch"]):
            out = cookie["batch"] == batch
            slopes = np.linalg.lstsq(terms[~out], np.log(cookie["ready_time"][~out]))[0]
            ready[out] = np.exp(terms[out] @ slopes)
        left = (ready[asked.queries.piece] - asked.queries.time).clip(0)
        found[name] = np.abs(left - asked.truth).mean()
    return found


def _other_food(name, model):
    against = [(model, other, WHOLE_RUN) for other in PLAIN]
    return scores(evaluated(lab(name), [model, *PLAIN]), (WHOLE_RUN, WINDOW), against=against)


def apple():
    return _other_food("apple", "default")


def peel():
    """Without its 21,600 embeddings."""
    return _other_food("peel", "default:components=0")


def _nested(split, folds):
    """`nested` is, in each outer fold, the candidate that did best within its training fruits."""
    fruits = avocados()
    result = evaluated(fruits, [*AVOCADO_CANDIDATES, *PLAIN], split, folds=folds)
    rows, parts, chosen = result.rows, [result.rows], []
    for number, fold in enumerate(outer_folds(fruits, split, folds)):
        inner = {"folds": 3} if split == "batch" else {}
        within = evaluated(fruits.take(fold.train), AVOCADO_CANDIDATES, split, seeds=1, **inner)
        chosen.append(within.table["mae"].idxmin())
        own = rows[(rows["fold"] == number) & (rows["model"] == chosen[-1])]
        parts.append(own.assign(model="nested"))
    result = replace(result, rows=pd.concat(parts, ignore_index=True))
    against = [(model, "clock", WHOLE_RUN) for model in ("nested", "default")]
    whole = result.rows.query("trial == @WHOLE_RUN")
    errors = (whole["predicted"] - whole["truth"]).abs() / DAY
    by_group = errors.groupby([whole["model"], whole["condition"]], observed=True).mean()
    return scores(result, (WHOLE_RUN, AFTER), DAY, against) | {
        "chosen": chosen,
        "photos": len(before_ready(fruits).queries),
        "by_group": by_group.unstack().to_dict("index"),
    }


def avocados_by_fruit():
    return _nested("batch", 6)


def avocados_by_group():
    return _nested("condition", None)


def avocados_paper():
    return scores(evaluated(avocados(), ["paper"], "batch", folds=6), (WHOLE_RUN, AFTER), DAY)


if __name__ == "__main__":
    parts = (tuning, table_2, default, start_unknown, table_3, table_4, encoders, fresh_batches)
    parts += (announcing, never_ready, noise_floor, apple, peel)
    parts += (avocados_by_fruit, avocados_by_group, avocados_paper)
    run_parts("readiness", {part.__name__: part for part in parts})
