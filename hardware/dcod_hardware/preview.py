"""Cuts a frame down for the live view."""

import math
from dataclasses import replace

import numpy as np

from dcod_core.arrays import Shape
from dcod_core.frame import Frame, Region
from dcod_core.raw import crop, thin
from dcod_hardware.exposure import assess
from dcod_hardware.protocols import Preview

OVERVIEW_PX = 1024  # along the longer side, at most
DETAIL_PX = 512


def cut_down(frame: Frame, region: Region | None) -> Preview:
    rows, columns = frame.counts.shape[:2]
    step = math.ceil(max(rows, columns) / OVERVIEW_PX)
    overview, region = thin(frame, step), _detail_region((rows, columns), region)
    detail = crop(frame, region)
    # The copy lets the whole frame go.
    detail = replace(detail, counts=np.array(detail.counts))
    return Preview(
        number=0, overview=overview, step=step, detail=detail, region=region, levels=assess(overview)
    )


def _detail_region(shape: Shape, wanted: Region | None) -> Region:
    """The middle of `wanted`, moved onto the sensor if it lies outside."""
    rows, columns = shape
    x, y, width, height = wanted or (0, 0, columns, rows)
    spans = []
    for start, length, size in ((x, width, columns), (y, height, rows)):
        kept = min(max(length, 16), DETAIL_PX, size)
        spans.append((min(max(start + (length - kept) // 2, 0), size - kept), kept))
    (x, width), (y, height) = spans
    return Region(x, y, width, height)
