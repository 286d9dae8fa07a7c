"""A slip in a call gets one error that says what to do."""

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, ml
from drysim.ml.experiment.dataset import build_dataset


@pytest.fixture(scope="module")
def lab():
    pieces = {"batch": list("abcd"), "name": "1", "condition": list("xxyy")}
    pieces |= {"temperature": [323, 323, 343, 343], "ready_time": [900, 900, 400, 400]}
    return ml.Experiment(build_dataset(pd.DataFrame(pieces)), "lab", settings=("temperature",))


@pytest.fixture(scope="module")
def model(lab):
    return ml.train("readiness", lab, "clock")


def test_queries_may_be_plain_lists(model, lab):
    answers = model.answer(lab, ml.Moments([0, 3], [100, 100], [100, 100]))
    assert answers["time_to_ready_s"].tolist() == [800, 300]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, lab: model.answer(lab, ml.Moments([4], [0], [0])), "from 0 to 3"),
        (lambda model, lab: model.answer(lab, ml.Moments([0], [np.nan], [0])), "finite"),
        (lambda model, lab: model.answer(lab, ml.Moments([0], [0, 1], [0])), "one length"),
        (lambda model, lab: model.predict(lab, level=90), "from 0.5 to 0.99"),
        (lambda model, lab: model.predict(lab, until_s=np.nan), "Give one time"),
        (lambda model, lab: model.outlook(lab, end_min=5), "No readiness model takes end_min"),
        (lambda model, lab: ml.predict(lab, model), "The model must be"),
        (lambda model, lab: ml.save_model("a.safetensors", model), "must be a Model"),
        (lambda model, lab: ml.train("readiness", lab, seed=1.5), "whole number"),
        (lambda model, lab: ml.train("readiness", lab, "clok"), "Did you mean 'clock'"),
        (lambda model, lab: ml.evaluate("readiness", lab, folds=2.5), "whole number"),
        (lambda model, lab: lab.take([7]), "indices under 4"),
        (lambda model, lab: lab.until([1, 2]), "one for each of the 4"),
    ],
)
def test_a_slip_is_refused(model, lab, call, message):
    with pytest.raises(InputError, match=message):
        call(model, lab)
