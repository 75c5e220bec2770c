"""The path that a GPU takes, on samples that send the fit different ways."""

import numpy as np
import pytest
import torch

from dcod_core import Recipe, Run
from dcod_core.reproduce.indices import field_error
from dcod_core.solver import grids
from tests.core.solver.other_device import DEVICE, OtherDevice
from tests.core.solver.samples import OPTICS, holes_in, hologram_of, lines, simulated

SAMPLES = {
    "drift": lambda: simulated("phase-bars", (96, 192))[0].refocused(254),
    "false lens": lambda: simulated("thick-cell", (128, 128), OPTICS.refocused(520))[0],
    "grating": lambda: hologram_of(1 - 0.9 * lines(7.1)),
    "negative target": lambda: holes_in(0.1)[0],
    "heights": lambda: [simulated("cells", (96, 96), OPTICS.refocused(um))[0] for um in (200, 260)],
}


def test_the_stand_in_refuses_what_a_gpu_would():
    with OtherDevice():
        remote = torch.ones(2, device=DEVICE) * torch.tensor(2.0)
        with pytest.raises(AssertionError, match="mixes two devices"):
            remote + torch.ones(2)
        with pytest.raises(AssertionError, match="NumPy"):
            np.asarray(remote)
        assert np.asarray(remote.cpu()).tolist() == [2, 2]


@pytest.mark.parametrize("sample", SAMPLES)
def test_another_device_gives_the_same_picture(sample, monkeypatch):
    holograms = SAMPLES[sample]()
    on_cpu = Run(holograms, Recipe(device="cpu")).finish()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(grids, "_doubling", grids._doubling.__wrapped__)  # its cache may serve a real GPU
    with OtherDevice() as device:
        first = Run(holograms, Recipe(device="cuda")).finish()
        refined = Run(holograms, Recipe(device="cuda", iterations=6), start=first).finish()
    assert device.remote_calls > 1000
    assert field_error(first.field, on_cpu.field) < 0.05
    assert np.isfinite(refined.field).all()
