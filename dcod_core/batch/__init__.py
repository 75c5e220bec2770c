"""Reconstructing many holograms: a folder, an experiment, a stack or a video."""

from dcod_core.batch.batch import Batch, Outcome, Progress
from dcod_core.batch.jobs import Job

__all__ = ["Batch", "Job", "Outcome", "Progress"]
