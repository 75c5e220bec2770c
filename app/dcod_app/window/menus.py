"""Where the commands stand in the menu bar and the tool bar."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QToolButton, QWidget

from dcod_app.window.actions import Actions
from dcod_app.window.theme import icon


def menu_of(parent: QWidget, title: str, *entries: QAction | QMenu | None) -> QMenu:
    """None is a separator."""
    menu = QMenu(title, parent)
    menu.setToolTipsVisible(True)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        else:
            menu.addAction(entry.menuAction() if isinstance(entry, QMenu) else entry)
    return menu


class Menus:
    def __init__(self, window: QMainWindow, do: Actions) -> None:
        copies = (do.copy_phase, do.copy_amplitude, do.copy_objects)
        experiment = (do.new_experiment, do.open_experiment, do.show_folder)
        self.rigs = menu_of(window, "Choose a &rig")
        self.methods = menu_of(window, "Reconstruct &with")
        self.experiment = menu_of(window, "", *experiment)
        self.captures = menu_of(
            window,
            "&Captures",
            do.rename,
            do.edit_optics,
            None,
            do.play,
            do.stitch,
            None,
            do.select_all,
            do.delete,
            do.undo,
        )
        focusing = (do.autofocus, do.focus_range, do.nearer, do.further)
        enlarging = (do.enlarge_hologram, do.enlarge_amplitude, do.enlarge_phase)
        tools = (do.pan, do.region, do.ruler, do.clear_marks)
        zooming = (do.fit, do.zoom_in, do.zoom_out, menu_of(window, "&Look", *do.pans.values()))
        camera = (do.live, do.auto_expose, do.background, do.capture, do.sequence)
        for menu in (
            menu_of(
                window, "&File", do.open, *experiment, None, do.export, do.export_as, *copies, None, do.quit
            ),
            menu_of(window, "&Microscope", self.rigs, None, *camera),
            menu_of(
                window,
                "&Reconstruct",
                do.reconstruct,
                self.methods,
                do.refine,
                do.batch,
                do.stop,
                None,
                *focusing,
            ),
            self.captures,
            menu_of(window, "&View", *tools, None, *zooming, *enlarging, None, do.reset_levels, do.dark),
            menu_of(window, "&Help", do.manual, do.show_log, do.about),
        ):
            window.menuBar().addMenu(menu)

        self.bar = bar = QToolBar("Main", window)
        bar.setObjectName("main")
        bar.setMovable(False)
        bar.setContentsMargins(4, 3, 4, 3)
        bar.setIconSize(QSize(20, 20))
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.toggleViewAction().setVisible(False)
        window.addToolBar(bar)
        self.rig_button = QToolButton()
        self.rig_button.setIcon(icon("rig"))
        self.rig_button.setToolTip("Choose the microscope")
        self.rig_button.setToolButtonStyle(bar.toolButtonStyle())
        _give_menu(self.rig_button, self.rigs, QToolButton.ToolButtonPopupMode.InstantPopup)
        bar.addWidget(self.rig_button)
        bar.addActions([do.live, do.background, do.sequence])
        bar.addSeparator()
        bar.addActions([do.capture, do.reconstruct, do.export])
        self.button(do.reconstruct).setObjectName("primary")
        _give_menu(self.button(do.reconstruct), self.methods)
        _give_menu(self.button(do.export), menu_of(window, "", do.export_as, None, *copies))
        bar.addSeparator()
        bar.addActions([do.refine, do.stop])
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(gap)
        bar.addActions([do.open, do.manual])
        self.button(do.manual).setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def button(self, action: QAction) -> QToolButton:
        button = self.bar.widgetForAction(action)
        assert isinstance(button, QToolButton)
        return button


def _give_menu(
    button: QToolButton,
    menu: QMenu,
    mode: QToolButton.ToolButtonPopupMode = QToolButton.ToolButtonPopupMode.MenuButtonPopup,
) -> None:
    button.setMenu(menu)
    button.setPopupMode(mode)
    button.setProperty("menued", True)
