"""The decision graph: density against distance, and the sorted gammas."""

from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_pathseg.core.palette import colour_of
from napari_pathseg.core.types import Array
from napari_pathseg.dpc.graph import DensityPeaks

_REACH, _MARGIN = 9, 8
_MOST_DRAWN, _MOST_GAMMAS = 5000, 30
_RHO, _GAMMA = "\N{GREEK SMALL LETTER RHO}", "\N{GREEK SMALL LETTER GAMMA}"


class Plot(QWidget):
    """Points of the decision graph in their clusters' colours, with the centres ringed."""

    #: The number of the point under the pointer, or ``None``.
    hovered = Signal(object)
    clicked = Signal(int)

    def __init__(self, across: str, up: str, tooltip: str) -> None:
        super().__init__()
        self._titles = across, up
        self._peaks: DensityPeaks | None = None
        self.points, self._shares = np.empty(0, int), np.empty((0, 2))
        self._under: int | None = None
        self.setToolTip(tooltip)
        self.setMouseTracking(True)
        self.setFixedHeight(190)

    def plotted(self, peaks: DensityPeaks) -> tuple[Array, Array, Array]:
        """The points to draw, and their values across and up."""
        raise NotImplementedError

    def show_peaks(self, peaks: DensityPeaks | None) -> None:
        self._peaks, self.points, self._shares = peaks, np.empty(0, int), np.empty((0, 2))
        if peaks:
            self.points, across, up = self.plotted(peaks)
            # The root spreads out the lesser peaks, among which the choice is made.
            values = np.c_[across, np.sqrt(up)]
            self._shares = values / np.maximum(values.max(axis=0), 1e-300)
        self.update()

    @property
    def _frame(self) -> QRectF:
        line = self.fontMetrics().height() + 2
        return QRectF(self.rect()).adjusted(1, line, -1, -line)

    def places(self) -> Array:
        """Where each of `points` is drawn, as x and y."""
        inner = self._frame.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        scale, corner = (inner.width(), -inner.height()), (inner.left(), inner.bottom())
        return np.asarray(self._shares * scale + corner)

    def point_near(self, place: QPointF) -> int | None:
        distances = np.linalg.norm(self.places() - (place.x(), place.y()), axis=1)
        return int(self.points[distances.argmin()]) if (distances <= _REACH).any() else None

    def mouseMoveEvent(self, event: Any) -> None:  # noqa: N802
        self._hover(self.point_near(event.position()))

    def leaveEvent(self, event: Any) -> None:  # noqa: N802
        self._hover(None)

    def mousePressEvent(self, event: Any) -> None:  # noqa: N802
        if (point := self.point_near(event.position())) is not None:
            self.clicked.emit(point)

    def _hover(self, point: int | None) -> None:
        if point != self._under:
            self._under = point
            self.hovered.emit(point)
            self.update()

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        align, ink = Qt.AlignmentFlag, self.palette().color(self.foregroundRole())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawText(self.rect(), align.AlignRight | align.AlignBottom, self._titles[0])
            painter.drawText(self.rect(), align.AlignLeft | align.AlignTop, self._titles[1])
            painter.setPen(QColor("gray"))
            painter.drawRect(self._frame)
            if self._peaks is None:
                return
            places, labels = self.places(), self._peaks.labels[self.points]
            is_centre = np.isin(self.points, self._peaks.centres)
            _dots(painter, places[self.points == self._under], QColor("red"), 17)
            for chosen, size in ((~is_centre, 5), (is_centre, 9)):
                _dots(painter, places[chosen & is_centre], ink, size + 4)
                for label in np.unique(labels[chosen]):
                    colour = QColor(colour_of(label + 1))
                    _dots(painter, places[chosen & (labels == label)], colour, size)


def _dots(painter: QPainter, places: Array, colour: QColor, size: float) -> None:
    painter.setPen(QPen(colour, size, cap=Qt.PenCapStyle.RoundCap))
    painter.drawPoints(QPolygonF([QPointF(*place) for place in places.tolist()]))


class DecisionPlot(Plot):
    def __init__(self) -> None:
        super().__init__(
            f"density {_RHO} →",
            "↑ distance δ",
            "Each point is a superpixel. High and far right is a good centre.\n"
            "Click a point to make it a centre, or to drop one.",
        )

    def plotted(self, peaks: DensityPeaks) -> tuple[Array, Array, Array]:
        points = np.union1d(peaks.ranking[:_MOST_DRAWN], peaks.centres)
        return points, peaks.rho[points], peaks.delta[points]


class GammaPlot(Plot):
    def __init__(self) -> None:
        super().__init__(
            "rank →",
            f"↑ {_GAMMA} = {_RHO}·δ",
            "The best centres in order.\nClick a point to take it and all those before it.",
        )

    def plotted(self, peaks: DensityPeaks) -> tuple[Array, Array, Array]:
        points = peaks.ranking[:_MOST_GAMMAS]
        return points, np.arange(len(points)), peaks.gamma[points]
