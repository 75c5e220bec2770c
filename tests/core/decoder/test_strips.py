import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dcod_core.decoder import strips
from dcod_core.decoder.network import PlainDecoder, initial_parameters, split_layers
from dcod_core.decoder.strips import StripDecoder


def both_passes(decoder, code, slope):
    list(decoder.forward(code))
    output = decoder.output.detach().clone()
    list(decoder.backward(slope))
    return output, decoder.gradient


def test_the_network_has_the_published_number_of_parameters():
    assert len(initial_parameters(256, 2, torch.Generator())) == 398_338


def test_the_network_starts_as_published():
    layers = split_layers(initial_parameters(256, 2, torch.Generator().manual_seed(0)), 256, 2)
    assert len(layers) == 7
    for layer in layers:
        assert layer.weight.abs().max() == pytest.approx((6 / sum(layer.weight.shape)) ** 0.5, rel=0.02)
        assert (layer.scale == 1).all() and not layer.offset.any() and not layer.bias.any()


@settings(max_examples=12)
@given(
    rows=st.integers(1, 2),
    columns=st.integers(2, 3),
    outputs=st.integers(1, 2),
    dark=st.sampled_from([0, 3, 14, 20]),
    strip_values=st.sampled_from([1, 9_000, 2**19]),
    seed=st.integers(0, 100),
)
def test_strips_agree_with_autograd(rows, columns, outputs, dark, strip_values, seed):
    random, channels = torch.Generator().manual_seed(seed), 20
    parameters = initial_parameters(channels, outputs, random).double()
    code = torch.randn(rows, columns, channels, generator=random).double()
    slope = torch.randn(32 * rows, 32 * columns, outputs, generator=random).double()
    plain, quick = (kind(parameters, channels, outputs) for kind in (PlainDecoder, StripDecoder))
    healthy = parameters + 0.1 * torch.randn(len(parameters), generator=random)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strips, "_STRIP_VALUES", strip_values)
        # Other channels go dark at the second step, so nothing may be left over from the first.
        for _ in range(2):
            parameters.copy_(healthy)
            for layer in split_layers(parameters, channels, outputs)[:-1]:
                chosen = torch.randperm(channels, generator=random)[:dark]
                layer.bias[chosen[: dark // 3]] = -50
                layer.bias[chosen[dark // 3 :]] = layer.weight[:, chosen[dark // 3 :]] = 0
            torch.testing.assert_close(both_passes(quick, code, slope), both_passes(plain, code, slope))
