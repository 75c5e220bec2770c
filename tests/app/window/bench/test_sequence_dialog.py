import pytest
from PySide6.QtCore import QPoint, Qt

from dcod_app.window.bench.sequence_dialog import SequenceDialog
from dcod_hardware.rig import open_rig
from dcod_hardware.sequences import Place, Plan
from dcod_hardware.stages.settings import Limits
from tests.hardware.motion.benches import small_profile, stage_settings

PLACES = (Place(name="a", x_um=0, y_um=0), Place(name="b", x_um=5, y_um=5))


@pytest.fixture
def ask(qtbot):
    def ask(places=(), last=None, **parts):
        with open_rig(small_profile(**parts)) as rig:
            dialog = SequenceDialog(rig, places, last=last)
        qtbot.addWidget(dialog)
        dialog.show()
        return dialog

    return ask


def tick(qtbot, choice):
    qtbot.mouseClick(choice.box, Qt.MouseButton.LeftButton, pos=QPoint(8, choice.box.height() // 2))


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)


def test_the_choices_combine_into_a_plan(qtbot, ask):
    dialog = ask(PLACES)
    assert not dialog.start.isEnabled()
    for choice in (dialog.heights, dialog.time_lapse, dialog.tiles, dialog.positions):
        tick(qtbot, choice)
    type_into(qtbot, dialog.height_count, "3")
    type_into(qtbot, dialog.height_step, "0,015 mm")
    type_into(qtbot, dialog.interval, "1,5")
    dialog.interval_unit.setCurrentText("min")
    assert dialog.summary.text().startswith("60 captures in about")
    with qtbot.waitSignal(dialog.accepted):
        qtbot.mouseClick(dialog.start, Qt.MouseButton.LeftButton)
    assert dialog.plan == Plan(heights=3, height_step_um=15, time_points=10, interval_s=90, positions=PLACES)
    assert dialog.reconstruct


@pytest.mark.parametrize("interval_s", [0, 90, 300, 7200])
def test_it_reopens_with_the_last_plan(ask, interval_s):
    last = Plan(heights=2, height_step_um=7, time_points=3, interval_s=interval_s, tiles=(4, 2), overlap=0.3)
    assert ask(last=last).plan == last
    assert ask(last=last, stage=None).plan == Plan(time_points=3, interval_s=interval_s, overlap=0.3)


def test_a_tile_scan_says_what_it_covers(qtbot, ask):
    dialog = ask()
    tick(qtbot, dialog.tiles)
    assert dialog.plan.tiles == (3, 3) and "covering 280 µm × 186 µm" in dialog.summary.text()


def test_a_bad_entry_is_named_and_cannot_be_started(qtbot, ask):
    dialog = ask()
    tick(qtbot, dialog.heights)
    type_into(qtbot, dialog.height_step, "20")
    assert "has no unit" in dialog.problem.text() and not dialog.start.isEnabled()
    qtbot.keyClick(dialog.height_step, Qt.Key.Key_Return)
    assert dialog.isVisible()
    qtbot.keyClicks(dialog.height_step, "um")
    assert dialog.start.isEnabled() and not dialog.problem.isVisible()


def test_what_the_rig_cannot_do_is_not_offered(ask):
    def offered(dialog):
        return [
            c.box.isEnabled() for c in (dialog.heights, dialog.time_lapse, dialog.positions, dialog.tiles)
        ]

    assert offered(ask(PLACES, stage=None)) == [False, True, False, False]
    assert offered(ask(stage=stage_settings("simulated", limits=Limits()))) == [False, True, False, True]
