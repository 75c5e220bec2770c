import itertools

import numpy as np
import pytest
import tifffile
import torch

from dcod_core import Frame, InputError, Recipe, Region, Run
from dcod_core.files.experiment import Experiment
from dcod_core.files.results import read_result, write_result
from dcod_core.files.sources import Loader, Page, Reading
from dcod_core.files.stated import StatedOptics
from dcod_core.remake import are_identical, remake
from dcod_core.simulate import simulate
from tests.core.files.samples import BACKPROP, OPTICS, hologram_counts, result_of

FAST = Recipe(iterations=12, device="cpu")


def _hologram(path, page=0, distance_um=None, optics=OPTICS, **told):
    with Loader(Reading(optics=StatedOptics.of(optics), **told)) as loader:
        return loader.hologram(Page(path, page), distance_um)


@pytest.fixture
def stack(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([hologram_counts(seed) + 64 for seed in range(2)]))
    return tmp_path / "stack.tif"


def _is_remade(result, path):
    write_result(result, path)
    return are_identical(remake(path), read_result(path))


@pytest.mark.parametrize(
    "recipe",
    [
        BACKPROP,
        FAST,
        Recipe(method="twist", iterations=5),
        Recipe(method="dcod", iterations=4, channels=8, seed=7, device="cpu"),
        Recipe(method="physennet", iterations=4, channels=8, seed=7, device="cpu"),
    ],
    ids=lambda recipe: recipe.method,
)
def test_a_result_is_made_again_from_its_file_alone(tmp_path, stack, recipe):
    blanks = np.random.default_rng(0).poisson(2000, (5, 64, 80)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "blanks.tif", blanks)
    told = {"bayer": "GRBG", "black_level": 64, "white_level": 3900, "region": Region(3, 5, 60, 48)}
    hologram = _hologram(stack, page=1, background=tmp_path / "blanks.tif", **told)
    assert _is_remade(Run(hologram, recipe).finish(), tmp_path / "result.tif")


@pytest.mark.parametrize("method", ["fast", "multiheight"])
def test_several_heights_are_made_again(tmp_path, method):
    holograms = []
    for distance_um in (150, 190):
        np.save(tmp_path / f"{distance_um}.npy", hologram_counts(optics=OPTICS.refocused(distance_um)))
        holograms.append(_hologram(tmp_path / f"{distance_um}.npy", distance_um=distance_um))
    assert _is_remade(Run(holograms, Recipe(method=method, iterations=6)).finish(), tmp_path / "result.tif")


def test_a_stopped_run_and_its_refinement_are_made_again(tmp_path, stack):
    run = Run(_hologram(stack), Recipe(iterations=200, device="cpu"))
    list(itertools.islice(run, 2))
    assert run.result().stopped_early
    assert _is_remade(run.result(), tmp_path / "stopped.tif")
    refined = Run(_hologram(stack), FAST, start=read_result(tmp_path / "stopped.tif")).finish()
    assert _is_remade(refined, tmp_path / "refined.tif")


def test_a_result_of_another_number_of_threads_is_made_again(tmp_path, stack):
    usual = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        result = Run(
            _hologram(stack), Recipe(method="dcod", iterations=3, channels=16, device="cpu")
        ).finish()
        torch.set_num_threads(1)
        assert _is_remade(result, tmp_path / "result.tif")
        assert (read_result(tmp_path / "result.tif").threads, torch.get_num_threads()) == (2, 1)
    finally:
        torch.set_num_threads(usual)


def test_a_run_that_focused_itself_is_made_again_without_a_search(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", simulate("discs", OPTICS, (160, 160)).frame.counts)
    result = Run(_hologram(tmp_path / "a.npy", optics=OPTICS.refocused(None)), BACKPROP).finish()
    monkeypatch.delattr("dcod_core.focus.find_focus")
    assert _is_remade(result, tmp_path / "result.tif")


def test_an_input_that_has_moved_or_changed_is_noticed(tmp_path, stack):
    result = write_result(Run(_hologram(stack), BACKPROP).finish(), tmp_path / "result.tif")
    (tmp_path / "archive/2024").mkdir(parents=True)
    stack.rename(tmp_path / "archive/2024/stack.tif")
    with pytest.raises(InputError, match=r"stack\.tif, which is not there"):
        remake(result)
    tifffile.imwrite(stack, hologram_counts(seed=5))
    with pytest.raises(InputError, match=r"stack\.tif has changed"):
        remake(result)
    assert are_identical(remake(result, folders=[tmp_path / "archive"]), result)


def test_a_deleted_capture_is_still_found(tmp_path):
    experiment = Experiment(tmp_path / "experiment", create=True)
    experiment.add_capture(Frame(counts=hologram_counts()), OPTICS)
    result = write_result(result_of(experiment.frame(1)), tmp_path / "export.tif")
    experiment.delete(1)
    assert are_identical(remake(tmp_path / "export.tif"), result)


def test_a_result_of_a_bare_array_says_why_it_cannot_be_made_again():
    with pytest.raises(InputError, match="from an array"):
        remake(result_of())
