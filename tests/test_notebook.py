"""Plots in a notebook, whose part is played by a backend that acts as Jupyter's inline one does."""

import os
import subprocess
import sys

BACKEND = """
import matplotlib
from matplotlib.backends.backend_agg import FigureCanvas
matplotlib.interactive(True)
"""
CELL = """
from matplotlib import is_interactive, pyplot
from phugoid.report.runs import shown
figure = shown(lambda figure: figure.add_subplot(), (3, 2))
assert is_interactive(), "the notebook would show no further plots"
assert pyplot.get_fignums(), "a plot that is not the cell's value would not be shown"
figure._repr_html_()
assert not pyplot.get_fignums(), "the cell's value would be shown twice"
"""


def test_a_plot_shows_once_and_leaves_the_notebook_as_it_was(tmp_path):
    (tmp_path / "inline.py").write_text(BACKEND, encoding="utf-8")
    settings = {"MPLBACKEND": "module://inline", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        [sys.executable, "-c", CELL], env=os.environ | settings, cwd=tmp_path, check=True
    )
