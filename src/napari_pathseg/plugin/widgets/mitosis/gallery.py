"""The cells to review, as patches."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractListModel, QEvent, QRect, QSize, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QListView, QStyle, QStyledItemDelegate

from napari_pathseg.core.image import Image
from napari_pathseg.core.region import Region
from napari_pathseg.core.types import Array
from napari_pathseg.mitosis.excerpt import Excerpt, fine_step, square_around
from napari_pathseg.mitosis.result import places
from napari_pathseg.mitosis.review import ACCEPTED, ADDED, REJECTED, UNREVIEWED
from napari_pathseg.mitosis.scales import PATCH
from napari_pathseg.plugin.widgets.mitosis.specs import COLOURS

_SIDE, _CAPTION = 100, 18
_CAPTIONS = {UNREVIEWED: "{:.2f}", ACCEPTED: "✓ {:.2f}", REJECTED: "✗ {:.2f}", ADDED: "✓ added"}
_NOT_COUNTED = "#8a8f98"
_PATCHES_KEPT = 512


class _Cells(QAbstractListModel):
    """Reads only the patches in view, so a long list costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.table, self.points = pd.DataFrame(), np.empty((0, 2))
        self.image: Image | None = None
        self.patch = functools.lru_cache(_PATCHES_KEPT)(self._patch)

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self.points)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return None

    def _patch(self, row: float, column: float) -> QImage | None:
        if self.image is None:
            return None
        grid = square_around(np.array([row, column]), PATCH, fine_step(self.image))
        # The mirrored margin that the network sees would pass for a second daughter nucleus.
        is_inside = Region.of(None, self.image).mask(grid)[..., np.newaxis]
        pixels = (Excerpt.under(self.image, grid).on(grid) * is_inside).tobytes()
        return QImage(pixels, PATCH, PATCH, 3 * PATCH, QImage.Format.Format_RGB888).copy()


class _Tile(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: Any) -> QSize:  # noqa: N802
        return QSize(_SIDE, _SIDE + _CAPTION)

    def paint(self, painter: Any, option: Any, index: Any) -> None:
        cells = index.model()
        cell, box = cells.table.iloc[index.row()], option.rect
        picture = QRect(box.left(), box.top(), _SIDE, _SIDE)
        caption = box.adjusted(0, _SIDE, 0, 0)
        is_rejected = cell["status"] == REJECTED
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if patch := cells.patch(cell["row"], cell["column"]):
            painter.setOpacity(0.45 if is_rejected else 1)
            painter.drawImage(picture, patch)
            painter.setOpacity(1)
        colour = COLOURS[cell["status"]] if cell["counted"] or is_rejected else _NOT_COUNTED
        painter.fillRect(caption, QColor(colour))
        painter.setPen(QColor("white" if is_rejected else "black"))
        text = _CAPTIONS[cell["status"]].format(cell["score"])
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, text)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor("#1e9bff"), 4))
            painter.drawRect(box.adjusted(2, 2, -2, -2))
        painter.restore()


class Gallery(QListView):
    """`keys` has the action of each key."""

    #: The user went to a cell.
    picked = Signal()

    def __init__(self, keys: Mapping[Qt.Key, Callable[[], None]]) -> None:
        super().__init__()
        self._keys, self._cells, self._tile = keys, _Cells(), _Tile()
        self.setModel(self._cells)
        self.setItemDelegate(self._tile)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setSpacing(2)
        self.setMinimumHeight(_SIDE + _CAPTION + 50)
        self.setToolTip("Click a cell to go there. A accepts it, R rejects it, and Z undoes.")
        self.clicked.connect(self.picked)

    @property
    def point(self) -> Array | None:
        """Of the current cell."""
        chosen = self.selectedIndexes()
        return self._cells.points[chosen[0].row()] if chosen else None

    def show_cells(self, table: pd.DataFrame | None, image: Image | None) -> None:
        """Keeps the current cell, if it is still there."""
        cells, point = self._cells, self.point
        points = np.empty((0, 2)) if table is None else places(table)
        if image is not cells.image:
            cells.patch.cache_clear()
        if image is cells.image and np.array_equal(points, cells.points):
            cells.table = table
        else:
            cells.beginResetModel()
            cells.table, cells.points, cells.image = table, points, image
            cells.endResetModel()
            if point is not None:
                self.go_to(point)
        if viewport := self.viewport():
            viewport.update()

    def go_to(self, point: Array) -> None:
        """Make the cell at exactly this point the current one."""
        self._select(np.flatnonzero((self._cells.points == point).all(axis=1)))

    def next_unreviewed(self) -> Array | None:
        """The first after the current cell, going round."""
        if not len(self._cells.points):
            return None
        here = self.currentIndex().row() if self.selectedIndexes() else -1
        waiting = np.flatnonzero(self._cells.table["status"] == UNREVIEWED)
        rows = [*waiting[waiting > here], *waiting[waiting < here]]
        return self._cells.points[rows[0]] if rows else None

    def _select(self, rows: Array) -> None:
        if len(rows):
            self.setCurrentIndex(self._cells.index(int(rows[0])))

    def event(self, event: Any) -> bool:
        # Otherwise napari's shortcuts, such as Ctrl-Z, would take the key first.
        if event.type() == QEvent.Type.ShortcutOverride and self._action(event):
            event.accept()
            return True
        return super().event(event)

    def _action(self, event: Any) -> Callable[[], None] | None:
        is_command = bool(event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier)
        return None if is_command and event.key() != Qt.Key.Key_Z else self._keys.get(event.key())

    def keyPressEvent(self, event: Any) -> None:  # noqa: N802
        if action := self._action(event):
            # A key held down would decide cells that nobody has looked at.
            if not event.isAutoRepeat():
                action()
            return
        before = self.currentIndex().row()
        super().keyPressEvent(event)
        if self.currentIndex().row() != before:
            self.picked.emit()
