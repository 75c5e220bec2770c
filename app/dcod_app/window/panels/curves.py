"""The loss curves and the line profile."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from dcod_app.window.plots import ThemedPlot
from dcod_app.window.theme import theme
from dcod_app.window.widgets import column, holder, plain_label, row
from dcod_core.measure import Profile

KEPT_RUNS = 5
_MOST_POINTS = 400


class _DecadeAxis(pg.AxisItem):  # type: ignore[misc]
    """Labels 1, 2 and 5 of each decade at most; pyqtgraph's own labels pile up on a low plot."""

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        decades = self.range[1] - self.range[0]
        firsts = "1" if decades > 2 else "125" if decades > 0.7 else "123456789"
        return [f"{10**value:.3g}" if f"{10**value:.0e}"[0] in firsts else "" for value in values]


class LossPanel(QWidget):
    """The curve of the result on screen is the bold one."""

    def __init__(self) -> None:
        super().__init__()
        self.plot = ThemedPlot(
            "Step",
            "Misfit",
            "Press Reconstruct. The misfit to the hologram is drawn here as it falls, beside earlier runs.",
            axes={"left": _DecadeAxis("left")},
        )
        self.plot.setLogMode(y=True)
        self.curves = [self.plot.plot(antialias=True) for _ in range(KEPT_RUNS)]
        self._labels = [plain_label(shrinks=True) for _ in range(KEPT_RUNS)]
        self._legend = holder(column(*self._labels, None, margin=8, spacing=3))
        self._legend.setFixedWidth(190)
        self.setLayout(row(self.plot, self._legend, spacing=0))
        self._slots: dict[object, int] = {}  # the run that was drawn longest ago comes first
        theme.changed.connect(self._restyle)
        self._restyle()

    def show_run(self, run: object, name: str, misfits: Sequence[float]) -> None:
        """`run` is any key that tells this run from the others."""
        values = np.asarray(misfits, float)
        steps = np.flatnonzero(np.isfinite(values) & (values > 0))
        if steps.size < 2:
            return
        is_new = run not in self._slots or run != next(reversed(self._slots))
        if run not in self._slots:
            full = len(self._slots) == KEPT_RUNS
            self._slots[run] = self._slots.pop(next(iter(self._slots))) if full else len(self._slots)
        slot = self._slots[run] = self._slots.pop(run)
        steps = steps[np.linspace(0, steps.size - 1, min(steps.size, _MOST_POINTS)).astype(int)]
        self.curves[slot].setData(steps + 1, values[steps])
        self._labels[slot].setText(f"━ {name}")
        if is_new:
            self._restyle()

    def rekey(self, old: object, new: object) -> None:
        self._slots = {new if run == old else run: slot for run, slot in self._slots.items()}

    def _restyle(self) -> None:
        newest = next(reversed(self._slots.values()), None)
        self._legend.setVisible(newest is not None)
        for slot, colour in enumerate(theme.colours.series[:KEPT_RUNS]):
            self.curves[slot].setPen(colour, width=2 if slot == newest else 1)
            self.curves[slot].setVisible(slot in self._slots.values())
            self._labels[slot].setStyleSheet(
                f"color: {colour}; font-weight: {600 if slot == newest else 400}"
            )


class ProfilePanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = ThemedPlot(
            "Along the ruler (µm)",
            "",
            "Choose the ruler (M) and drag a line across a result to plot its profile.",
        )
        self.phase, self.amplitude = self.plot.plot(antialias=True), self.plot.plot(antialias=True)
        self._labels = plain_label("━ Phase (rad)"), plain_label("━ Amplitude")
        self.summary = plain_label(style="hint", wrap=True)
        self._legend = holder(column(*self._labels, self.summary, None, margin=8, spacing=3))
        self._legend.setFixedWidth(190)
        self.setLayout(row(self.plot, self._legend, spacing=0))
        theme.changed.connect(self._restyle)
        self._restyle()
        self.show_profile(None)

    def show_profile(self, profile: Profile | None) -> None:
        if profile is not None and not np.isfinite(profile.phase_rad).any():
            profile = None
        for part in (self.phase, self.amplitude, self._legend):
            part.setVisible(profile is not None)
        if profile is not None:
            self.phase.setData(profile.distance_um, profile.phase_rad, connect="finite")
            self.amplitude.setData(profile.distance_um, profile.amplitude, connect="finite")
            self.summary.setText(
                f"Length {profile.distance_um[-1]:.1f} µm\nPeak {np.nanmax(profile.phase_rad):.2f} rad"
            )

    def _restyle(self) -> None:
        for curve, label, colour in zip(
            (self.phase, self.amplitude), self._labels, theme.colours.series, strict=False
        ):
            curve.setPen(colour, width=2)
            label.setStyleSheet(f"color: {colour}")
