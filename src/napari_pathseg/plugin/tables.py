"""Showing a DataFrame."""

from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QHeaderView, QTableView

from napari_pathseg.io.exports import figure

_UNITS = {"_um2": ", µm²", "_um": ", µm", "_px2": ", px²", "_px": ", px"}


def column_title(column: str) -> str:
    for ending, unit in _UNITS.items():
        if column.endswith(ending):
            column = column.removesuffix(ending) + unit
    return column.replace("_", " ")


class _Model(QAbstractTableModel):
    """Formats only the cells in view, so a long table costs nothing."""

    def __init__(self, table: Any, colours: Sequence[str]) -> None:
        super().__init__()
        self._table, self._colours = table, colours

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self._table)

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self._table.columns)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.DecorationRole and self._colours and not index.column():
            return QColor(self._colours[index.row()])
        if role == Qt.ItemDataRole.DisplayRole:
            return figure(self._table.iat[index.row(), index.column()])
        return None

    def headerData(  # noqa: N802
        self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        titles = self._table.columns if across else self._table.index
        return str(titles[section]) if role == Qt.ItemDataRole.DisplayRole else None


class TableView(QTableView):
    def show_table(
        self,
        table: Any,
        *,
        row_titles: bool = True,
        column_titles: bool = True,
        colours: Sequence[str] = (),
    ) -> None:
        self._model = _Model(table, colours)  # Qt does not keep it alive.
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        rows: Any = self.verticalHeader()
        columns: Any = self.horizontalHeader()
        rows.setVisible(row_titles)
        columns.setVisible(column_titles)
        rows.setDefaultSectionSize(24)
        columns.setResizeContentsPrecision(50)
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        columns.setStretchLastSection(True)
