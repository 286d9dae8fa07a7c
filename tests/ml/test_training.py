import numpy as np
import pytest

from drysim import InputError
from drysim.ml.forecaster import Context

torch = pytest.importorskip("torch")
training = pytest.importorskip("drysim.ml.networks")


def line(seed, slope=2.0):
    x = np.random.default_rng(seed).normal(size=(64, 1))
    return training.Dataset({"x": x, "y": slope * x + 1})


def loss(network, batch):
    return (network(batch["x"]) - batch["y"]).square().mean()


def build():
    return torch.nn.Sequential(torch.nn.Dropout(1e-3), torch.nn.Linear(1, 1))


def fit(context, held_out=None, **options):
    usual = {"epochs": 30, "batch_size": 16, "learning_rate": 0.1}
    chosen = training.NetworkOptions(**usual | options)
    return training.fit_network(build, loss, line(0), held_out or line(1), chosen, context)


def test_a_line_is_recovered_and_the_seed_fixes_the_result():
    weights = fit(Context(), weight_decay=0)
    assert (weights["1.weight"].item(), weights["1.bias"].item()) == pytest.approx((2, 1), abs=0.03)
    assert (
        fit(Context(seed=1), epochs=2) == fit(Context(seed=1), epochs=2) != fit(Context(), epochs=2)
    )


def test_training_stops_when_held_out_data_disagree():
    steps = []
    weights = fit(Context(progress=steps.append), line(1, slope=-9), patience=3)
    assert len(steps) == 3 and abs(weights["1.weight"].item()) < 1


def test_an_interrupted_training_ends_as_if_it_had_not_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("drysim.training_loop._SECONDS_BETWEEN_CHECKPOINTS", 0)

    def interrupt(step):
        if step.done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(Context(progress=interrupt, checkpoint=tmp_path), epochs=8)
    steps = []
    resumed = fit(Context(progress=steps.append, checkpoint=tmp_path), epochs=8)
    assert [step.done for step in steps] == [5, 6, 7, 8]
    assert resumed == fit(Context(), epochs=8)


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="no device 'cuda:99'"):
        fit(Context(device="cuda:99"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_learns_the_same_line():
    assert fit(Context(device="cuda"))["1.weight"].item() == pytest.approx(2, abs=0.05)
