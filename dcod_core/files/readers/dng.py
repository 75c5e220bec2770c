"""Raw DNG files, through LibRaw."""

from contextlib import ExitStack
from pathlib import Path
from typing import cast, get_args

import numpy as np

from dcod_core.errors import InputError
from dcod_core.files.readers.base import Pages
from dcod_core.frame import BayerOrder, Frame


def read(path: Path, resources: ExitStack) -> Pages:
    import rawpy

    raw = resources.enter_context(rawpy.RawPy())
    with path.open("rb") as file:
        raw.open_buffer(file)

    def frame(_: int) -> Frame:
        counts = raw.raw_image_visible.copy()  # the view dies with the file
        bayer = None
        if counts.ndim == 2 and raw.num_colors > 1:
            bayer = "".join(chr(raw.color_desc[colour]) for colour in raw.raw_colors_visible[:2, :2].flat)
            if bayer not in get_args(BayerOrder) or np.asarray(raw.raw_pattern).shape != (2, 2):
                raise InputError(f"{path} is from a sensor whose colour filter is not a Bayer pattern.")
        return Frame(
            counts=counts,
            black_level=float(np.mean(raw.black_level_per_channel)),
            white_level=float(raw.white_level),
            bayer=cast(BayerOrder | None, bayer),
        )

    return Pages(shape=(raw.sizes.height, raw.sizes.width), frame=frame)
