"""Which commands make sense at the moment."""

from dcod_app.window.controls.desk import Desk
from dcod_app.window.controls.microscope import Microscope
from dcod_app.window.state.scene import Stack
from dcod_core.methods import METHODS


class Availability:
    def __init__(self, desk: Desk, microscope: Microscope) -> None:
        self._desk, self._microscope = desk, microscope
        self._rig_was_held = False
        scene, library = desk.scene, desk.library
        for signal in (
            *(
                scene.source_changed,
                scene.subject_changed,
                scene.result_changed,
                library.reset,
                library.changed,
            ),
            *(desk.jobs.changed, microscope.changed, desk.ui.gallery.list.selectionModel().selectionChanged),
        ):
            signal.connect(self.update)
        self.update()

    def update(self) -> None:
        desk, rig = self._desk, self._microscope.rig
        do, scene, library, selected = desk.do, desk.scene, desk.library, set(desk.ui.gallery.selected)
        result, subject = scene.final_result, scene.subject
        method = result and METHODS.get(result.recipe.method)
        is_held = any(job.holds_rig for job in desk.jobs.all)
        is_free, is_stack = rig is not None and not is_held, isinstance(scene.source, Stack)
        has_results = result is not None or any(library.results.get(number) for number in selected)
        can_focus = subject is not None and (subject.hologram is not None or scene.result is not None)
        for possible, actions in (
            (rig is not None, [do.live]),
            (is_free, [do.background, do.sequence]),
            (is_free or is_stack, [do.capture]),
            (is_free and rig and rig.camera.info.exposure_range_ms, [do.auto_expose]),
            (selected or is_stack or (scene.is_live and is_free), [do.reconstruct]),
            (scene.number and method and "iterations" in method.settings, [do.refine]),
            (
                has_results or any(job.number in selected or job.afterwards for job in desk.jobs.all),
                [do.export],
            ),
            (has_results, [do.export_as]),
            (result, [do.copy_phase, do.copy_amplitude]),
            (selected, [do.rename, do.edit_optics, do.delete, do.play, do.stitch]),
            (library.captures, [do.select_all]),
            (library.deletions, [do.undo]),
            (subject and subject.hologram, [do.autofocus]),
            (can_focus, [do.nearer, do.further]),
        ):
            for action in actions:
                action.setEnabled(bool(possible))
        if subject or scene.source is None:  # a field that is disabled, however briefly, loses the keyboard
            desk.ui.focus.slider.setEnabled(can_focus)
            desk.ui.focus.edit.setEnabled(can_focus)
        if is_held != self._rig_was_held:
            self._rig_was_held = is_held
            desk.ui.bench.set_busy(is_held)
            desk.ui.camera.setEnabled(not is_held)
