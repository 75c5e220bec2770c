import dataclasses
import importlib.util
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xmlschema
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from dcod_core import Frame, InputError, Optics, Recipe, Reconstruction, Region
from dcod_core.files import atomic, ome
from dcod_core.files.frames import Label, write_frames
from dcod_core.files.images import open_images, read_frame
from dcod_core.files.results import ResultRecord, is_result, read_result, write_result
from dcod_core.frame import Origin
from dcod_core.hologram import Provenance
from tests.core.files.samples import OPTICS, hologram_counts, noise, result_of

POINT_SOURCE = Optics(wavelength_um=0.5, pixel_um=2, distance_um=5000, source_distance_um=20000)
AWKWARD_TEXT = '<b>&amp; "x" ]]> {images} =1+1 \x00\x1b\uffff 細胞'


def _result(**fields):
    planes = {"amplitude": noise(dtype=np.float32), "phase_rad": noise(dtype=np.float32, seed=1)}
    return Reconstruction(**{**planes, "optics": POINT_SOURCE, "recipe": Recipe(), **fields})


@pytest.fixture(scope="module")
def schema():
    folder = Path(importlib.util.find_spec("ome_types").origin).parent
    return xmlschema.XMLSchema(folder / "ome-2016-06.xsd", allow="local")


def test_the_record_holds_every_field_of_a_reconstruction():
    fields = {field.name for field in dataclasses.fields(Reconstruction)}
    assert fields - set(ResultRecord.__struct_fields__) == {"amplitude", "phase_rad", "origin"}


@given(
    planes=arrays.arrays(np.float32, st.tuples(st.just(2), st.integers(1, 7), st.integers(1, 7))),
    misfits=st.lists(st.floats(allow_nan=False), max_size=5).map(tuple),
    warnings=st.lists(st.text() | st.just(AWKWARD_TEXT), max_size=2).map(tuple),
    seed=st.integers(0, 2**63 - 1),
    stopped_early=st.booleans(),
)
def test_a_result_comes_back_bit_for_bit(tmp_path_factory, planes, misfits, warnings, seed, stopped_early):
    folder = tmp_path_factory.mktemp("result")
    origin = Origin(path=str(folder / "a & <b>" / "細胞.tif"), page=3, sha256="ab")
    fields = {
        "misfits": misfits,
        "warnings": warnings,
        "recipe": Recipe(seed=seed),
        "stopped_early": stopped_early,
    }
    fields |= {"inputs": (Provenance(capture=origin, region=Region(1, 2, 3, 4)),), "started_from": origin}
    written = write_result(_result(amplitude=planes[0], phase_rad=planes[1], **fields), folder / "a.ome.tif")
    read = read_result(folder / "a.ome.tif")
    assert np.stack([read.amplitude, read.phase_rad]).tobytes() == planes.tobytes()
    assert {name: getattr(read, name) for name in fields} == fields
    assert (read.optics, read.origin) == (POINT_SOURCE, written.origin)


@pytest.mark.parametrize("span", [(-1.5, 7.25), (0, 0.1)])
def test_another_reader_gets_the_values_and_the_scale(tmp_path, span):
    result = _result(phase_rad=np.linspace(*span, 37 * 53, dtype=np.float32).reshape(37, 53))
    write_result(result, tmp_path / "a.ome.tif")
    with Image.open(tmp_path / "a.ome.tif") as picture:
        assert (picture.tag_v2[282], picture.tag_v2[283], picture.tag_v2[296]) == (6250, 6250, 3)  # per cm
        picture.seek(1)
        np.testing.assert_array_equal(np.array(picture), result.phase_rad, strict=True)


def test_a_result_is_valid_ome_with_its_scale_and_channel_names(tmp_path, schema):
    write_result(_result(warnings=(AWKWARD_TEXT,)), tmp_path / "a.ome.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert (tiff.series[0].axes, tiff.series[0].dtype) == ("CYX", np.float32)
        pixels = schema.to_dict(tiff.ome_metadata)["Image"][0]["Pixels"]
    assert (pixels["@PhysicalSizeX"], pixels["@PhysicalSizeY"], pixels["@PhysicalSizeXUnit"]) == (
        1.6,
        1.6,
        "µm",
    )
    assert [channel["@Name"] for channel in pixels["Channel"]] == ["Amplitude", "Phase (rad)"]


@pytest.mark.parametrize("counts", [noise(), noise((20, 30, 3), np.uint8), noise(dtype=np.int64)])
def test_a_capture_is_valid_ome(tmp_path, schema, counts):
    write_frames([Frame(counts=counts)] * 2, tmp_path / "a.ome.tif", OPTICS, label=Label(name=AWKWARD_TEXT))
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        pixels = schema.to_dict(tiff.ome_metadata)["Image"][0]["Pixels"]
    assert (pixels["@SizeT"], pixels["@PhysicalSizeX"]) == (2, 1.12)
    np.testing.assert_array_equal(read_frame(tmp_path / "a.ome.tif", 1).counts, counts)


def test_an_input_is_never_replaced_by_its_result(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", hologram_counts())
    (tmp_path / "link.tif").symlink_to("a.tif")
    result = result_of(read_frame(tmp_path / "link.tif"))
    for name in ("a.tif", "link.tif"):
        with pytest.raises(InputError, match="is an input"):
            write_result(result, tmp_path / name, overwrite=True)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), hologram_counts())


def test_no_capture_is_replaced_by_a_result(tmp_path):
    write_frames([Frame(counts=noise())], tmp_path / "a.tif", OPTICS)
    with pytest.raises(InputError, match="is a capture"):
        write_result(_result(), tmp_path / "a.tif", overwrite=True)


def test_an_export_is_replaced_only_when_asked(tmp_path):
    write_result(_result(), tmp_path / "a.tif")
    with pytest.raises(atomic.ExistsError):
        write_result(_result(), tmp_path / "a.tif")
    write_result(_result(stopped_early=True), tmp_path / "a.tif", overwrite=True)
    assert read_result(tmp_path / "a.tif").stopped_early


def test_inputs_are_found_whether_they_move_with_the_result_or_stay(tmp_path):
    (old := tmp_path / "old").mkdir()
    tifffile.imwrite(old / "a.tif", hologram_counts())
    write_result(result_of(read_frame(old / "a.tif")), old / "result.tif")
    shutil.copytree(old, tmp_path / "new")
    shutil.copy(old / "result.tif", tmp_path)
    assert read_result(tmp_path / "new/result.tif").inputs[0].capture.path == str(tmp_path / "new/a.tif")
    assert read_result(tmp_path / "result.tif").inputs[0].capture.path == str(old / "a.tif")


def test_results_and_holograms_are_not_taken_for_each_other(tmp_path):
    write_result(_result(), tmp_path / "result.tif")
    tifffile.imwrite(tmp_path / "a.tif", noise())
    np.save(tmp_path / "a.npy", noise())
    assert [is_result(tmp_path / name) for name in ("result.tif", "a.tif", "a.npy", ".")] == [
        True,
        *[False] * 3,
    ]
    with pytest.raises(InputError, match="is a finished result"):
        open_images(tmp_path / "result.tif")
    with pytest.raises(InputError, match="is not a result"):
        read_result(tmp_path / "a.tif")


@pytest.mark.parametrize("lost_bytes", [20, 2000, 9000])
def test_our_own_files_do_not_open_without_their_description(tmp_path, lost_bytes):
    write_result(_result(), tmp_path / "result.tif")
    write_frames([Frame(counts=noise((90, 90)), bayer="BGGR")], tmp_path / "capture.tif", OPTICS)
    for path, read in ((tmp_path / "result.tif", read_result), (tmp_path / "capture.tif", read_frame)):
        os.truncate(path, path.stat().st_size - lost_bytes)
        with pytest.raises(InputError, match="cut off"):
            read(path)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ome, "FORMAT", ome.FORMAT + 1)
        write_result(_result(), tmp_path / "a.tif")
    with pytest.raises(InputError, match="update dcod"):
        read_result(tmp_path / "a.tif")
