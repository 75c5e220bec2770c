"""Pictures for a report: the image pixel for pixel, a colour bar beside it and a scale bar below."""

import math
import threading
from typing import TYPE_CHECKING

import cv2
import numpy as np

from dcod_core import display
from dcod_core.display import Levels, Quantity, Rgb

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SIDE_PX = 768  # a smaller image is enlarged by a whole factor, so that the lettering stays sharp
_DRAWING = threading.Lock()  # matplotlib is not thread-safe


def figure_rgb(image: np.ndarray, quantity: Quantity, pixel_um: float, levels: Levels | None = None) -> Rgb:
    """Rows × columns × RGB. `pixel_um` is the pixel size in the image's own plane."""
    low, high = levels or display.default_levels(image, quantity)
    zoom = math.ceil(_LEAST_SIDE_PX / max(image.shape))
    picture = display.colourise(image, quantity, (low, high))
    if zoom > 1:
        picture = picture.repeat(zoom, 0).repeat(zoom, 1)
    rows, columns = picture.shape[:2]
    em = min(max(rows, columns), 4 * max(min(rows, columns), _LEAST_SIDE_PX)) // 40  # the lettering's height
    # A narrow strip still needs room for the colour bar's label and the scale bar's.
    height, width = max(rows, 16 * em), max(columns, 8 * em)
    figure = np.full((height + 4 * em, width + 9 * em, 3), 255, np.uint8)
    figure[em : em + rows, em : em + columns] = picture
    bar_um = display.scale_bar_um(width / 4 * pixel_um / zoom)
    bar_px, bar_top = round(bar_um / pixel_um * zoom), rows + round(2.2 * em)
    with _DRAWING:
        figure[: height + 2 * em, em + width :] = _colour_bar(quantity, (low, high), height, em)
        label = _lettering(display.length_label(bar_um), em)
    figure[bar_top : bar_top + em // 2, em : em + bar_px] = 0
    top, left = bar_top + em // 4 - em, em + bar_px + em // 2
    figure[top : top + label.shape[0], left : left + label.shape[1]] = label
    return figure


def png_bytes(picture: Rgb) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def _colour_bar(quantity: Quantity, levels: Levels, height: int, em: int) -> Rgb:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    figure = _blank(height + 2 * em, 8 * em)
    axes = figure.add_axes((1 / 8, em / (height + 2 * em), 1 / 8, height / (height + 2 * em)))
    table = display.colour_table(quantity)[:: 1 if levels[0] <= levels[1] else -1]
    bar = figure.colorbar(
        ScalarMappable(Normalize(min(levels), max(levels)), ListedColormap(table / 255)), axes
    )
    bar.set_label(display.LABELS[quantity], size=em, labelpad=em / 2)
    axes.tick_params(labelsize=em, length=em / 3, width=em / 16, pad=em / 4)
    axes.yaxis.get_offset_text().set_fontsize(0.7 * em)
    axes.spines["outline"].set_linewidth(em / 16)
    return _pixels(figure)


def _lettering(text: str, em: int) -> Rgb:
    figure = _blank(2 * em, 5 * em)
    figure.text(0, 0.5, text, size=em, va="center")
    return _pixels(figure)


def _blank(rows: int, columns: int) -> "Figure":
    from matplotlib.figure import Figure

    # At 72 dpi a point is a pixel. The canvas rounds its size down.
    return Figure(((columns + 0.01) / 72, (rows + 0.01) / 72), dpi=72, facecolor="white")


def _pixels(figure: "Figure") -> Rgb:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
