"""The table of classes, with their areas."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from napari_pathseg.selftrain.classes import LabelClass

COLOUR, NAME, AREA, SHARE, IGNORE = range(5)
_TOOLTIPS = (
    "The value to paint. Double-click to change the colour.",
    "Double-click to rename.",
    "The area of the class in the result.",
    "Its share of all classes that are not ignored.",
    "Segment this class, but leave it out of the totals. For glass, ink or folds.",
)
_ROW_HEIGHT = 26
_MOST_ROWS_IN_VIEW = 8


class ClassTable(QTableWidget):
    """One row for each class. The selected row is the class under the brush."""

    #: The user renamed, recoloured or ignored a class. Carries all the classes.
    edited = Signal(object)
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__(0, len(_TOOLTIPS))
        self._classes: tuple[LabelClass, ...] = ()
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        # Not on any key: with the table in focus, napari's shortcuts would overwrite a name.
        triggers = QTableWidget.EditTrigger
        self.setEditTriggers(triggers.DoubleClicked | triggers.EditKeyPressed)
        rows: Any = self.verticalHeader()
        rows.hide()
        rows.setDefaultSectionSize(_ROW_HEIGHT)
        header: Any = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.setHighlightSections(False)
        header.setFixedHeight(_ROW_HEIGHT)
        # napari's themes draw an empty tick box in the colour of the row.
        self.setStyleSheet("QTableView::indicator:unchecked { border: 1px solid gray; }")
        self.itemChanged.connect(self._on_edit)
        self.cellClicked.connect(lambda row, _: self.picked.emit(self._classes[row].value))
        self.cellDoubleClicked.connect(self._choose_colour)

    @property
    def value(self) -> int:
        """The selected class."""
        return self._classes[max(self.currentRow(), 0)].value

    def select(self, value: int) -> None:
        for row, each in enumerate(self._classes):
            if each.value == value and row != self.currentRow():
                self.selectRow(row)

    def show_classes(self, classes: Sequence[LabelClass], areas: Any) -> None:
        """`areas` is a result's table, or ``None``."""
        self._classes = tuple(classes)
        calibrated = areas is not None and "area_um2" in areas
        self.blockSignals(True)
        self.setHorizontalHeaderLabels(
            ["", "Class", "Area, µm²" if calibrated else "Area, px", "Share", "Ignore"]
        )
        self.setRowCount(len(classes))
        for row, each in enumerate(classes):
            area = share = ""
            if areas is not None and each.value in areas.index:
                figures = areas.loc[each.value]
                area = f"{figures['area_um2' if calibrated else 'pixels']:,.0f}"
                share = "" if math.isnan(figures["share"]) else f"{figures['share']:.1%}"
            for column, text in enumerate([str(each.value), each.name, area, share, ""]):
                self._cell(row, column).setText(text)
            swatch = QPixmap(14, 14)
            swatch.fill(QColor(each.colour))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            self._cell(row, COLOUR).setIcon(icon)
            state = Qt.CheckState.Checked if each.ignored else Qt.CheckState.Unchecked
            self._cell(row, IGNORE).setCheckState(state)
        if self.currentRow() < 0:
            self.selectRow(0)
        self.blockSignals(False)
        self.setFixedHeight(_ROW_HEIGHT * (min(len(classes), _MOST_ROWS_IN_VIEW) + 1) + 6)

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        item = self.item(row, column)
        if item is None:
            item = QTableWidgetItem()
            item.setToolTip(_TOOLTIPS[column])
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            if column in (AREA, SHARE):
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.setItem(row, column, item)
        return item

    def _on_edit(self, item: QTableWidgetItem) -> None:
        if item.column() == IGNORE:
            self._change(item.row(), ignored=item.checkState() == Qt.CheckState.Checked)
        elif item.column() == NAME:
            old = self._classes[item.row()]
            name = item.text().strip() or old.name
            self._change(item.row(), name=name, ignored=old.ignored or name.lower() == "ignore")

    def _choose_colour(self, row: int, column: int) -> None:
        if column == COLOUR:
            colour = QColorDialog.getColor(QColor(self._classes[row].colour), self)
            if colour.isValid():
                self._change(row, colour=colour.name())

    def _change(self, row: int, **changes: Any) -> None:
        classes = list(self._classes)
        classes[row] = dataclasses.replace(classes[row], **changes)
        self.edited.emit(tuple(classes))
