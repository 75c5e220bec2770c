"""The three images, the slider and the measurements."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF
from PySide6.QtTest import QTest

from dcod_app.window.views.image_view import ImageView
from dcod_app.window.workers.refocus import Focuser
from dcod_core import Optics, Recipe, Reconstruction, Region, prepare
from dcod_core.files.results import write_result
from dcod_core.propagation import back_propagate
from dcod_core.simulate import simulate
from tests.app.window.operator import LEFT, OPTICS, plain_tiff


def brightness(view):
    image = view.canvas.viewport().grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return pixels[..., 1].copy()


def true_result(optics=OPTICS, shape=(256, 320)):
    truth = simulate("cells", optics, shape, photons=None).truth
    result = Reconstruction(
        amplitude=truth.amplitude, phase_rad=truth.phase_rad, optics=optics, recipe=Recipe()
    )
    return result, truth


def test_a_picture_is_drawn_as_it_is_stored_and_cursor_and_region_agree(operator, tmp_path):
    counts = np.full((48, 64), 100, np.float32)
    counts[4:7, 49:52], counts[5, 50], counts[30, 10] = 200, 300, np.nan
    operator.drop(plain_tiff(tmp_path / "spot.tif", counts))
    operator.give_optics()
    view = operator.views.hologram
    assert np.isfinite(view.bar.levels).all()
    spot, mirrored = operator.on_screen(view, 50.5, 5.5), operator.on_screen(view, 5.5, 40.5)
    assert spot.x() > view.canvas.width() * 0.7 and spot.y() < view.canvas.height() / 2
    assert brightness(view)[spot.y(), spot.x()] > 200 > 50 > brightness(view)[mirrored.y(), mirrored.x()]

    QTest.mouseMove(view.canvas.viewport(), spot)
    assert "x 56.0 µm   y 5.6 µm   (pixel 50, 5)" in operator.ui.readout.text()
    operator.click(operator.do.region)
    operator.views.marks.set_region(None)
    operator.drag_on(view, (62, 2), (28, 36))
    result = operator.reconstruct()
    assert result.inputs[0].region == Region(28, 2, 34, 34)
    assert operator.views.phase.picture.rect == QRectF(28, 2, 34, 34)


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_constant_picture_is_drawn(qtbot, value):
    qtbot.addWidget(view := ImageView("hologram"))
    view.show()
    view.show_image(np.full((48, 64), value, np.float32), 1.0)
    assert view.bar.levels[0] < view.bar.levels[1]
    assert brightness(view).size


def test_a_large_picture_keeps_its_place_at_every_zoom(qtbot):
    values = np.zeros((1231, 1639), np.float32)
    values[600:700, 1200:1300] = 1
    qtbot.addWidget(view := ImageView("hologram"))
    view.resize(300, 300)
    view.show()
    view.show_image(values, 1.0)
    for rect in (QRectF(0, 0, 1639, 1231), QRectF(900, 300, 700, 700), QRectF(1180, 580, 140, 140)):
        view.canvas.box.setRange(rect)
        rows, columns = np.nonzero(brightness(view)[:-45] > 128)  # above the scale bar
        corner = view.canvas.mapFromScene(view.canvas.box.mapViewToScene(QPointF(1200, 600)))
        assert (columns.min(), rows.min()) == pytest.approx((corner.x(), corner.y()), abs=1.5)


def test_the_views_share_pan_and_zoom(operator):
    operator.press("+")
    before = operator.views.visible_rect
    operator.drag_on(operator.views.phase, (100, 80), (80, 70))
    for view in operator.views.all:
        rect = view.canvas.box.viewRect()
        assert (rect.x() - before.x(), rect.y() - before.y()) == pytest.approx((20, 10), abs=1.5)
        assert rect.width() == pytest.approx(192 / 1.5, rel=0.02)
    operator.press("3")
    assert [view.isVisible() for view in operator.views.all] == [False, False, True]


def test_levels_stay_where_they_are_dragged(operator):
    operator.capture()
    bar = operator.views.phase.bar
    low, high = bar.levels
    operator.drag(bar, QPoint(round(bar.x_of(high)), 8), QPoint(round(bar.x_of((low + high) / 2)), 8))
    operator.reconstruct()
    assert bar.levels == pytest.approx((low, (low + high) / 2), abs=(high - low) / 50)
    QTest.mouseDClick(bar, LEFT)
    assert not operator.views.phase.levels_held


def test_the_slider_refocuses_a_hologram_and_a_result(operator):
    operator.capture()
    slider = operator.ui.focus.slider
    slider.setFocus()
    operator.press("PgUp")
    operator.settle()
    hologram = operator.scene.subject.hologram.refocused(operator.scene.focus.distance_um)
    assert np.allclose(operator.views.amplitude.picture.values, abs(back_propagate(hologram)), atol=1e-5)

    result = operator.reconstruct()
    assert result.optics == hologram.optics
    operator.press("]")
    operator.settle()
    assert not np.array_equal(operator.views.phase.picture.values, result.phase_rad)
    operator.press("[")
    operator.settle()
    assert operator.views.phase.picture.values is result.phase_rad


@pytest.mark.parametrize("geometry", [{}, {"source_distance_um": 1500, "medium_index": 1.33}])
def test_refocusing_a_result_agrees_with_focusing_its_hologram(geometry):
    optics = Optics(wavelength_um=0.532, pixel_um=1.5, distance_um=200, **geometry)
    hologram = prepare(simulate("discs", optics, (128, 160), photons=None).frame, optics)
    field, part = back_propagate(hologram), Region(0, 0, 160, 128)
    result = Reconstruction(amplitude=abs(field), phase_rad=np.angle(field), optics=optics, recipe=Recipe())
    from_result, from_hologram = (Focuser(one).pictures(250, part)[0].values for one in (result, hologram))
    inner = slice(32, -32), slice(32, -32)
    assert (from_result - from_hologram)[inner].std() < 0.1 * (abs(field) - from_hologram)[inner].std()


def test_refocusing_keeps_phase_beyond_pi():
    truth = simulate("thick-cell", OPTICS, (128, 128), photons=None).truth
    result = Reconstruction(
        amplitude=truth.amplitude, phase_rad=truth.phase_rad, optics=OPTICS, recipe=Recipe()
    )
    phase = Focuser(result).pictures(301, Region(0, 0, 128, 128))[1].values
    assert phase.max() == pytest.approx(truth.phase_rad.max(), rel=0.03)


def test_a_bad_distance_is_refused_by_name(operator):
    found = operator.scene.focus
    operator.enter(operator.ui.focus.edit, "238")
    assert "distance '238' has no unit" in operator.notice("focus")
    assert operator.scene.focus == found and not operator.library.captures


def test_where_there_is_no_focus_the_window_says_so(operator, tmp_path):
    operator.drop(plain_tiff(tmp_path / "blank.tif", np.full((64, 64), 90, np.uint8)))
    operator.give_optics(distance="")
    assert "focus" in operator.notice("focus").lower()
    assert "blank" in operator.notice("warnings")
    assert operator.reconstruct() is None
    assert "focus" in operator.notice("engine").lower()


def test_the_residual_and_a_wipe(operator):
    first = operator.reconstruct()
    pictures = {}
    for kind in ("Predicted", "Residual"):
        operator.views.hologram_kind.setCurrentText(kind)
        operator.settle()
        pictures[kind] = operator.views.hologram.picture.values
    assert np.allclose(
        pictures["Predicted"] + pictures["Residual"], operator.scene.subject.hologram.intensity, atol=1e-5
    )

    operator.window.methods.entries["backprop"].trigger()
    operator.wait(lambda: operator.scene.result.recipe.method == "backprop")
    operator.settle()
    operator.ui.header.others.setFocus()
    operator.press("Down")
    operator.settle()
    view = operator.views.phase
    operator.drag_on(view, (96, 40), (50, 40))
    assert view.value_at(QPointF(60.5, 20.5)) == first.phase_rad[20, 60]
    assert view.value_at(QPointF(40.5, 20.5)) == operator.scene.result.phase_rad[20, 40]


def test_objects_and_ruler_measure_on_the_scale_of_the_sample(launch, tmp_path):
    optics = Optics(wavelength_um=0.532, pixel_um=1.4, distance_um=500, source_distance_um=2000)
    result, truth = true_result(optics)
    write_result(result, tmp_path / "cells.ome.tif")
    operator = launch(path=tmp_path / "cells.ome.tif")
    operator.wait(lambda: operator.scene.result)
    tabs, panel = operator.ui.tabs.tabBar(), operator.ui.objects
    QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(2).center())
    operator.settle()
    assert panel.model.rowCount() == len(truth.objects)

    found = panel.model.rows[1]
    QTest.mouseClick(
        panel.table.viewport(), LEFT, pos=panel.table.visualRect(panel.model.index(1, 0)).center()
    )
    centre = operator.views.visible_rect.center()
    assert (centre.x() * 1.12, centre.y() * 1.12) == pytest.approx((found.x_um, found.y_um), abs=3)
    panel.increment.setValue(0.38)
    operator.settle()
    assert panel.model.rows[1].dry_mass_pg == pytest.approx(found.dry_mass_pg / 2)

    operator.click(operator.do.ruler)
    x, y = centre.x(), centre.y()
    operator.drag_on(operator.views.amplitude, (x, y - 25), (x, y + 25))
    distance_um, phase_rad = operator.ui.profile.phase.getData()
    assert distance_um[-1] == pytest.approx(50 * 1.12, abs=1)
    assert phase_rad.max() == pytest.approx(result.phase_rad[found.box.slices].max(), rel=0.25)


def test_an_empty_capture_takes_the_distance_of_the_live_view_and_says_so(operator):
    found_um = operator.scene.focus.distance_um
    operator.click(operator.do.background)  # so that the dust gives no focus either
    operator.click(operator.dialog().accept_button)
    operator.settle()
    operator.rig.simulation.slide_in = False
    assert operator.reconstruct().optics.distance_um == found_um
    assert "No focus was found" in operator.notice("warnings")
