"""Results and plots in a notebook."""

import os
import subprocess
import sys

import control
import numpy as np
import pytest
from matplotlib import pyplot

from phugoid import Model, simulate, stability
from phugoid.aircraft import Earth, Start, rigid_body, small_uav
from phugoid.attitude import AttitudeStream
from phugoid.guidance import Encounter, Pursuer, Target, proportional
from phugoid.solve import find_root

# Acts as Jupyter's inline backend does.
BACKEND = """
import matplotlib
from matplotlib.backends.backend_agg import FigureCanvas
matplotlib.interactive(True)
"""
CELL = """
from matplotlib import is_interactive, pyplot
from phugoid.display import show_figure
figure = show_figure(lambda figure: figure.add_subplot(), (3, 2))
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


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_results_show_their_figures_briefly():
    stream = AttitudeStream()
    assert "time=None, quaternion=[1, 0, 0, 0]" in repr(stream)
    stream.add(np.linspace(0, 1, 11), np.tile([0, 0, np.pi / 2], (11, 1)))
    assert "time=1, quaternion=[0.707107, 0, 0, 0.707107]" in repr(stream)
    root = repr(find_root(lambda x: x * x - 2, 1.0))
    assert "x=1.41421," in root
    assert "status='converged'" in root
    assert "overshoot=0.163034," in repr(stability.step_quality(control.tf(1, [1, 1, 1])))
    encounter = Encounter(proportional(3), Pursuer([0, 0], 2.0), Target([0, 9], 1.0))
    assert "rule='proportional'" in repr(encounter)


def panels(run):
    return [axes.get_ylabel().partition(",")[0] for axes in run.plot().axes]


def test_a_run_draws_what_changes_and_all_if_nothing_does():
    model = Model()
    model.state("still", 1.0), model.state("x"), model.output("twice", 2 * model["x"])
    model.phase("motion", {"x": model.parameter("speed", 1.0)})
    assert panels(simulate(model, until=1)) == ["x", "twice"]
    assert panels(simulate(model, until=1, parameters={"speed": 0})) == ["still", "x", "twice"]


def test_an_aircraft_draws_its_height_and_speed_first():
    start = Start(altitude_m=100, airspeed_m_s=20)
    model = rigid_body(small_uav(), earth=Earth(shape="flat"), start=start)
    drawn = panels(simulate(model, until=1, method="dop853"))
    assert drawn[:2] == ["altitude", "airspeed"]
    assert not {"engine_running", "vehicle.inverse_inertia", "rudder"} & set(drawn)


def test_slow_roots_get_a_panel_in_which_they_lie_apart():
    def widths(*roots):
        figure = stability.modes_of_polynomial(np.poly(roots).real).plot()
        return [np.ptp(axes.get_xlim()) for axes in figure.axes]

    assert len(widths(-25, -2, -0.3)) == 2
    assert widths(-25, -2, -0.01, 0.02)[-1] < 0.1


def test_a_cell_too_thin_for_its_label_is_named_in_the_legend():
    # s² + As + B has two unstable roots for A < 0 < B, and one for B < 0.
    found = stability.d_decomposition([1, 0], [1], [1, 0, 0], window=[(-0.01, 1), (-1, 1)])
    figure = found.plot()
    assert {text.get_text() for text in figure.axes[0].texts} == {"stable", "1 unstable"}
    assert "2 unstable" in [text.get_text() for text in figure.legends[0].texts]
