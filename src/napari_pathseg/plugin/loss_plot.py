"""A training's loss, drawn as it falls."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

_MOST_POINTS = 100
# Drawing takes the processor from the training.
_REDRAW_MS = 1000


class LossPlot(QWidget):
    """A worker thread may append to `losses`."""

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[float] = []
        self.setFixedHeight(110)
        self.setToolTip("The loss against the step, averaged over neighbouring steps.")
        self._drawn = 0
        self.startTimer(_REDRAW_MS)

    def timerEvent(self, event: Any) -> None:  # noqa: N802
        if len(self.losses) != self._drawn:
            self._drawn = len(self.losses)
            self.update()

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        losses = np.array(self.losses[:])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            line = painter.fontMetrics().height()
            frame = self.rect().adjusted(1, line + 2, -1, -1)
            if len(losses):
                groups = np.array_split(losses, min(-(-len(losses) // 5), _MOST_POINTS))
                means = np.array([group.mean() for group in groups])
                caption = f"Loss {means[-1]:.3f} at step {len(losses):,}, from {means[0]:.3f}"
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignLeft, caption)
                across = np.linspace(frame.left(), frame.right(), len(means))
                up = frame.bottom() - 0.95 * frame.height() * means / means.max()
                painter.setPen(QPen(QColor("#1e9bff"), 2))
                painter.drawPolyline(QPolygonF(list(map(QPointF, across, up))))
            painter.setPen(QColor("gray"))
            painter.drawRect(frame)
