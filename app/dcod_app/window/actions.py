"""Every command of the window, with its icon, its key and its tooltip."""

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QWidget

from dcod_app.window.theme import icon


class Actions:
    def __init__(self, window: QWidget) -> None:
        self._window = window
        add = self._add

        self.open = add("&Open…", "Open holograms, a stack, a video or a result", "open", "Ctrl+O")
        self.new_experiment = add(
            "&New experiment…", "Keep the next captures in a new folder", "new", "Ctrl+N"
        )
        self.open_experiment = add(
            "Open &experiment…", "Open a folder of earlier captures", "folder", "Ctrl+Shift+O"
        )
        self.show_folder = add("Show experiment &folder", "Open the experiment's folder in the file manager")
        self.batch = add(
            "&Batch…", "Reconstruct a folder, an experiment, a stack or a video", "batch", "Ctrl+B"
        )
        self.export = add(
            "E&xport", "Write the result, figures and tables to the exports folder", "export", "Ctrl+E"
        )
        self.export_as = add(
            "Export &as…", "Choose the folder, the name and the formats", keys="Ctrl+Shift+E"
        )
        self.copy_phase = add(
            "Copy &phase figure", "Copy the phase with its scale and colour bars", "copy", "Ctrl+C"
        )
        self.copy_amplitude = add(
            "Copy a&mplitude figure", "Copy the amplitude with its scale and colour bars", keys="Ctrl+Shift+C"
        )
        self.copy_objects = add("Copy object &table", "Copy the table, to paste into a spreadsheet")
        self.quit = add("&Quit", "Put the light off and close the window", keys="Ctrl+Q")

        self.set_up_rig = add("&Set up a rig…", "Describe your own microscope", "rig")
        self.connect_remote = add(
            "&Connect to a remote rig…", "Use a microscope that runs dcod serve", "remote"
        )
        self.open_profile = add("&Open a profile file…", "Use a rig profile from anywhere on the disk")
        self.show_profiles = add(
            "Show my &profiles", "Open the folder of your profiles, to add a stage or a light"
        )
        self.reconnect = add("&Reconnect", "Close the rig's devices and open them again")
        self.live = add("&Live", "Show what the camera sees now", "live", "L", checkable=True)
        self.auto_expose = add("&Auto-exposure", "Find the brightest exposure that does not clip", keys="A")
        self.background = add(
            "&Background", "Record the light with no sample, to divide it out", "background", "B"
        )
        self.capture = add("&Capture", "Take a hologram and save it", "capture", "Space")
        self.sequence = add(
            "&Sequence", "Capture heights, a time-lapse, positions or a tile scan", "sequence", "S"
        )

        self.reconstruct = add("&Reconstruct", "Focus, and recover amplitude and phase", keys="Return|Enter")
        self.reconstruct.setIcon(icon("reconstruct", "on_accent"))
        self.reconstruct.setIconVisibleInMenu(False)
        self.refine = add("Re&fine", "Carry on from the result on screen", "refine", "Ctrl+Return")
        self.stop = add(
            "&Stop", "Stop the stage and every job, keeping the best picture so far", "stop", "Esc"
        )
        self.autofocus = add("Find f&ocus", "Find the distance from the hologram itself", "focus", "F")
        self.focus_range = add("Focus ran&ge…", "Limit the distances that autofocus tries", "range")
        self.nearer = add("Focus &nearer", "Shorten the distance by one step", keys="[")
        self.further = add("Focus f&urther", "Lengthen the distance by one step", keys="]")

        self.rename = add("&Rename", "Name the capture", "edit", "F2")
        self.edit_optics = add(
            "&Optics and background…", "Correct the optics, or choose a background file", keys="O"
        )
        self.delete = add("&Delete", "Delete the selected captures; this can be undone", "delete", "Del")
        self.undo = add("&Undo delete", "Bring back the captures that were deleted last", "undo", "Ctrl+Z")
        self.select_all = add("Select &all", "Select every capture", keys="Ctrl+A")
        self.play = add(
            "&Play time-lapse", "Play the results of a time-lapse, with their measurements", "play"
        )
        self.stitch = add("S&titch tiles", "Join the results of a tile scan into one picture")

        self.pan = add("&Pan", "Drag to pan; the wheel zooms", "pan", "P", checkable=True)
        self.region = add("&Region", "Drag a region to reconstruct only that", "region", "R", checkable=True)
        self.ruler = add(
            "R&uler", "Drag a line to measure it and plot its profile", "ruler", "M", checkable=True
        )
        self.clear_marks = add("&Whole frame", "Remove the region and the ruler", "close", "W")
        self.tools = QActionGroup(window)
        for tool in (self.pan, self.region, self.ruler):
            self.tools.addAction(tool)
        self.pan.setChecked(True)
        self.fit = add("&Fit", "Show the whole frame", "fit", "0")
        self.zoom_in = add("Zoom &in", "Zoom in", "zoom-in", "+|=")
        self.zoom_out = add("Zoom &out", "Zoom out", "zoom-out", "-")
        self.enlarge_hologram, self.enlarge_amplitude, self.enlarge_phase = (
            add(
                f"Enlarge &{name}",
                f"Show the {name} alone, or all three again",
                "enlarge",
                key,
                checkable=True,
            )
            for name, key in (("hologram", "1"), ("amplitude", "2"), ("phase", "3"))
        )
        self.pans = {
            direction: add(f"Look {word}", f"Pan the images {word}", keys=f"Ctrl+{word.title()}")
            for word, direction in (("left", (-1, 0)), ("right", (1, 0)), ("up", (0, -1)), ("down", (0, 1)))
        }
        self.reset_levels = add(
            "Automatic &levels", "Let the levels follow the pictures again", keys="Ctrl+L"
        )
        self.dark = add(
            "&Dark theme", "Switch between the dark and the light theme", "theme", "Ctrl+T", checkable=True
        )

        self.manual = add("&Manual", "Open the manual", "help", "F1")
        self.show_log = add("Show the &log", "Open the folder of the log file, for a bug report")
        self.about = add("&About dcod", "The version, and the paper behind the method")

    def _add(
        self, text: str, tip: str, drawing: str = "", keys: str = "", *, checkable: bool = False
    ) -> QAction:
        action = QAction(text, self._window)
        action.setCheckable(checkable)
        if drawing:
            action.setIcon(icon(drawing))
        if keys:
            action.setShortcuts([QKeySequence(key) for key in keys.split("|")])
            key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            tip += f" ({key.replace('Return', 'Enter')})"
            # A key that is held down may repeat a step, but never a capture or a job.
            action.setAutoRepeat(keys.endswith(("[", "]", "=", "-", "Left", "Right", "Up", "Down")))
        action.setToolTip(tip)
        self._window.addAction(action)
        return action
