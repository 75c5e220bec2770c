import subprocess
import sys

import msgspec
import numpy as np
import pytest

from dcod_core import InputError, Optics, Recipe, Region, Run, prepare, reconstruct
from dcod_core.simulate import simulate

OPTICS = Optics(wavelength_um=0.532, pixel_um=1.12, distance_um=200)


def hologram(seed=0, optics=OPTICS, **more):
    return prepare(simulate("red-cells", OPTICS, (64, 80), seed=seed).frame, optics, **more)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"wavelength_um": 500}, "wavelength of 500 µm"),
        ({"pixel_um": 0}, "pixel size"),
        ({"distance_um": -3}, "distance"),
        ({"distance_um": float("nan")}, "distance"),
        ({"medium_index": 0.5}, "medium index"),
        ({"source_distance_um": 0}, "source distance"),
    ],
)
def test_impossible_optics_are_refused_by_name(change, named):
    with pytest.raises(InputError, match=named):
        msgspec.structs.replace(OPTICS, **change)


def test_nothing_of_one_run_leaks_into_the_next():
    def result(of):
        return Run(of, Recipe(iterations=8)).finish().field

    first = hologram()
    before, expected = first.intensity.copy(), result(first)
    red = msgspec.structs.replace(OPTICS, wavelength_um=0.65)
    for other in (hologram(1), first.refocused(260), hologram(optics=red)):
        assert np.abs(result(other) - expected).max() > 0.05
    result(hologram(region=Region(8, 8, 40, 40)))
    np.testing.assert_array_equal(result(first), expected)
    np.testing.assert_array_equal(first.intensity, before)


def test_looking_at_a_run_does_not_change_it_and_stopping_keeps_the_picture():
    run = Run(hologram(), Recipe(iterations=10))
    previews = [run.result() for _ in run]
    assert [preview.stopped_early for preview in previews] == [True] * 9 + [False]
    assert [len(preview.misfits) for preview in previews] == list(range(1, 11))
    np.testing.assert_array_equal(previews[-1].field, Run(hologram(), Recipe(iterations=10)).finish().field)


def test_a_hologram_with_no_distance_is_focused_first():
    counts = simulate("red-cells", OPTICS, (192, 192)).frame.counts
    result = reconstruct(counts, OPTICS.refocused(None), method="backprop")
    assert result.optics.distance_um == pytest.approx(200, rel=0.03)


def test_requests_that_cannot_be_met_are_refused_before_any_work():
    with pytest.raises(InputError, match="no method called 'magic'"):
        Run(hologram(), Recipe(method="magic"))
    with pytest.raises(InputError, match="takes one hologram"):
        Run([hologram(), hologram()], Recipe(method="backprop"))
    with pytest.raises(InputError, match="40×40 and 80×64"):
        Run([hologram(), hologram(region=Region(8, 8, 40, 40))])


def test_the_core_and_the_hardware_import_without_torch_or_qt():
    program = (
        "import sys, dcod_core, dcod_core.raw, dcod_core.files.results, dcod_hardware.rig;"
        "print(*{'torch', 'PySide6', 'scipy'} & set(sys.modules), end='')"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b""
