"""Sequences of captures: heights, time-lapse, positions and tile scans. They need no Qt."""

from dcod_hardware.sequences.acquire import Progress, Shot, acquire
from dcod_hardware.sequences.plan import Place, Plan
from dcod_hardware.sequences.record import record
from dcod_hardware.sequences.solver import Solver, stitch_scan

__all__ = ["Place", "Plan", "Progress", "Shot", "Solver", "acquire", "record", "stitch_scan"]
