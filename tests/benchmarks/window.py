"""What the operator waits for in the window. A screen, or xvfb-run, gives true painting times."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtWidgets import QApplication

from dcod_app.window.launch import SWITCH_INTERVAL_S
from tests.app.window.operator import Operator, hologram_counts, pause, plain_tiff, use_home, wait

UNTIL_LIVE = """
import sys
from dcod_app.cli.main import main
from dcod_app.window.views.layer import Layer
paint = Layer.paint
def announce(layer, *arguments):
    paint(layer, *arguments)
    if layer.picture:
        Layer.paint = paint
        print(flush=True)
Layer.paint = announce
sys.exit(main(["--rig", "simulated"]))
"""


def say(what, value, unit, goal=""):
    print(f"{what}: {value:.3g} {unit}" + (f" (goal: {goal})" if goal else ""), flush=True)


class Stalls:
    """The longest gap between the ticks of a quick timer."""

    def __enter__(self):
        self.longest_ms, self._last = 0.0, time.perf_counter()
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=self._tick)
        self._timer.start()
        return self

    def _tick(self):
        now = time.perf_counter()
        self.longest_ms, self._last = max(self.longest_ms, 1000 * (now - self._last)), now

    def __exit__(self, *_):
        self._timer.stop()


def seconds_until(condition, act):
    began = time.perf_counter()
    act()
    wait(condition)
    return time.perf_counter() - began


def start_up():
    times = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", UNTIL_LIVE], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            times.append(time.perf_counter() - began)
            process.kill()
    say("from the command to a live picture", min(times), "s", "2 s")


def refocus_rate(operator, seconds=2):
    """New pictures a second, each of them painted, while the slider is dragged without rest."""
    slider, view, seen, last = operator.ui.focus.slider, operator.views.phase, 0, None
    slider.setSliderDown(True)
    began, middle = time.perf_counter(), slider.value()
    while (elapsed := time.perf_counter() - began) < seconds:
        slider.setValue(middle + 10 + round(40 * elapsed))
        pause(5)
        shown = view.canvas.patch.picture or view.picture
        seen, last = seen + (shown is not last), shown
    slider.setValue(middle)
    slider.setSliderDown(False)
    operator.settle()
    return seen / seconds


def small_frame(operator):
    scene, do = operator.scene, operator.do
    with Stalls() as stalls:
        wait(lambda: operator.window.methods.is_warm)
    say("longest stall while torch loads", stalls.longest_ms, "ms", "100 ms")
    operator.wait_for_live()
    say("Capture, 512²", seconds_until(lambda: scene.number and scene.subject, do.capture.trigger), "s")
    operator.settle()
    say("refocusing a hologram, 512²", refocus_rate(operator), "frames/s", "30")
    operator.enter(operator.ui.focus.edit, "400 um")
    with Stalls() as stalls:
        first_s = seconds_until(lambda: scene.result, do.reconstruct.trigger)
        rest_s = seconds_until(lambda: scene.final_result, lambda: None)
    say("first preview of fast, 512²", first_s, "s", "0.5 s")
    say("Reconstruct, 512²", first_s + rest_s, "s", "3 s")
    say("longest stall meanwhile", stalls.longest_ms, "ms", "100 ms")
    say("refocusing a result, 512²", refocus_rate(operator), "frames/s", "30")
    say("Export, 512²", seconds_until(lambda: operator.ui.notices.text("news"), do.export.trigger), "s")
    stop(operator, "512²", after_ms=500)


def stop(operator, size, after_ms):
    scene = operator.scene
    with Stalls() as stalls:
        first_s = seconds_until(
            lambda: scene.result and not scene.result_is_final, operator.do.reconstruct.trigger
        )
        pause(after_ms)
        stop_s = seconds_until(lambda: not operator.desk.jobs.all, operator.do.stop.trigger)
        pause(200)
    say(f"from Stop to the saved result, {size}", stop_s, "s", "0.3 s" if size == "512²" else "")
    return first_s, stalls.longest_ms


def whole_sensor(operator):
    counts = np.tile(hologram_counts("slide", (616, 820)), (4, 4))
    operator.drop(plain_tiff(operator.folder / "sensor.tif", counts))
    with Stalls() as stalls:
        operator.give_optics()
        wait(lambda: operator.views.phase.picture)
    say("longest stall while 3280×2464 opens", stalls.longest_ms, "ms", "100 ms")
    times = []
    for step in range(60):
        width = 3280 * 0.93 ** min(step, 60 - step)
        began = time.perf_counter()
        operator.views.look_at(QRectF(20 * step, 15 * step, width, width * 0.75))
        for view in operator.views.all:
            view.canvas.viewport().repaint()
        times.append(time.perf_counter() - began)
    say("panning and zooming 3280×2464", 1 / np.mean(times), "frames/s", "30")
    say("refocusing the middle of 3280×2464", refocus_rate(operator), "frames/s")
    first_s, stall_ms = stop(operator, "3280×2464", after_ms=4000)
    say("first preview of fast, 3280×2464", first_s, "s")
    say("longest stall meanwhile", stall_ms, "ms", "100 ms")


def main():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        use_home(Path(folder) / "home", os.environ.__setitem__)
        _application = QApplication([])
        start_up()
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        operator = Operator(Path(folder), size=(512, 512), steps=None)
        try:
            small_frame(operator)
            whole_sensor(operator)
        finally:
            operator.window.close()


if __name__ == "__main__":
    main()
