"""The Numba loops give torch's values and gradients."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("sb3_contrib")

from multiwoz_agents.learning import fast_ops  # noqa: E402
from multiwoz_agents.learning.kernels import FORCED_ON, FREE  # noqa: E402


def assert_same_as_in_float64(function, *inputs):
    """Torch's own operations run on float64, which the loops don't take."""
    results = []
    for dtype in (torch.float32, torch.float64):
        leaves = [tensor.to(dtype).detach().requires_grad_() for tensor in inputs]
        value = function(*leaves)
        weights = torch.linspace(-1, 2, value.numel(), dtype=dtype).view_as(value)
        results.append([value, *torch.autograd.grad((value * weights).sum(), leaves)])
    for quick, exact in zip(*results, strict=True):
        torch.testing.assert_close(quick.double(), exact, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("share", [0.0, 0.002, 0.05, 1.0])
@pytest.mark.parametrize("bias_shape", [(13,), (130, 13)])
def test_a_product_holds_for_any_values_and_any_share_of_zeros(share, bias_shape):
    torch.manual_seed(0)
    rows = torch.randn(130, 61) * (torch.rand(130, 61) < share)
    assert (fast_ops.SparseInputs(rows)._entries is None) == (share == 1)
    assert_same_as_in_float64(
        lambda weight, bias: fast_ops.SparseInputs(rows.to(bias.dtype)).times(weight.T, bias),
        torch.randn(13, 61),
        torch.randn(bias_shape),
    )


def test_shared_weights_are_spread_and_their_gradients_summed():
    torch.manual_seed(0)
    ties = torch.randint(17, (21, 9), dtype=torch.int16)
    assert_same_as_in_float64(lambda weights: fast_ops.spread(weights, ties), torch.randn(17))


@pytest.mark.parametrize("scale", [0.0, 0.01, 3.0, 1000.0])
def test_the_log_likelihood_holds_for_small_and_extreme_logits(scale):
    torch.manual_seed(0)
    acts = torch.randint(2, (9, 208))
    masks = torch.tensor([FREE, FREE, FORCED_ON, 1], dtype=torch.int16)[torch.randint(4, (9, 208))]
    assert_same_as_in_float64(
        lambda logits: fast_ops.log_likelihood(logits, logits.detach().sigmoid(), acts, masks),
        scale * torch.randn(9, 208),
    )


def test_acts_are_drawn_independently_at_their_own_rates():
    torch.manual_seed(0)
    probs = torch.linspace(0, 1, 208).expand(40_000, 208)
    acts = fast_ops.sample(probs, torch.full(probs.shape, FREE, dtype=torch.int16)).numpy()
    assert not acts[:, 0].any() and acts[:, -1].all()
    np.testing.assert_allclose(acts.mean(0), probs[0], atol=0.012)
    assert np.abs(np.corrcoef(acts[:, 1:-1].T) - np.eye(206)).max() < 0.03
