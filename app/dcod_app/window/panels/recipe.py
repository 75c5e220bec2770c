"""The Detail control, and under Advanced the other settings of the chosen method."""

from typing import Any

from msgspec import inspect, structs
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QPushButton, QSlider, QWidget

from dcod_app.window.fields import number_box
from dcod_app.window.widgets import Section, column, holder, plain_label, row
from dcod_core.methods import METHODS
from dcod_core.recipe import CHANNEL_RANGE, MAX_ITERATIONS, MAX_WEIGHT_DECAY, Recipe

_DETAIL_STEPS = 4
# The lowest and the highest value, and the decimals. No iterations stands for the method's own number.
_NUMBERS = {
    "iterations": (0, MAX_ITERATIONS, 0),
    "seed": (0, 2**31, 0),
    "weight_decay": (0, MAX_WEIGHT_DECAY, 4),
    "channels": (*CHANNEL_RANGE, 0),
}
_DEVICES = {"Automatic": None, "CPU": "cpu", "CUDA": "cuda", "Apple GPU": "mps"}


class RecipePanel(QWidget):
    changed = Signal()

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self._showing = False
        self.detail = QSlider(Qt.Orientation.Horizontal)
        self.detail.setRange(-_DETAIL_STEPS, _DETAIL_STEPS)
        self.detail.setPageStep(1)
        self.detail.setMinimumHeight(20)
        self.detail.setAccessibleName("Detail")
        self.detail.setToolTip(
            "Finer shows smaller features and more noise. The middle follows the measured noise."
        )
        self.detail.valueChanged.connect(self._read)
        self.method = QComboBox()
        self.method.setToolTip("The method that Reconstruct uses")
        for method in METHODS.values():
            self.method.addItem(method.title, method.name)
        self.method.setMinimumWidth(60)
        self.method.activated.connect(lambda: self.choose_method(self.method.currentData()))
        self._form = QFormLayout()
        self._form.addRow("Method", self.method)
        self.fields: dict[str, QWidget] = {}
        info = inspect.type_info(Recipe)
        assert isinstance(info, inspect.StructType)
        for field in info.fields:
            if isinstance(field.type, inspect.Metadata) and field.name != "detail":
                self._add_field(field.name, field.type.extra_json_schema or {})
        defaults = QPushButton("Restore defaults")
        defaults.setToolTip("Go back to the default method and settings")
        defaults.clicked.connect(lambda: self.set_recipe(Recipe()))
        self.advanced = Section("Advanced", holder(column(self._form, defaults)), unfolded=False)
        ends = row(plain_label("Smoother", style="hint"), None, plain_label("Finer", style="hint"))
        detail = Section("Detail", holder(column(self.detail, ends, spacing=0)))
        self.setLayout(column(detail, self.advanced))
        self.set_recipe(recipe)

    def set_recipe(self, recipe: Recipe) -> None:
        self._showing = True
        self.method.setCurrentIndex(max(self.method.findData(recipe.method), 0))
        self.detail.setValue(round(recipe.detail * _DETAIL_STEPS))
        for name, field in self.fields.items():
            value = getattr(recipe, name)
            if isinstance(field, QCheckBox):
                field.setChecked(value)
            elif isinstance(field, QComboBox):
                field.setCurrentIndex(list(_DEVICES.values()).index(value))
            elif isinstance(field, QDoubleSpinBox):
                field.setValue(value or 0)
        self._showing = False
        self._read()

    def choose_method(self, name: str) -> None:
        if name != self.recipe.method:  # one method's number of steps means nothing to another
            self.set_recipe(structs.replace(self.recipe, method=name, iterations=None))

    def _add_field(self, name: str, words: dict[str, Any]) -> None:
        field: QCheckBox | QComboBox | QDoubleSpinBox
        if name in _NUMBERS:
            low, high, decimals = _NUMBERS[name]
            field = number_box("", decimals)
            field.setRange(low, high)
            field.setSingleStep(0.0005 if decimals else 1)
            field.setSpecialValueText("Automatic" if name == "iterations" else "")
            field.valueChanged.connect(self._read)
        elif name == "device":
            field = QComboBox()
            field.addItems(list(_DEVICES))
            field.setMinimumWidth(60)
            field.currentIndexChanged.connect(self._read)
        else:
            field = QCheckBox()
            field.toggled.connect(self._read)
        field.setToolTip(words["description"])
        self._form.addRow(words["title"], field)
        self.fields[name] = field

    def _read(self) -> None:
        if self._showing:
            return
        method = METHODS[self.method.currentData()]
        values: dict[str, Any] = {"detail": self.detail.value() / _DETAIL_STEPS}
        for name, field in self.fields.items():
            self._form.setRowVisible(field, name in method.settings)
            if isinstance(field, QCheckBox):
                values[name] = field.isChecked()
            elif isinstance(field, QComboBox):
                values[name] = _DEVICES[field.currentText()]
            elif isinstance(field, QDoubleSpinBox):
                values[name] = field.value() if field.decimals() else round(field.value())
        self.detail.setEnabled("detail" in method.settings)
        values["iterations"] = values["iterations"] or None
        self.recipe = Recipe(method=method.name, **values)
        self.changed.emit()
