"""The peel paper's Table 9 and ablations, and the default against them. The labs are simulated.

python -m ml.moisture [PART...]
"""

import numpy as np
import pandas as pd

from drysim import ml
from drysim.ml.moisture.samples import weighed
from ml.study import DATA, lab, lab_folder, run_parts
from tests.support.measured_experiments import drying_curves

NETWORKS = ("rnn", "gru", "lstm", "bilstm", "paper")
PLAIN = ("page", "prior", "boosting")
CANDIDATES = (
    "epochs=12,learning_rate=0.003,weight_decay=0.01",
    "epochs=12,learning_rate=0.01,weight_decay=0.5",
    "epochs=24,learning_rate=0.01,weight_decay=0.01",
    "epochs=24,learning_rate=0.01,weight_decay=0.5",
)
WINDOWS = ["default", "default:window=4", "paper:window=2", "paper"]
TREE_CANDIDATES = [f"learning_rate={r},leaves={n}" for r in (0.04, 0.1) for n in (8, 31)]


def scores(experiment, models, **options):
    found = ml.evaluate("moisture", experiment, models=models, **{"seeds": 3} | options).summary()
    found["default_less"] = {m: gap for m, gap in found["default_less"].items() if m in PLAIN}
    return {key: found[key] for key in ("models", "default_less", "other_trials") if found[key]}


def papers_batches():
    """The six batches of 72 pieces at 45 C."""
    peel = lab("peel")
    return peel.select(condition=peel["condition"][0])


def tuning():
    """Four settings for each learned model, on another lab, and then other windows."""
    dev = lab("dev-peel")
    unseen = np.isin(dev["batch"], ["c1r05", "c1r06", "c2r01", "c6r01"])
    models = [f"{name}:window=4,{each}" for name in NETWORKS for each in CANDIDATES]
    models += [f"default:window=4,patience=6,{each}" for each in CANDIDATES]
    models += [f"boosting:{each}" for each in TREE_CANDIDATES]
    models += WINDOWS
    found = scores(dev.take(~unseen), models, test=dev.take(unseen), seeds=1, inner_folds=2)
    return {model: row["mae"] for model, row in found["models"].items()}


def conditions_out():
    return scores(lab("peel"), ("default", "paper", *PLAIN), split="condition")


def batches_out():
    return scores(lab("peel"), ("default", *PLAIN))


def table_9():
    """Two of the six batches are left out at a time, as the paper leaves out 30 %. Its
    networks all get one window."""
    both = [f"{name}:window=4{end}" for name in NETWORKS for end in (",region=false", "")]
    return scores(papers_batches(), ["default", *both, *PLAIN], folds=3)


def what_each_adds():
    """To be read beside the default of `table_9`."""
    models = [f"default:{each}" for each in ("cfd=false", "photos=false", "prior=none")]
    return scores(papers_batches(), [*models, "prior:air=set", "prior:air=local"], folds=3)


def one_batch():
    return scores(papers_batches(), ["default", "prior"], folds=3, train_groups=1)


def fresh_batches():
    return scores(lab("peel"), ["default", "prior"], test=lab("fresh-peel"))


def architecture():
    """The paper's Tables 3 to 5, on the first four batches against the last two."""
    batches = papers_batches()
    unseen = np.isin(batches["batch"], np.unique(batches["batch"])[-2:])
    changes = [f"units={units}" for units in (16, 24, 40, 48)]
    changes += [f"order={order}" for order in (2, 4, 5)]
    changes += [f"heads={heads},head_size={size}" for heads, size in ((2, 16), (4, 16), (8, 4))]
    models = ["paper:window=4", *(f"paper:window=4,{change}" for change in changes)]
    return scores(batches.take(~unseen), models, test=batches.take(unseen))["models"]


def noise_floor():
    """The weighings' own error, and the default's when it has two and a half times the data."""
    peel = lab("peel")
    asked = weighed(peel)
    truth = pd.read_csv(lab_folder("peel") / "truth.csv").set_index(["batch", "piece", "time_min"])
    rows = [*(peel[key][asked.queries.piece] for key in ("batch", "name")), asked.queries.time / 60]
    exact = truth["moisture_ratio"].loc[pd.MultiIndex.from_arrays(rows)].to_numpy()
    longer = "default:epochs=36"
    ample = scores(lab("fresh-peel"), [longer], test=peel, seeds=1)["models"][longer]
    return {"weighing_mae": np.abs(exact - asked.truth).mean(), "trained_on_30_batches": ample}


def real_curves():
    models = ("default", "prior", "page")
    return {
        name: scores(curves, models, split="condition", workers=1)["models"]
        for name, curves in drying_curves(DATA).items()
    }


if __name__ == "__main__":
    parts = (tuning, conditions_out, batches_out, table_9, what_each_adds, one_batch)
    parts += (fresh_batches, architecture, noise_floor, real_curves)
    run_parts("moisture", {part.__name__: part for part in parts})
