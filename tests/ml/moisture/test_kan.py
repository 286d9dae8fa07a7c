import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.special import expit

torch = pytest.importorskip("torch")
KanLayer = pytest.importorskip("drysim.ml.moisture.kan").KanLayer


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 1e-12)])
def test_the_layer_is_a_sum_of_scipys_splines(order, dtype, tolerance):
    torch.manual_seed(order)
    layer = KanLayer(19, 32, order).to(dtype)
    x = torch.cat([torch.rand(500, 19) * 6 - 3, torch.linspace(-3, 3, 6)[:, None].expand(6, 19)])
    x, knots = x.to(dtype), np.arange(-order, 6 + order) * 1.2 - 3
    plain, weights = (
        x.double().numpy(),
        {k: v.double().numpy() for k, v in layer.state_dict().items()},
    )
    expected = (plain * expit(plain)) @ weights["base.weight"].T + weights["base.bias"]
    for column in range(19):
        expected += BSpline(knots, weights["splines"][:, column].T, order)(plain[:, column])
    assert np.abs(layer(x).detach().numpy() - expected).max() < tolerance


def test_gradients_agree_with_finite_differences():
    torch.manual_seed(0)
    x = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(KanLayer(3, 2).double(), x)


def test_past_its_grid_the_layer_is_finite_and_not_flat():
    output = KanLayer(1, 4)(torch.tensor([[3.0], [3.0001], [8.0], [-1e6]])).detach()
    assert output.isfinite().all()
    assert (output[1] - output[0]).abs().max() < 1e-3 < (output[2] - output[0]).abs().max()
