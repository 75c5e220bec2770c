"""Loads torch while the operator is still looking at the live view."""

from dcod_app.window.workers.lane import Task
from dcod_core.methods.duration import estimate_seconds
from dcod_core.recipe import Recipe


def warm_up(task: Task) -> None:
    if not task.stopped.is_set():
        import dcod_core.methods.fast  # noqa: F401

    if not task.stopped.is_set():
        estimate_seconds(Recipe(), (512, 512))
