"""Figures that pyplot knows, and that a notebook still shows only once."""

import functools

from matplotlib import pyplot
from matplotlib.figure import Figure


class _ShownOnce(Figure):
    def _repr_html_(self) -> str | None:
        # A notebook shows a cell's value, and then every figure that is still open.
        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return super()._repr_html_()


open_figure = functools.partial(pyplot.figure, FigureClass=_ShownOnce)
