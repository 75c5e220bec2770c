"""A damaged file gives pixels or an InputError, and never another exception."""

import json
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from dcod_core import Frame, InputError
from dcod_core.files.experiment import Experiment
from dcod_core.files.frames import write_frames
from dcod_core.files.images import open_images
from dcod_core.files.results import read_result, write_result
from dcod_core.files.sources import Loader, Page, Reading
from tests.core.files import samples
from tests.core.files.samples import ANY_DEPTH, EIGHT_BIT, OPTICS, noise

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = int(os.environ.get("DCOD_FUZZ_ROUNDS", 60))
FIXTURE = Path(__file__).parent / "format-1"
MAKERS = {name: ANY_DEPTH[name] for name in ("lzw.tif", "ome.ome.tif", "imagej.tif", "grey.png", "plain.npy")}
MAKERS |= {
    "packed.npz": ANY_DEPTH["packed.npz"],
    "old.mat": ANY_DEPTH["old.mat"],
    "plain.mat": lambda path, grey: scipy.io.savemat(path, {"I": grey[:5, :5], "pixel_um": 2.0}),
    "palette.bmp": EIGHT_BIT["palette.bmp"],
    "a.jpg": EIGHT_BIT["grey.bmp"],
    "capture.tif": lambda path, grey: write_frames([Frame(counts=grey)] * 2, path, OPTICS),
    "result.tif": lambda path, grey: write_result(samples.result_of(Frame(counts=grey)), path),
    "raw.jpg": lambda path, _: path.write_bytes(
        samples.pi_jpeg_bytes(noise((480, 640)) % 1024, bits=10, rows=496, stride=832)
    ),
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=2),
    max_leaves=4,
)


def _read_everything(path):
    with suppress(InputError):
        assert read_result(path).amplitude.ndim == 2
    with suppress(InputError), open_images(path) as images:
        for page in {0, len(images) - 1}:
            assert images[page].counts.shape[:2] == images.shape


@pytest.mark.parametrize("name", MAKERS)
def test_changed_bytes(tmp_path, name):
    path, chance = tmp_path / name, random.Random(0)
    MAKERS[name](path, noise((16, 20), np.uint8))
    original = path.read_bytes()
    start, stop = (
        (original.index(b"BRCM") + 200, original.index(b"BRCM") + 250)
        if name == "raw.jpg"
        else (0, len(original))
    )
    for _ in range(ROUNDS):
        content = bytearray(original)
        for _ in range(chance.randint(1, 4)):
            content[chance.randrange(start, stop)] = chance.choice([0, 1, 255, chance.randrange(256)])
        path.write_bytes(content)
        _read_everything(path)


def _with_one_change(value, data):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = _with_one_change(value[key], data)
        return value
    return data.draw(JSON)


@settings(max_examples=ROUNDS)
@given(st.sampled_from(["captures/0001.ome.tif", "results/0001-1.ome.tif"]), st.data())
def test_changed_records(tmp_path_factory, name, data):
    path = Path(shutil.copy(FIXTURE / name, tmp_path_factory.mktemp("record")))
    before, record, after = tifffile.tiffcomment(path).replace("</Value>", "<Value>").split("<Value>")
    changed = json.dumps(
        _with_one_change(
            json.loads(record.replace("&quot;", '"').replace("&lt;", "(").replace("&gt;", ")")), data
        )
    )
    tifffile.tiffcomment(path, f"{before}<Value><![CDATA[{changed}]]></Value>{after}".encode())
    _read_everything(path)
    with suppress(InputError), Loader(Reading()) as loader:
        assert loader.hologram(Page(path)).intensity.shape == (32, 40)


@settings(max_examples=ROUNDS)
@given(st.sampled_from(["experiment.json", "index/captures/0001.json"]), st.data())
def test_changed_index(tmp_path_factory, name, data):
    folder = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("index") / "copy")
    (folder / name).write_text(json.dumps(_with_one_change(json.loads((folder / name).read_text()), data)))
    with suppress(InputError):
        experiment = Experiment(folder)
        assert [capture.number for capture in experiment.captures()] == [1, 2]
        experiment.background_path(experiment.capture(1))
