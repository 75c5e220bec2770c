"""A grid of pictures with headings, as a PNG file."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dcod_core import display
from dcod_core.arrays import Image
from dcod_core.display import Levels, Quantity


class Row(NamedTuple):
    label: str
    quantity: Quantity
    images: Sequence[Image | None]  # one a column
    levels: Levels | None = None  # if None, each image has its own, written under it


def sheet_png(
    title: str,
    headings: Sequence[str],
    rows: Sequence[Row],
    curves: Mapping[str, Sequence[float]] | None = None,
) -> bytes:
    from matplotlib.colors import ListedColormap
    from matplotlib.figure import Figure

    row_count = len(rows) + bool(curves)
    figure = Figure((1.9 * len(headings) + 1.3, 2.05 * row_count + 0.8), dpi=100, layout="constrained")
    figure.suptitle(title, size=10)
    grid = figure.add_gridspec(row_count, len(headings))
    for index, row in enumerate(rows):
        colours = ListedColormap(display.colour_table(row.quantity) / 255)
        panels = [figure.add_subplot(grid[index, n], xticks=[], yticks=[]) for n in range(len(headings))]
        for axes, heading, image in zip(panels, headings, row.images, strict=True):
            axes.set_title("" if index else heading, size=9)
            axes.set_frame_on(False)
            if image is not None:
                low, high = row.levels or display.default_levels(image, row.quantity)
                shown = axes.imshow(image, colours, vmin=low, vmax=high)
                if not row.levels:
                    axes.set_xlabel(f"{low:.2f} to {high:.2f}", size=8)
        panels[0].set_ylabel(row.label, size=9)
        if row.levels:
            figure.colorbar(shown, ax=panels, shrink=0.85, pad=0.01, aspect=12).ax.tick_params(labelsize=8)
    if curves:
        axes = figure.add_subplot(grid[-1, :], xlabel="Step", ylabel="Mean squared error", yscale="log")
        for name, misfits in curves.items():
            axes.plot(range(1, len(misfits) + 1), misfits, label=name, linewidth=0.7)
        axes.legend(fontsize=8, ncols=len(curves))
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
