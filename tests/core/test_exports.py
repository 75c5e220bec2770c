import csv
import io

import cv2
import numpy as np
import pytest

from dcod_core import display
from dcod_core.files.figures import figure_rgb, png_bytes
from dcod_core.files.tables import loss_csv, objects_csv, profile_csv, table_csv
from dcod_core.frame import Region
from dcod_core.measure import MeasuredObject, Objects, Profile


def rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2", "@SUM(A1)", "\t=1", " =1"])
def test_text_that_a_spreadsheet_would_run_stays_text(text):
    assert rows(table_csv([text], [[text, -2.5]])) == [[f"'{text}"], [f"'{text}", "-2.5"]]


@pytest.mark.parametrize("text", ['a, "b"', "two\nlines", "细胞 µ"])
def test_other_text_comes_back_unchanged(text):
    assert rows(table_csv(["name"], [[text]]))[1] == [text]


def test_tables_name_their_units_and_keep_their_values():
    row = MeasuredObject(1, 2.0, 3.0, 4.0, 5.0, 6.0, 0.9, 8.0, 1 / 3, True, Region(0, 0, 1, 1))
    header, values = rows(objects_csv([("a", Objects((row,), np.ones((1, 1), np.int32)))]))
    table = dict(zip(header, values, strict=True))
    assert [table[key] for key in ("result", "area_um2", "dry_mass_pg", "at_edge")] == [
        "a",
        "4",
        "0.3333333",
        "1",
    ]
    profile = Profile(np.array([0, 1.5]), np.array([np.nan, 1]), np.array([np.nan, -2]))
    assert rows(profile_csv(profile)) == [
        ["distance_um", "amplitude", "phase_rad"],
        ["0", "", ""],
        ["1.5", "1", "-2"],
    ]
    assert rows(loss_csv([0.5, 1e-9])) == [["step", "misfit"], ["1", "0.5"], ["2", "1e-09"]]


@pytest.mark.parametrize("quantity", display.LABELS)
def test_lightness_rises_evenly_through_each_colour_map(quantity):
    lightness = cv2.cvtColor(display.colour_table(quantity)[None] / np.float32(255), cv2.COLOR_RGB2Lab)[
        0, :, 0
    ]
    assert np.abs(lightness - np.linspace(lightness[0], lightness[-1], 256)).max() < 4
    assert lightness[-1] - lightness[0] > 70


@pytest.mark.parametrize("quantity", display.LABELS)
@pytest.mark.parametrize("value", [0.0, 5.0, np.nan])
def test_levels_are_finite_and_apart_for_any_image(quantity, value):
    image = np.full((48, 64), value, np.float32)
    image[0, 0] = np.nan
    low, high = display.default_levels(image, quantity)
    assert -np.inf < low < high < np.inf
    assert display.colourise(image, quantity).shape == (48, 64, 3)


@pytest.mark.parametrize(
    ("room_um", "label"), [(143, "100 µm"), (20, "20 µm"), (0.7, "500 nm"), (2600, "2 mm")]
)
def test_a_scale_bar_has_a_round_length(room_um, label):
    assert display.length_label(display.scale_bar_um(room_um)) == label


def test_a_figure_shows_the_image_upright_with_true_bars():
    phase = np.zeros((48, 64), np.float32)
    phase[5, 50] = 1
    figure = figure_rgb(phase, "phase", 1.6, (0, 1))
    lowest, highest = ((figure == display.colour_table("phase")[index]).all(axis=2) for index in (0, 255))
    top, left = np.argwhere(lowest)[0]
    zoom = 12
    spot = np.argwhere(highest[top : top + 48 * zoom, left : left + 64 * zoom])
    assert (spot.min(axis=0).tolist(), len(spot)) == ([5 * zoom, 50 * zoom], zoom**2)

    black_runs = (figure[top + 48 * zoom :, left:].max(axis=2) == 0).cumprod(axis=1).sum(axis=1)
    assert black_runs.max() == round(20 / 1.6 * zoom)
    colour_bar = figure[top : top + 48 * zoom, left + 64 * zoom + 28][::-1]
    np.testing.assert_allclose(colour_bar[[144, 432]], display.colour_table("phase")[[64, 192]], atol=4)
    decoded = cv2.imdecode(np.frombuffer(png_bytes(figure), np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_array_equal(decoded[..., ::-1], figure)


@pytest.mark.parametrize("shape", [(16, 16), (16, 3000), (3000, 16)])
@pytest.mark.parametrize("levels", [None, (1, 1), (2, 0)])
def test_any_shape_and_levels_make_a_figure_that_holds_every_pixel(shape, levels):
    figure = figure_rgb(np.ones(shape, np.float32), "amplitude", 0.04, levels)
    assert figure.shape[0] > shape[0] and figure.shape[1] > shape[1]
