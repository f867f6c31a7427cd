import copy

import pytest

torch = pytest.importorskip("torch")

from earwitness.backends import products  # noqa: E402


@pytest.fixture
def networks(monkeypatch):
    """A network, and a copy whose products go through oneDNN on any processor that can run it."""
    if not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch lacks oneDNN.")
    monkeypatch.setattr(products, "suits_onednn", lambda: True)
    torch.manual_seed(0)
    layers = [torch.nn.Conv1d(6, 8, 1), torch.nn.Conv1d(8, 8, 3), torch.nn.Linear(18, 5, bias=False)]
    plain = torch.nn.Sequential(*layers, torch.nn.Linear(5, 4))
    fast = copy.deepcopy(plain)
    products.speed_up(fast)
    return plain, fast


def test_the_products_go_through_onednn_and_give_the_same_values(networks):
    plain, fast = networks
    values = torch.randn(2, 6, 20)
    with torch.inference_mode():
        with torch.profiler.profile() as profile:
            found = fast(values)
        torch.testing.assert_close(found, plain(values))
    assert sum(event.name == "mkldnn::_linear_pointwise" for event in profile.events()) == 3


def test_such_a_network_can_still_be_trained_and_saved(networks):
    values = torch.randn(2, 6, 20)
    for network in networks:
        network(values).sum().backward()
        torch.optim.SGD(network.parameters(), lr=0.1).step()
    plain, fast = networks
    torch.testing.assert_close(fast.state_dict(), plain.state_dict())
    with torch.inference_mode():
        torch.testing.assert_close(fast(values), plain(values))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_without_its_instructions_gives_the_rounded_exact_product(dtype, monkeypatch):
    monkeypatch.setattr(products, "_is_emulated", lambda asked: asked == dtype)
    torch.manual_seed(0)
    values, weight, bias = torch.randn(5, 64).to(dtype), torch.randn(8, 64).to(dtype), torch.randn(8).to(dtype)
    exact = torch.nn.functional.linear(values.double(), weight.double(), bias.double())
    torch.testing.assert_close(products.multiply(values, weight, bias), exact.to(dtype))
